// Package trace writes and reads the record of a run: an append-only file of
// compressed and checksummed blocks. It does not look into messages.
package trace

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/gridstage/gridstage/protocol"
)

// Version is the format that is written, and the newest that is read.
const Version = 1

// Revision numbers the dialogue of the built-in actors: the messages that they
// send for given inputs, byte for byte. A release that changes any of them must
// raise it, so that a replay does not expect its bytes of an older trace.
const Revision = 2

// FirstRevision is that of a trace whose header names none.
const FirstRevision = 1

// magic begins every trace, followed by the version as four bytes. Like PNG's,
// it shows a transfer that changed line ends.
const magic = "\x89GST\r\n\x1a\n"

const preambleSize = int64(len(magic) + 4)

// File is the name of the trace in a run's folder.
const File = "trace.gst"

const (
	// blockTarget is the size of the flat messages that make a block.
	blockTarget = 1 << 20
	// maxBlock bounds a block, and so a message, before and after compression.
	maxBlock = 256 << 20
	// maxNames bounds the addresses and kinds of one block. A block is written
	// long before it has that many.
	maxNames = 1 << 20
)

// Header says what was run. It is the first block.
type Header struct {
	// Release is the version of the program that wrote the trace.
	Release string `msgpack:"release"`
	// Revision is that of the actors' dialogue in the trace.
	Revision int `msgpack:"revision"`
	// Name and Scenario are the scenario's name and its resolved text.
	Name     string `msgpack:"name"`
	Scenario []byte `msgpack:"scenario"`
	// Skipped counts the rows of the workloads that gave no job.
	Skipped int `msgpack:"skipped"`
	// Live marks a segment of a standing grid. It begins and ends when the
	// grid's epoch does, whatever jobs are left.
	Live bool `msgpack:"live"`
}

// Footer says how the run ended. It is the last block, unless the run crashed.
type Footer struct {
	Digest   string `msgpack:"digest"`
	Messages int64  `msgpack:"messages"`
	// Error is why the run did not come to its end.
	Error string `msgpack:"error"`
}

// The types of block.
const (
	headerBlock   = 'H'
	messagesBlock = 'M'
	footerBlock   = 'F'
)

// A blockHead precedes the compressed bytes of a block, and is followed by its
// own checksum. A reader can thus trust it, and skip the block unread.
type blockHead struct {
	Type        byte
	Size        uint32
	Checksum    uint32
	First, Last protocol.Time
}

// length returns the size of the whole block.
func (h blockHead) length() int64 { return int64(headSize) + int64(h.Size) }

var (
	headSize   = binary.Size(blockHead{}) + crc32.Size
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }
