package server

import (
	"context"
	"fmt"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/compare"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/protocol"
)

// checkTasks refuses a submission with a plan whose jobs cannot be tasks.
func checkTasks(s *api.Submission) error {
	if s.Batch == "" {
		return badinput.Errorf("--goal", 0, "give the batch a --name, by which you can fetch it and replicate it")
	}
	for i := range s.Jobs {
		r := &s.Jobs[i]
		if r.Spec.Command == nil || r.Spec.To != protocol.Meta || len(r.Spec.Command.Sites) > 0 {
			return r.Errorf("with a goal, a job needs a command and leaves the choice of sites to the classifier")
		}
		if len(r.After) > 0 {
			return r.Errorf("with a goal, a job cannot wait for others; submit the batch when those have ended")
		}
	}
	return compare.Check(s.Plan.Rules)
}

func (g *grid) predict(ctx context.Context, caller api.Grant, blob *api.Blob) (*api.Forecast, error) {
	s, err := g.readSubmission(ctx, blob)
	if err != nil {
		return nil, err
	}
	if s.Plan == nil {
		return nil, badinput.Errorf("--dry-run", 0, "only a batch with a --goal has a prediction")
	}
	if err := g.check(s); err != nil {
		return nil, err
	}
	if err := sign(caller, s); err != nil {
		return nil, err
	}
	earlier, err := g.earlierJobsOf(ctx, s)
	if err != nil {
		return nil, err
	}
	var tasks []api.Request
	for i, id := range earlier.reused {
		if id == 0 {
			tasks = append(tasks, s.Jobs[i])
		}
	}
	var question state.Question
	g.mu.Lock()
	study, notes, err := g.state.DraftStudy(api.Now(), s, earlier.reused)
	if err == nil {
		question = g.state.DryRun(study, tasks)
	}
	g.mu.Unlock()
	if err != nil {
		return nil, err
	}
	forecast := &api.Forecast{Tasks: len(tasks), Plan: study.Plan, Notes: notes}
	if len(tasks) == 0 {
		return forecast, nil
	}
	if err := g.ask(ctx, question, &forecast.Prediction); err != nil {
		return nil, err
	}
	if why := forecast.Prediction.Delivered.Reason; why != "" {
		return nil, badinput.Errorf("", 0, "the batch cannot run because %s", why)
	}
	return forecast, nil
}

func (g *grid) classes(ctx context.Context, caller api.Grant, query *api.ClassQuery) (*[]api.Classification, error) {
	g.mu.Lock()
	answers, questions, err := g.state.Classifications(query)
	if err != nil && caller.User != "" { // the name is no application's, and may be a batch's
		query.Name = api.BatchOf(caller.User, query.Name)
		answers, questions, err = g.state.Classifications(query)
	}
	g.mu.Unlock()
	for i := 0; i < len(answers) && err == nil; i++ {
		err = g.ask(ctx, questions[i], &answers[i].Classified)
	}
	return &answers, err
}

// ask puts a question to a classifier of its own, in this process. A question decides
// nothing, so it stays out of the trace, and is answered while the clock is paused.
func (g *grid) ask(ctx context.Context, q state.Question, answer protocol.Message) error {
	round := &clock.Round{Envelopes: []protocol.Envelope{
		{From: protocol.Operator, To: protocol.Classifier, Kind: q.Config.Kind(), Message: q.Config, Spawn: true},
		{From: protocol.Users, To: protocol.Classifier, Kind: q.Message.Kind(), Message: q.Message},
	}}
	var effects clock.Effects
	if err := host.New(host.Config{Registry: g.plan.Registry}).Play(ctx, round, &effects); err != nil {
		return err
	}
	if effects.Failure != nil {
		return effects.Failure
	}
	for _, sent := range effects.Sends {
		if sent.Kind == answer.Kind() {
			return protocol.Decode(sent.Body, answer)
		}
	}
	return fmt.Errorf("the classifier has no answer to %s", q.Message.Kind())
}
