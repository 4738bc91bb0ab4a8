package scenario

import (
	"encoding/json"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// logFacts are what the actors must know of the logs beside their jobs. A scenario's
// Text carries them, since it is restored without its logs.
type logFacts struct {
	// Holds is set if a job waits before it is queued.
	Holds  bool  `json:"holds,omitempty"`
	Origin int64 `json:"origin,omitempty"`
	// Usage is by the name of the site.
	Usage map[string][]protocol.PastUsage `json:"usage,omitempty"`
	// Files are those of the workflows that have a storage.
	Files []protocol.File `json:"files,omitempty"`
}

// logFactsKey is the key under which a Text has them. No user may write it.
const logFactsKey = "from_logs"

// Origin returns time zero in Unix seconds, by the first log that has a calendar, or 0.
func (s *Scenario) Origin() int64 { return s.fromLogs.Origin }

// PastUsage returns what the users of a site consumed before the windows of the logs.
func (s *Scenario) PastUsage(site *Site) []protocol.PastUsage { return s.fromLogs.Usage[site.Name] }

// learnFrom adds the facts of a workload's log.
func (s *Scenario) learnFrom(w *Workload) {
	facts := &s.fromLogs
	facts.Holds = facts.Holds || w.Log.Held > 0 || w.Log.Awaited > 0
	if facts.Origin == 0 && (w.Load == 0 || w.Load == 1) {
		facts.Origin = w.Log.Origin
	}
	for _, f := range w.Log.Files {
		facts.Files = append(facts.Files, protocol.File{Name: w.fileName(f.Name), Bytes: f.Bytes, Replicas: []string{w.Storage}})
	}
	for _, usage := range w.Log.Usage {
		if facts.Usage == nil {
			facts.Usage = map[string][]protocol.PastUsage{}
		}
		for _, site := range s.sitesOf(w) {
			if usage.Partition == nil || usage.Partition.To == protocol.BatchAddress(site.Name) {
				facts.Usage[site.Name] = append(facts.Usage[site.Name], usage.PastUsage)
			}
		}
	}
}

// addWorkflowFiles lists the files of the workflows after the scenario's own.
func (s *Scenario) addWorkflowFiles() {
	for _, f := range s.fromLogs.Files {
		s.Files = append(s.Files, DataFile{Name: f.Name, Size: units.Bytes(f.Bytes), Replicas: f.Replicas})
	}
}

// Text returns the scenario as JSON that needs no other file to be restored.
func (s *Scenario) Text() ([]byte, error) {
	if !s.fromLogs.Holds && s.fromLogs.Origin == 0 && s.fromLogs.Usage == nil && s.fromLogs.Files == nil {
		return json.Marshal(s.root)
	}
	facts, err := json.Marshal(s.fromLogs)
	if err != nil {
		return nil, err
	}
	root, err := s.root.With([]string{logFactsKey}, yamldoc.From(s.Name, string(facts)))
	if err != nil {
		return nil, err
	}
	return json.Marshal(root)
}

// restoreLogFacts takes the facts out of a document that Text wrote.
func (s *Scenario) restoreLogFacts() error {
	i := slices.IndexFunc(s.root.Keys, func(key *yamldoc.Node) bool { return key.Text == logFactsKey })
	if i < 0 {
		return nil
	}
	root, facts := *s.root, s.root.Items[i]
	root.Keys, root.Items = slices.Concat(root.Keys[:i], root.Keys[i+1:]), slices.Concat(root.Items[:i], root.Items[i+1:])
	s.root = &root
	if err := json.Unmarshal([]byte(facts.Text), &s.fromLogs); err != nil {
		return facts.Errorf("what the trace says of its logs is malformed: %v", err)
	}
	return nil
}
