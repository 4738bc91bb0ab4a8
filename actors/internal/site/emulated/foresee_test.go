package emulated

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A post is the clock of one site.
type post struct {
	actors.Context
	now     protocol.Time
	seq     uint64
	letters []letter
}

type letter struct {
	actors.Ticket
	msg protocol.Message
}

func (p *post) Self() protocol.Address                         { return "site/a" }
func (p *post) Now() protocol.Time                             { return p.now }
func (p *post) Send(to protocol.Address, msg protocol.Message) { p.SendAt(p.now, to, msg) }

func (p *post) SendAt(at protocol.Time, _ protocol.Address, msg protocol.Message) actors.Ticket {
	p.seq++
	p.letters = append(p.letters, letter{actors.Ticket{At: at, Seq: p.seq}, msg})
	slices.SortStableFunc(p.letters, func(a, b letter) int { return cmp.Compare(a.At, b.At) })
	return actors.Ticket{At: at, Seq: p.seq}
}

func (p *post) Withdraw(t actors.Ticket) {
	p.letters = slices.DeleteFunc(p.letters, func(l letter) bool { return l.Ticket == t && t.At > p.now })
}

// ends plays messages to a site, and returns when each run ends. Idlers are runs
// that only compute, for longer than all the others.
func ends(t *rapid.T, letters []letter, idlers int) map[protocol.JobID]protocol.Time {
	p := new(post)
	s, _ := newSite(p, &protocol.SiteConfig{Name: "a", Speed: 1, Bandwidth: 4})
	for range idlers {
		s.(*site).staging.computing.add(new(stagedRun), int64(protocol.Day))
	}
	for _, l := range letters {
		p.SendAt(l.At, "", l.msg)
	}
	ends := map[protocol.JobID]protocol.Time{}
	for len(p.letters) > 0 && p.letters[0].At < protocol.Time(protocol.Day) {
		l := p.letters[0]
		p.now, p.letters = l.At, p.letters[1:]
		done, ok := l.msg.(*protocol.Done)
		if !ok {
			if err := s.Receive(p, "", l.msg); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for _, exit := range done.Exits {
			if _, twice := ends[exit.Job]; twice {
				t.Fatalf("job %s ends twice", exit.Job)
			}
			ends[exit.Job] = p.now
		}
	}
	return ends
}

// A crowded site does not look ahead, so it is the reference.
func TestLookingAheadChangesNoEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(what string) int64 { return rapid.Int64Range(0, 8).Draw(t, what) }
		seconds := func(what string) protocol.Duration { return protocol.Duration(small(what)) * protocol.Second }
		var letters []letter
		for i := range small("jobs") {
			id, start := protocol.JobID(fmt.Sprint(i)), actors.Ticket{At: protocol.Time(seconds("start"))}
			work := protocol.Work{Runtime: seconds("runtime"), StageIn: small("input"), StageOut: small("output")}
			letters = append(letters, letter{start, &protocol.Start{Runs: []protocol.Run{{Job: id, Work: work}}}})
			life := seconds("life")
			if life > 4*protocol.Second {
				letters = append(letters, letter{actors.Ticket{At: start.At.Add(life)}, &protocol.Kill{Job: id}})
			}
		}
		got, want := ends(t, letters, 0), ends(t, letters, maxForeseen+1)
		if !maps.Equal(got, want) {
			t.Fatalf("the runs end at %v, want %v", got, want)
		}
	})
}
