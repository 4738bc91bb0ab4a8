package load

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/rsl"
)

// rslScenario returns a scenario that runs the request in an RSL file on DAS-3, or
// nil if the file holds something else.
func rslScenario(path string) *yamldoc.Node {
	const enough = 4096
	head, _ := textfile.Head(path, enough)
	if !rsl.Recognizes(head) {
		return nil
	}
	job := map[string]any{"id": textfile.Stem(path), "rsl": path}
	root := yamldoc.From("", map[string]any{"platform": "das3", "jobs": []any{job}})
	root.File = textfile.Name(path)
	return root
}

// expandRSL writes out the jobs that have the key rsl, so that the scenario needs
// no other file.
func (r *Request) expandRSL(root *yamldoc.Node) (_ *yamldoc.Node, notes []string, err error) {
	jobs := root.Get("jobs")
	if jobs == nil || jobs.Kind != yamldoc.List {
		return root, nil, nil
	}
	expanded := *jobs
	expanded.Items = slices.Clone(jobs.Items)
	for i, job := range jobs.Items {
		if job.Get("rsl") == nil {
			continue
		}
		request, err := r.readRSL(job.Get("rsl"))
		if err != nil {
			return nil, nil, err
		}
		whole := withDefaults(job, request.Job())
		if whole.Get("runtime") == nil && whole.Get("flop") == nil {
			return nil, nil, whole.At("components").Errorf("the request does not say how long it runs; give it a maxWallTime, or its job a runtime")
		}
		expanded.Items[i], notes = whole, append(notes, request.Notes...)
	}
	root, err = root.With([]string{"jobs"}, &expanded)
	return root, notes, err
}

// readRSL reads a request, or the file that n names.
func (r *Request) readRSL(n *yamldoc.Node) (*rsl.Request, error) {
	if n.Kind != yamldoc.Scalar {
		return nil, n.Errorf("rsl must be the name of a file, or a request in quotes")
	}
	if rsl.Recognizes([]byte(n.Text)) {
		return rsl.Parse(n.Errorf("rsl").Error(), []byte(n.Text))
	}
	path := textfile.In(r.dirOf(n), n.Text)
	text, err := textfile.ReadAll(path, rsl.MaxSize)
	if err != nil {
		return nil, n.Errorf("%v", err)
	}
	return rsl.Parse(textfile.Name(path), text)
}

// withDefaults returns a job with the keys of its request in place of rsl. Its own
// keys come first, and its flop stands for a runtime.
func withDefaults(job, request *yamldoc.Node) *yamldoc.Node {
	merged := &yamldoc.Node{Kind: yamldoc.Mapping, File: job.File, Line: job.Line}
	for _, from := range []*yamldoc.Node{job, request} {
		for i, key := range from.Keys {
			replaced := from == request && (job.Get(key.Text) != nil || key.Text == "runtime" && job.Get("flop") != nil)
			if key.Text != "rsl" && !replaced {
				merged.Keys, merged.Items = append(merged.Keys, key), append(merged.Items, from.Items[i])
			}
		}
	}
	return merged
}
