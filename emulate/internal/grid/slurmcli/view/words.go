package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// null is how Slurm prints a text that is not set.
const null = "(null)"

func orNull(text string) string { return cmp.Or(text, null) }

func number[N ~int | ~int64 | ~uint64](n N) string { return strconv.FormatInt(int64(n), 10) }

// pick returns yes or no.
func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func bit(set bool) string { return pick(set, "1", "0") }

// seconds returns the whole seconds from one date to another, as their printed forms give them.
func seconds(from, to standin.Date) int64 {
	return int64(to)/int64(protocol.Second) - int64(from)/int64(protocol.Second)
}

// briefSpan prints seconds as squeue and sinfo do: 0:09, 1:00:00, 2-00:00:00.
func briefSpan(s int64) string {
	switch {
	case s == 0: // most jobs of a long queue
		return "0:00"
	case s < 0 || s >= 24*3600:
		return fullSpan(s)
	case s >= 3600:
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}

// fullSpan prints seconds as sacct and scontrol do: 00:00:09, 2-00:00:00.
func fullSpan(s int64) string {
	if s < 0 {
		return "INVALID"
	}
	clock := fmt.Sprintf("%02d:%02d:%02d", s/3600%24, s/60%60, s%60)
	if s >= 24*3600 {
		return number(s/(24*3600)) + "-" + clock
	}
	return clock
}

func wholeSeconds(d protocol.Duration) int64 { return int64(d / protocol.Second) }

// limit prints a time limit in a style, or the word for none.
func limit(d protocol.Duration, style func(int64) string, none string) string {
	if d == 0 {
		return none
	}
	return style(wholeSeconds(d))
}

// A sizeUnit is the letter of the unit in which memory is printed. Zero picks one.
type sizeUnit byte

const sizeLetters = "KMGTP"

// megabytes prints memory that was asked for or allotted, which Slurm counts in MiB.
func (u sizeUnit) megabytes(bytes int64) string { return u.print(float64(bytes>>20), 'M') }

// kilobytes prints memory that was measured.
func (u sizeUnit) kilobytes(bytes int64) string { return u.print(float64(bytes>>10), 'K') }

// print goes to a larger unit by itself only while that leaves a whole number or a half.
func (u sizeUnit) print(amount float64, letter byte) string {
	if amount == 0 {
		return "0"
	}
	at := strings.IndexByte(sizeLetters, letter)
	for ; u == 0 && at < len(sizeLetters)-1 && amount >= 1024 && int64(amount)%512 == 0; at++ {
		amount /= 1024
	}
	wanted := strings.IndexByte(sizeLetters, byte(u))
	for ; u != 0 && at < wanted; at++ {
		amount /= 1024
	}
	for ; u != 0 && at > wanted; at-- {
		amount *= 1024
	}
	if amount == float64(int64(amount)) {
		return fmt.Sprintf("%.0f%c", amount, sizeLetters[at])
	}
	return fmt.Sprintf("%.2f%c", amount, sizeLetters[at])
}

// A tres is what Slurm calls trackable resources. A zero is left out.
type tres struct {
	cpus, nodes, billing, gpus int
	memory                     int64
}

func attemptTRES(a *standin.Attempt) tres {
	return tres{cpus: a.CPUs, nodes: a.Nodes, billing: a.CPUs, gpus: a.GPUs, memory: a.Memory}
}

func (t tres) parts(unit sizeUnit) (parts []string) {
	for _, part := range [][2]string{
		{"cpu", number(t.cpus)}, {"mem", unit.megabytes(t.memory)}, {"node", number(t.nodes)},
		{"billing", number(t.billing)}, {"gres/gpu", number(t.gpus)},
	} {
		if part[1] != "0" {
			parts = append(parts, part[0]+"="+part[1])
		}
	}
	return parts
}

// String prints t in the controller's order.
func (t tres) String() string { return strings.Join(t.parts(0), ",") }

// sorted prints t in the order of accounting.
func (t tres) sorted(unit sizeUnit) string {
	return strings.Join(slices.Sorted(slices.Values(t.parts(unit))), ",")
}

// gres prints a number of GPUs of a type, which may be empty, after a prefix, or the word for none.
func gres(prefix, gpuType string, gpus int, none string) string {
	return pick(gpus > 0, prefix+"gpu:"+pick(gpuType != "", gpuType+":", "")+number(gpus), none)
}

// gresOf prints a node's GPUs, with their type if they have only one.
func gresOf(n *standin.Node) string {
	if len(n.GPUTypes) == 1 {
		return gres("", n.GPUTypes[0], n.GPUs, null)
	}
	return gres("", "", n.GPUs, null)
}

func exitPair(code, signal int) string { return number(code) + ":" + number(signal) }
