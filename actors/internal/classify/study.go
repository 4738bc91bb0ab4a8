package classify

import (
	"strconv"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

// study is how far the classifier is with the batches that it makes itself.
type study struct {
	begun int
	// next is when the next iteration is due, or Never while one runs.
	next  protocol.Time
	alarm alarm.Alarm
}

// iterate begins the next iteration if it is due. No batch may be running.
func (c *classifier) iterate(ctx actors.Context) (begun bool, err error) {
	s, config := &c.study, c.config.Study
	if s.begun == config.Iterations {
		for _, site := range c.sites {
			site.recall(ctx, "it was a spare, and the study had ended")
		}
		if len(c.runs) == 0 {
			ctx.Stop()
		}
		return false, nil
	}
	if s.next == protocol.Never {
		s.next = ctx.Now().Add(config.Pause)
		s.alarm.Set(ctx, s.next)
	}
	if ctx.Now() < s.next {
		return false, nil
	}
	s.begun, s.next = s.begun+1, protocol.Never
	m := &protocol.TaskBatch{Name: strconv.Itoa(s.begun), Method: config.Method, Tasks: make([]protocol.Job, config.Tasks)}
	for i := range m.Tasks {
		m.Tasks[i] = config.Task
		m.Tasks[i].ID = protocol.NewJobID(protocol.StudyWorkload, m.Name+"-"+strconv.Itoa(i+1))
	}
	err = c.accept(m)
	return err == nil, err
}
