// Package export writes a trace in the formats of other tools. It runs no actor
// and needs no scenario, so it works on the traces of any release.
package export

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// An encoder writes one format. Its writer keeps the first error for Flush.
type encoder interface {
	add(*protocol.Envelope) error
	end()
}

var formats = map[string]func(*bufio.Writer, show.Registry) encoder{
	"perfetto": newPerfetto,
	"jsonl":    func(w *bufio.Writer, _ show.Registry) encoder { return jsonLines{w} },
	"swf":      newSWF,
}

// Formats lists the names of the formats.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Write writes messages in a format. If they end with an error, what it has
// written is still well formed. The registry, which may be nil, only makes values
// easier to read.
func Write(w io.Writer, format string, messages trace.Messages, registry show.Registry) error {
	newEncoder, known := formats[format]
	if !known {
		return badinput.Errorf("--format", 0, "%s", badinput.Unknown("format", format, Formats()))
	}
	out := bufio.NewWriter(w)
	encoder := newEncoder(out, registry)
	var failure error
	for e, err := range messages {
		if err == nil {
			err = encoder.add(e)
		}
		if err != nil {
			failure = err
			break
		}
		if _, err := out.Write(nil); err != nil {
			return err
		}
	}
	encoder.end()
	return errors.Join(failure, out.Flush())
}

type jsonLines struct{ out *bufio.Writer }

func (j jsonLines) add(e *protocol.Envelope) error {
	_, err := j.out.Write(append(show.JSON(e), '\n'))
	return err
}

func (jsonLines) end() {}
