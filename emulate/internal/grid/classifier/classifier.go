// Package classifier runs the classifier's actor for a standing grid, by plain
// calls. It is the actor of an emulation, but stands beside the epochs and not in
// one: a study may last for many, and its runs must pass through the ledger like
// any job. It knows nothing of the ledger, or of workers.
package classifier

import (
	"fmt"
	"math/rand/v2"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// Classifier is not for concurrent use, and of no more use after an error.
type Classifier struct {
	actor actors.Actor
	stage *stage
}

// Sent is a message from the classifier.
type Sent struct {
	protocol.Message
	// Sites are those that may run the jobs of a Submit.
	Sites []string
}

// New returns a classifier that has made these observations, and knows no site yet.
func New(r *actors.Registry, known *protocol.Observations) (*Classifier, error) {
	s := &stage{classes: map[protocol.Address][]string{}}
	s.seed(0)
	actor, err := r.Build(s, &protocol.ClassifierConfig{Upgrades: true, Known: []protocol.Observations{*known}})
	return &Classifier{actor, s}, err
}

// Seed decides which tasks are drawn from now on. A study that is begun again
// with its seed asks for the runs that it has had.
func (c *Classifier) Seed(seed uint64) { c.stage.seed(seed) }

// Tell hands the classifier a message, and returns all that it sends in answer.
func (c *Classifier) Tell(now protocol.Time, m protocol.Message) (_ []Sent, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	c.stage.now, c.stage.sent = max(c.stage.now, now), nil
	err = c.actor.Receive(c.stage, protocol.Users, m)
	return c.stage.sent, err
}

// Ask puts a question to a new classifier, which has these observations and sites.
func Ask[A protocol.Message](r *actors.Registry, known *protocol.Observations, sites []protocol.SiteInfo, question protocol.Message) (answer A, err error) {
	c, err := New(r, known)
	for i := 0; i < len(sites) && err == nil; i++ {
		_, err = c.Tell(0, &protocol.SiteJoined{Site: sites[i]})
	}
	if err != nil {
		return answer, err
	}
	sent, err := c.Tell(0, question)
	if err != nil {
		return answer, err
	}
	for _, s := range sent {
		if answer, ok := s.Message.(A); ok {
			return answer, nil
		}
	}
	return answer, fmt.Errorf("the classifier has no answer to %s", question.Kind())
}

// A stage is the actor's context. It spawns no metascheduler for a class, and only
// notes the sites, to which the grid's own metascheduler is then confined.
type stage struct {
	// Context is nil: only the paper's experiment sets timers and stops.
	actors.Context
	now     protocol.Time
	rand    *rand.Rand
	classes map[protocol.Address][]string
	sent    []Sent
}

func (s *stage) seed(seed uint64)       { s.rand = rand.New(rand.NewPCG(seed, 0)) }
func (s *stage) Self() protocol.Address { return protocol.Classifier }
func (s *stage) Now() protocol.Time     { return s.now }
func (s *stage) Rand() *rand.Rand       { return s.rand }
func (s *stage) Log() *zap.Logger       { return zap.NewNop() }

func (s *stage) Spawn(name string, config protocol.Message) protocol.Address {
	meta := s.Self().Child(name)
	for _, site := range config.(*protocol.MetaConfig).Sites {
		s.classes[meta] = append(s.classes[meta], site.Name)
	}
	return meta
}

func (s *stage) Send(to protocol.Address, m protocol.Message) {
	sent := Sent{Message: m}
	switch m.(type) {
	case *protocol.Retire:
		delete(s.classes, to)
		return
	case *protocol.Submit:
		if sent.Sites = s.classes[to]; sent.Sites == nil {
			sent.Sites = []string{to.Name()}
		}
	}
	s.sent = append(s.sent, sent)
}
