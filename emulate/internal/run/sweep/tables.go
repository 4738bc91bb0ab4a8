package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
)

// figures are the values of the points' summaries, by name. A nested value is
// named like classification.speedup. Lists are left to the journal.
type figures struct {
	names  []string
	points []map[string]any // float64, string or bool; nil for a point with no result
}

func (p *Plan) figures() (*figures, error) {
	f := &figures{points: make([]map[string]any, len(p.Points))}
	for i, point := range p.Points {
		if point.result.Summary != nil {
			f.points[i] = map[string]any{}
			if err := f.flatten(f.points[i], "", point.result.Summary); err != nil {
				return nil, err
			}
		}
	}
	return f, nil
}

// flatten walks an object by its tokens, which keeps the order of its fields.
func (f *figures) flatten(into map[string]any, prefix string, object json.RawMessage) error {
	d := json.NewDecoder(bytes.NewReader(object))
	_, err := d.Token()
	for err == nil && d.More() {
		var (
			key json.Token
			raw json.RawMessage
		)
		if key, err = d.Token(); err == nil {
			err = d.Decode(&raw)
		}
		name, _ := key.(string)
		name = prefix + name
		switch {
		case err == nil && name == "workflows":
			err = f.addWorkflows(into, raw)
		case err != nil, raw[0] == '[', name == "seed", name == "scenario", name == "version":
		case raw[0] == '{':
			err = f.flatten(into, name+".", raw)
		default:
			var value any
			err = json.Unmarshal(raw, &value)
			f.add(into, name, value)
		}
	}
	return err
}

func (f *figures) add(into map[string]any, name string, value any) {
	if !slices.Contains(f.names, name) {
		f.names = append(f.names, name)
	}
	into[name] = value
}

// addWorkflows adds the means over a point's workflows, unless one did not finish.
func (f *figures) addWorkflows(into map[string]any, list json.RawMessage) error {
	var workflows []results.Workflow
	if err := json.Unmarshal(list, &workflows); err != nil || len(workflows) == 0 {
		return err
	}
	var makespan, path float64
	for _, w := range workflows {
		if w.Unfinished > 0 {
			return nil
		}
		makespan, path = makespan+w.Makespan, path+w.CriticalPath
	}
	f.add(into, "workflows.mean_makespan", makespan/float64(len(workflows)))
	f.add(into, "workflows.mean_critical_path", path/float64(len(workflows)))
	return nil
}

func (p *Plan) keys() (keys []string) {
	for _, axis := range p.Axes {
		keys = append(keys, axis.Key)
	}
	return keys
}

func (p *Plan) writeTables(dir string) error {
	f, err := p.figures()
	if err != nil {
		return err
	}
	p.Combinations = p.estimate(f)
	return errors.Join(p.writePoints(filepath.Join(dir, TableFile), f), p.writeIntervals(filepath.Join(dir, IntervalsFile), f.names))
}

// writePoints writes a row for each point that has been run.
func (p *Plan) writePoints(path string, f *figures) error {
	keys := p.keys()
	for i, key := range keys { // no two columns may have one name
		if key == "seed" {
			keys[i] = "first_seed"
		} else if slices.Contains(f.names, key) {
			keys[i] = "varied_" + key
		}
	}
	w, err := csvout.Create(path, slices.Concat([]string{"point"}, keys, []string{"seed", "error"}, f.names)...)
	for i := 0; i < len(p.Points) && err == nil; i++ {
		point := p.Points[i]
		if point.result.Identity == "" {
			continue
		}
		w.Int(point.Number)
		for _, value := range point.Values {
			w.Text(value)
		}
		w.Text(strconv.FormatUint(point.Seed, 10))
		w.Text(point.result.Error)
		for _, name := range f.names {
			switch value := f.points[i][name].(type) {
			case float64:
				w.Float(value)
			case bool:
				w.Text(strconv.FormatBool(value))
			case string:
				w.Text(value)
			default:
				w.Blank(1)
			}
		}
		err = w.EndRow()
	}
	return errors.Join(err, w.Close())
}
