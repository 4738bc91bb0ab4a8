package external

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const (
	// maxLine is room for an answer that starts some 300,000 jobs.
	maxLine = 16 << 20
	// grace is how long a scheduler has to end by itself, as to save its own results.
	grace = 10 * time.Second
)

// A link is the two-way stream to a scheduler.
type link interface {
	io.ReadWriter
	SetDeadline(time.Time) error
	// CloseWrite shows the scheduler the end of its input.
	CloseWrite() error
	// release lets go of the scheduler, for which it waits until the deadline at
	// most. It says what became of it, such as "ended with exit status 1".
	release(deadline time.Time) string
}

// A peer is one scheduler. After its first failure it only repeats that.
type peer struct {
	link     link
	lines    *bufio.Scanner
	patience time.Duration
	err      error
}

func connect(ctx context.Context, spec *Scheduler) *peer {
	p := &peer{patience: spec.Patience}
	switch {
	case spec.Recorded:
		// A trace may come from anyone.
		p.err = fmt.Errorf("is named only by the trace, and what a trace names is never started; define it again with "+
			"--set 'external=[{name: %s, command: ...}]'", spec.Name)
	case spec.Attach != "":
		p.link, p.err = accept(ctx, spec)
	default:
		p.link, p.err = start(spec)
	}
	if p.err == nil {
		p.lines = bufio.NewScanner(p.link)
		p.lines.Buffer(nil, maxLine)
	}
	return p
}

// greet insists on its answer. Were a stray line taken for that, every answer
// after it would be taken for the wrong question.
func (p *peer) greet(ctx context.Context, hello string) {
	if p.err != nil {
		return
	}
	if answer, err := p.exchange(ctx, hello); err != nil {
		p.err = fmt.Errorf("was greeted and %w", err)
	} else if strings.ReplaceAll(strings.TrimPrefix(answer, "\ufeff"), " ", "") != "{}" {
		p.link.release(time.Now())
		p.err = fmt.Errorf("answered the greeting with %.200q, not with {}; print anything else to standard error", answer)
	}
}

// exchange writes a line, and returns the next that is not blank.
func (p *peer) exchange(ctx context.Context, question string) (string, error) {
	if p.err != nil {
		return "", p.err
	}
	// A link that cannot take a deadline is closed, which the write reports.
	_ = p.link.SetDeadline(after(p.patience))
	defer context.AfterFunc(ctx, func() { _ = p.link.SetDeadline(time.Now()) })()

	answer := ""
	_, err := io.WriteString(p.link, question+"\n")
	// One that has closed its input may still have left last words.
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		answer, err = p.read()
	}
	if err != nil {
		p.err = p.abandon(err)
	}
	return answer, p.err
}

func (p *peer) read() (string, error) {
	for p.lines.Scan() {
		// At an error the scanner yields the unfinished line, which is no answer.
		if line := strings.TrimSpace(p.lines.Text()); line != "" && p.lines.Err() == nil {
			return line, nil
		}
	}
	if err := p.lines.Err(); err != nil {
		return "", err
	}
	return "", io.EOF
}

// abandon lets go of a scheduler that has failed, and says how it has.
func (p *peer) abandon(cause error) error {
	switch {
	case errors.Is(cause, os.ErrDeadlineExceeded):
		p.link.release(time.Now())
		return fmt.Errorf("gave no answer within %v; it must end each answer with a newline and flush it, or else needs a longer timeout", p.patience)
	case errors.Is(cause, bufio.ErrTooLong):
		p.link.release(time.Now())
		return fmt.Errorf("wrote a line of more than %d MiB", maxLine>>20)
	}
	return fmt.Errorf("gave no answer: it %s", p.link.release(after(grace)))
}

func (p *peer) close() error {
	if p.err != nil {
		return nil // it was released, and its fault has failed the run
	}
	deadline := after(grace)
	defer p.link.release(deadline)
	// One that is gone already has answered all that it was asked.
	_, _ = p.link.SetDeadline(deadline), p.link.CloseWrite()
	if line, err := p.read(); err == nil {
		return fmt.Errorf("wrote more lines than it was asked for, first %.200q; it must answer each line with exactly one", line)
	}
	return nil
}

// after returns the deadline that is d from now, or none for 0.
func after(d time.Duration) time.Time {
	if d == 0 {
		return time.Time{}
	}
	return time.Now().Add(d)
}
