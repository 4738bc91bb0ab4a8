package replay

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// actors returns the addresses of the actors that are running, in order.
func (p *Player) actors() []protocol.Address {
	return slices.Sorted(maps.Keys(p.stage.living))
}

// state returns what an actor shows of itself, under a heading.
func (p *Player) state(a protocol.Address) string {
	switch actor := p.host.Actor(a).(type) {
	case nil:
		return fmt.Sprintf("%s is not running", a)
	case actors.Inspector:
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(actor.Inspect()); err != nil {
			return fmt.Sprintf("%s cannot be shown: %v", a, err)
		}
		return fmt.Sprintf("%s %s", a, strings.TrimSpace(text.String()))
	}
	return fmt.Sprintf("%s does not show its state", a)
}

// Console lets a person look into a replay.
type Console struct {
	Player  *Player
	Printer show.Printer
	// Stop, if it selects anything, is the condition at which Seek stops.
	Stop show.Filter
	// Say prints a line, and Prompt the question for the next command.
	Say    func(text string)
	Prompt func()
}

// ConsoleHelp lists the commands of Console.Run.
const ConsoleHelp = "Enter: next step; p [ACTOR]: print one actor or all; n: next match of --until-job or --until-kind; c: continue to the end; q: quit"

// Observe prints the messages of a step.
func (c *Console) Observe(step []protocol.Envelope) error {
	for i := range step {
		c.Say(c.Printer.Line(&step[i]))
	}
	return nil
}

// PrintStates prints the state of each actor that shows it.
func (c *Console) PrintStates() {
	if only := c.Player.options.Actor; only != "" {
		c.Say(c.Player.state(only))
		return
	}
	c.printStates(c.Player.actors())
}

func (c *Console) printStates(addresses []protocol.Address) {
	slices.Sort(addresses)
	for _, a := range slices.Compact(addresses) {
		if _, shows := c.Player.host.Actor(a).(actors.Inspector); shows {
			c.Say(c.Player.state(a))
		}
	}
}

// Run plays a step, and then does what each line of the input says, until that
// or the record ends.
func (c *Console) Run(ctx context.Context, input io.Reader) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	lines := readLines(ctx, input)
	for line, more := "", true; more; {
		switch command, argument, _ := strings.Cut(strings.TrimSpace(line), " "); command {
		case "":
			if played, err := c.step(ctx); !played {
				return err
			}
		case "n":
			if !c.HasStop() {
				c.Say("There is no condition to look for; give --until-job or --until-kind.")
			} else if found, err := c.Seek(ctx, protocol.Never); !found {
				return err
			}
		case "p":
			c.print(protocol.Address(strings.TrimSpace(argument)))
		case "c":
			return c.Player.Run(ctx, protocol.Never)
		case "q":
			return nil
		default:
			c.Say(ConsoleHelp)
		}
		c.Prompt()
		select {
		case line, more = <-lines:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// HasStop reports whether Stop holds a condition.
func (c *Console) HasStop() bool { return c.Stop.Job != "" || c.Stop.Kind != "" }

// Seek plays until a step has a message that meets the condition, but not past a
// time. It prints those messages, and the state of their senders and receivers.
func (c *Console) Seek(ctx context.Context, until protocol.Time) (found bool, err error) {
	for {
		step, err := c.Player.Step(ctx, until)
		if step == nil {
			return false, err
		}
		var concerned []protocol.Address
		for _, e := range c.matches(step) {
			c.Say(c.Printer.Line(e))
			concerned = append(concerned, e.From, e.To)
		}
		if concerned != nil {
			c.printStates(concerned)
			return true, nil
		}
	}
}

// matches must see every step, since the filter follows the actors of a job. A page
// only announces its jobs, so it counts only if its kind is asked for.
func (c *Console) matches(step []protocol.Envelope) (found []*protocol.Envelope) {
	for i := range step {
		e := &step[i]
		if c.Stop.Match(e) && (e.From != protocol.Loader || c.Stop.Kind != "") {
			found = append(found, e)
		}
	}
	return found
}

// step plays a step, and prints its messages and the state of their receivers.
func (c *Console) step(ctx context.Context) (played bool, err error) {
	step, err := c.Player.Step(ctx, protocol.Never)
	if step == nil {
		return false, err
	}
	c.matches(step)
	var receivers []protocol.Address
	for _, e := range step {
		receivers = append(receivers, e.To)
	}
	err = c.Observe(step)
	c.printStates(receivers)
	return err == nil, err
}

func (c *Console) print(a protocol.Address) {
	switch {
	case a == "":
		c.PrintStates()
	case c.Player.host.Actor(a) != nil:
		c.Say(c.Player.state(a))
	default:
		var known []string
		for _, a := range c.Player.actors() {
			known = append(known, string(a))
		}
		c.Say(badinput.Unknown("actor", string(a), known))
	}
}

// readLines reads apart, since a read of the terminal cannot be interrupted.
func readLines(ctx context.Context, input io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}
