package explain

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

func (t *teller) hearClassifier() {
	// A study has many classifications, and only the last before the job is decoded.
	t.handlers[(*protocol.Classified)(nil).Kind()] = handler{always: true, hear: func() error {
		t.classified = *t.message
		return nil
	}}
	on(t, t.delivered)
	on(t, t.doubted)
}

// sayClass describes the class whose metascheduler the job has just been sent to.
func (t *teller) sayClass() {
	m, err := protocol.Open[protocol.Classified](&t.classified)
	if err != nil {
		return // there has been none
	}
	for _, class := range m.Classes {
		if class.Meta == t.message.To {
			t.say("That metascheduler served the class of %s.%s", sites(class.Sites), weakestPair(class.Sites, m.Pairs))
		}
	}
}

func weakestPair(class []string, pairs []protocol.Pair) string {
	var weakest *protocol.Pair
	for i, p := range pairs {
		if slices.Contains(class, p.A) && slices.Contains(class, p.B) && (weakest == nil || p.P < weakest.P) {
			weakest = &pairs[i]
		}
	}
	if weakest == nil {
		return ""
	}
	return fmt.Sprintf(" Its least certain pair was %s and %s, with p = %.4g from %s and %s; they were together%s.",
		weakest.A, weakest.B, weakest.P, units.Count(weakest.Shared, "shared task"), units.Count(weakest.Accidents, "accident"), because(weakest.Why))
}

func (t *teller) among(results []protocol.TaskResult) bool {
	return slices.ContainsFunc(results, func(r protocol.TaskResult) bool { return r.Job == t.id })
}

func (t *teller) delivered(m *protocol.Delivered) {
	for _, class := range m.Classes {
		if t.among(class.Results) {
			t.say("Its result was delivered for the class of %s, with confidence %.4g.", sites(class.Sites), class.Confidence)
		}
	}
}

func (t *teller) doubted(m *protocol.Doubted) {
	if t.among(m.Results) {
		t.say("Its result fell into doubt%s.", because(m.Why))
	}
}
