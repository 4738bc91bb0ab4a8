package classify

import "github.com/gridstage/gridstage/actors"

// Promise implements actors.Promiser. A batch that is alone and has no spares goes on
// only when the last of its runs has ended.
func (c *classifier) Promise() actors.Promise {
	if len(c.batches) != 1 || len(c.unclaimed) > 0 {
		return actors.Promise{}
	}
	b := c.batches[0]
	return actors.Promise{Gathers: !b.real && b.awaited == len(c.runs)}
}
