package emulated

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A phase holds runs in the order in which they will leave it.
type phase struct {
	runs []markedRun
	gone int // how many at the front have left
}

type markedRun struct {
	mark int64
	run  *stagedRun
}

func (p *phase) len() int { return len(p.runs) - p.gone }

// mark returns that of the next run to leave.
func (p *phase) mark() int64 { return p.runs[p.gone].mark }

func (p *phase) copy(other *phase) {
	p.runs, p.gone = append(p.runs[:0], other.runs[other.gone:]...), 0
}

func (p *phase) add(run *stagedRun, mark int64) {
	if p.gone > p.len() {
		p.copy(p)
	}
	if p.len() == 0 || p.runs[len(p.runs)-1].mark <= mark {
		p.runs = append(p.runs, markedRun{mark, run})
		return
	}
	i, _ := slices.BinarySearchFunc(p.runs[p.gone:], mark, func(r markedRun, mark int64) int {
		return cmp.Or(cmp.Compare(r.mark, mark), -1) // after its equals
	})
	p.runs = slices.Insert(p.runs, p.gone+i, markedRun{mark, run})
}

func (p *phase) pop() *stagedRun {
	p.gone++
	return p.runs[p.gone-1].run
}

func (p *phase) remove(id runID) {
	p.copy(p)
	p.runs = slices.DeleteFunc(p.runs, func(r markedRun) bool { return id == runID{r.run.exit.Job, r.run.exit.Attempt} })
}

func (p *phase) jobs() (jobs []protocol.JobID) {
	for _, r := range p.runs[p.gone:] {
		jobs = append(jobs, r.run.exit.Job)
	}
	return jobs
}
