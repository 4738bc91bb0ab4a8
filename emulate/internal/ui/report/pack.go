package report

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// A packed schedule is a JSON header and then columns of signed varints, each
// after its length in bytes, all in gzip and base64. Like values lie together and
// are mostly differences, so a job takes about ten bytes. schedule.js reads it
// from the same page, so the format needs no version.
type packHeader struct {
	From      float64      `json:"from"`
	To        float64      `json:"to"`
	Tick      float64      `json:"tick"` // the unit of the columns' times, in seconds
	Jobs      int          `json:"jobs"`
	Spans     int          `json:"spans"`
	Boxes     int          `json:"boxes"`
	Sites     []packedSite `json:"sites"`
	Stems     []string     `json:"stems"`
	Workloads []string     `json:"workloads"`
	Endings   []string     `json:"endings"`
	Users     []string     `json:"users"`
}

type packedSite struct {
	Name   string `json:"name"`
	Domain string `json:"domain"`
	Nodes  int    `json:"nodes"`
	Rows   int    `json:"rows"` // of each node
}

const (
	// For each job. Its name is a stem, then a number unless that is -1.
	stemColumn   = iota
	numberColumn // since the last job's
	workloadColumn
	endingColumn
	kindColumn
	attemptsColumn
	nodesColumn
	coresColumn
	userColumn
	walltimeColumn
	submitColumn // since the last job's
	waitColumn
	runColumn
	spansColumn // how many
	// For each span.
	siteColumn
	lateColumn  // its start, after the job's
	earlyColumn // its end, before the job's
	extraColumn // its nodes, beyond those that the job asked for
	boxesColumn // how many
	// For each box.
	gapColumn    // rows since the span's last box
	heightColumn // 0 for all the rows of the span's nodes that are left
	columns
)

type packer struct {
	packHeader
	columns               [columns][]byte
	stems, endings, users names
	number, submit        int // of the last job
}

func (p *packer) put(column, value int) {
	p.columns[column] = binary.AppendVarint(p.columns[column], int64(value))
}

func (p *packer) ticks(seconds float64) int { return int(math.Round(seconds / p.Tick)) }

// pack returns the jobs that have a box that passes, with only those boxes, and how many they are.
func (c *chart) pack(largest *sieve) (packed string, jobs int) {
	p := &packer{packHeader: packHeader{From: c.From, To: c.To, Workloads: c.workloads.list}}
	// A hundred-millionth of the chart is finer than any zoom needs.
	p.Tick = min(1, max(1e-6, math.Pow10(int(math.Ceil(math.Log10(c.To-c.From)))-8)))
	for _, s := range c.sites {
		p.Sites = append(p.Sites, packedSite{s.name, s.domain, s.nodes.Len(), s.rowsPerNode()})
	}
	for i := range p.columns {
		p.columns[i] = make([]byte, 0, 2*len(c.jobs))
	}
	var kept [][2]int
	var ends []int // of each span's boxes in kept
	for i := range c.jobs {
		j := &c.jobs[i]
		kept, ends = kept[:0], ends[:0]
		for k := range j.spans {
			s := &j.spans[k]
			for _, box := range c.boxes(s) {
				if c.shows(s) && largest.passes(c.area(s, box)) {
					kept = append(kept, box)
				}
			}
			ends = append(ends, len(kept))
		}
		if len(kept) == 0 {
			continue
		}
		start, finish := p.addJob(j, c.endings.list[j.ending], c.users.list[j.user])
		from := 0
		for k, end := range ends {
			s := &j.spans[k]
			p.put(siteColumn, s.site)
			p.put(lateColumn, p.ticks(s.start)-start)
			p.put(earlyColumn, finish-p.ticks(s.end))
			p.put(extraColumn, s.nodes.Len()-j.nodes)
			p.addBoxes(&c.sites[s.site], kept[from:end], s.nodes.Len())
			from = end
		}
	}
	return p.finish(), p.Jobs
}

func (p *packer) addJob(j *job, ending, user string) (start, finish int) {
	stem, number := splitName(clip(j.name))
	submit, finish := p.ticks(j.submit), p.ticks(j.finish)
	start = finish
	if j.started() {
		start = p.ticks(j.start)
	}
	for column, value := range [...]int{
		stemColumn: p.stems.index(stem), numberColumn: number - p.number, workloadColumn: j.workload,
		endingColumn: p.endings.index(clip(ending)), kindColumn: int(j.kind()), attemptsColumn: j.attempts, nodesColumn: j.nodes,
		coresColumn: j.cores, userColumn: p.users.index(clip(user)),
		walltimeColumn: p.ticks(max(j.walltime, 0)), submitColumn: submit - p.submit, waitColumn: start - submit,
		runColumn: finish - start, spansColumn: len(j.spans),
	} {
		p.put(column, value)
	}
	p.number, p.submit = number, submit
	p.Jobs, p.Spans = p.Jobs+1, p.Spans+len(j.spans)
	return start, finish
}

func (p *packer) addBoxes(s *site, boxes [][2]int, nodes int) {
	p.put(boxesColumn, len(boxes))
	p.Boxes += len(boxes)
	top, left := 0, nodes*s.rowsPerNode()
	for _, box := range boxes {
		row, height := s.firstRow(box), box[1]-box[0]+1
		p.put(gapColumn, row-top)
		top, left = row+height, left-height
		if left == 0 {
			height = 0
		}
		p.put(heightColumn, height)
	}
}

// splitName takes the number off the end of a name, or returns -1 for it.
func splitName(name string) (stem string, number int) {
	const mostDigits = 9
	at := max(len(strings.TrimRight(name, "0123456789")), len(name)-mostDigits)
	for at < len(name)-1 && name[at] == '0' {
		at++
	}
	number, err := strconv.Atoi(name[at:])
	if err != nil {
		return name, -1
	}
	return name[:at], number
}

// finish cannot fail: it encodes finite numbers and strings, into memory.
func (p *packer) finish() string {
	p.Stems, p.Endings, p.Users = p.stems.list, p.endings.list, p.users.list
	header, _ := json.Marshal(&p.packHeader)
	var out strings.Builder
	out.Grow(min(maxPacked, 20*p.Boxes))
	// The URL alphabet has no character that a template would escape.
	text := base64.NewEncoder(base64.RawURLEncoding, &out)
	zip := gzip.NewWriter(text)
	for _, part := range slices.Concat([][]byte{header}, p.columns[:]) {
		_, _ = zip.Write(binary.AppendVarint(nil, int64(len(part))))
		_, _ = zip.Write(part)
		_ = zip.Flush() // so that each column has its own code
	}
	_ = zip.Close()
	_ = text.Close()
	return out.String()
}
