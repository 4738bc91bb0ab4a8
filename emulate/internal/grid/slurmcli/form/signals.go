package form

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// Signal reads a number, or a name with or without SIG.
func Signal(text string) (number int, ok bool) {
	number, ok = Number(text)
	if !ok {
		number = int(unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG")))
	}
	return number, number > 0
}

// Warning reads [B:]SIGNAL[@SECONDS]. An R beside or in place of the B is about
// reservations, of which there are none.
func Warning(text string) (warning standin.Warning, ok bool) {
	if flags, rest, found := strings.Cut(strings.ToUpper(text), ":"); found {
		if strings.Trim(flags, "BR") != "" {
			return warning, false
		}
		warning.Batch, text = strings.Contains(flags, "B"), rest
	}
	name, lead, hasLead := strings.Cut(text, "@")
	if !hasLead {
		lead = "60"
	}
	seconds, leadOK := Number(lead)
	warning.Signal, ok = Signal(name)
	warning.Before = protocol.Duration(seconds) * protocol.Second
	return warning, ok && leadOK && seconds <= 0xffff
}
