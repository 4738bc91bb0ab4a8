package emulated

import "github.com/gridstage/gridstage/actors"

// Promise implements actors.Promiser. What the site tells the classifier, it sends
// when it is built or upgraded.
func (s *site) Promise() actors.Promise { return actors.Promise{Partner: s.batch} }
