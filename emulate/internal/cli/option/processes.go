package option

import (
	"errors"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
)

// Processes is the value of --processes.
type Processes int

// Type implements pflag.Value.
func (p *Processes) Type() string { return "each|N" }

// String implements pflag.Value.
func (p *Processes) String() string {
	if *p == engine.Each {
		return "each"
	}
	return strconv.Itoa(int(*p))
}

// Set implements pflag.Value.
func (p *Processes) Set(text string) error {
	n, err := strconv.Atoi(text)
	if text == "each" {
		n = engine.Each
	} else if err != nil || n < 1 {
		return errors.New("give each, or a number from 1")
	}
	*p = Processes(n)
	return nil
}
