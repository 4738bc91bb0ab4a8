package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// maxBatsimBytes bounds a file that must be read whole: profiles may come last.
const maxBatsimBytes = 512 << 20

type batsimJob struct {
	ID       json.RawMessage `json:"id"`
	Profile  json.RawMessage `json:"profile"`
	Subtime  json.Number     `json:"subtime"`
	Res      json.Number     `json:"res"`
	Walltime json.Number     `json:"walltime"`

	line int
}

// A batsimFile is a workload of Batsim, during one pass.
type batsimFile struct {
	*pass
	data    []byte
	decoder *json.Decoder
	// lines counts the line ends before the offset counted.
	lines, counted int

	jobs     []batsimJob
	profiles profiles
}

func readBatsim(text *lines, p *pass) error {
	data, err := io.ReadAll(io.LimitReader(text.reader, maxBatsimBytes+1))
	if err != nil {
		return p.errorf(0, "%v", err)
	}
	if len(data) > maxBatsimBytes {
		return p.errorf(0, "it is larger than %d MiB, the most that we read of Batsim's JSON", maxBatsimBytes>>20)
	}
	f := &batsimFile{pass: p, data: data, decoder: json.NewDecoder(bytes.NewReader(data)), profiles: newProfiles(p)}
	if err := f.decode(); err != nil {
		return err
	}
	defer f.profiles.report()
	for i := 0; i < len(f.jobs) && err == nil; i++ {
		err = f.add(&f.jobs[i])
	}
	return err
}

func (f *batsimFile) decode() error {
	// A check of the whole gives the true offset of a fault, which the decoder does
	// not, and leaves only faults of meaning to what follows.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(f.data, new(struct{}))); ok {
		return f.errorf(1+bytes.Count(f.data[:max(syntax.Offset-1, 0)], []byte("\n")), "this is not valid JSON: %v", syntax)
	}
	found := map[string]bool{}
	err := f.members('{', "a workload", func(key string, line int) error {
		if key = strings.ToLower(key); found[key] {
			return f.errorf(line, "the workload has %.40q twice", key)
		}
		switch found[key] = true; key {
		case "nb_res":
			var size json.Number
			err := f.value(line, key, &size)
			if err == nil {
				f.facts.Nodes, err = f.width(line, key, size)
			}
			return err
		case "jobs":
			return f.members('[', key, func(_ string, line int) error {
				f.jobs = append(f.jobs, batsimJob{line: line})
				return f.value(line, "a job", &f.jobs[len(f.jobs)-1])
			})
		case "profiles":
			return f.members('{', key, f.decodeProfile)
		}
		return f.value(line, key, new(json.RawMessage))
	})
	if err == nil && (!found["jobs"] || !found["profiles"]) {
		return f.errorf(0, "this JSON is no Batsim workload, which has jobs and profiles; from sacct we read text, not --json:\n  %s", sacctCommand)
	}
	return err
}

func (f *batsimFile) decodeProfile(name string, line int) error {
	if other := f.profiles.byName[name]; other != nil {
		return f.errorf(line, "profile %.40q is already defined on line %d", name, other.line)
	}
	p := &profile{name: name, line: line}
	f.profiles.byName[name] = p
	return f.value(line, fmt.Sprintf("profile %.40q", name), p)
}

// line returns that of the next token.
func (f *batsimFile) line() int {
	next := len(f.data) - len(bytes.TrimLeft(f.data[f.decoder.InputOffset():], ",: \t\n"))
	f.lines, f.counted = f.lines+bytes.Count(f.data[f.counted:next], []byte("\n")), next
	return f.lines + 1
}

// members reads an object or an array. Visit must read each value.
func (f *batsimFile) members(opening json.Delim, what string, visit func(key string, line int) error) error {
	line := f.line()
	if token, _ := f.decoder.Token(); token != opening {
		return f.errorf(line, "%s must begin with %v", what, opening)
	}
	for f.decoder.More() {
		line, key := f.line(), ""
		if opening == '{' {
			token, _ := f.decoder.Token() // the syntax is sound
			key, _ = token.(string)
		}
		if err := visit(key, line); err != nil {
			return err
		}
	}
	_, err := f.decoder.Token()
	return err
}

func (f *batsimFile) value(line int, what string, target any) error {
	err := f.decoder.Decode(target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return f.errorf(line, "%s cannot be a JSON %s", strings.TrimPrefix(mismatch.Field+" of "+what, " of "), mismatch.Value)
	} else if err != nil {
		return f.errorf(line, "%s: %s", what, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func (f *batsimFile) width(line int, key string, number json.Number) (int, error) {
	n, err := number.Float64()
	if err != nil || n < 0 || n > units.MaxNodes || n != math.Trunc(n) {
		return 0, f.errorf(line, "%s is %.40q; it must be a whole number up to %d", key, number, units.MaxNodes)
	}
	return int(n), nil
}

func (f *batsimFile) add(j *batsimJob) (err error) {
	e := Entry{Name: nameOf(j.ID), Line: j.line, Job: protocol.Job{Profile: nameOf(j.Profile)}}
	if e.Name == "" || e.Job.Profile == "" || j.Subtime == "" || j.Res == "" {
		return f.errorf(j.line, "a job needs id, subtime, res and profile")
	}
	if e.Job.Nodes, err = f.width(j.line, "res", j.Res); err != nil {
		return err
	}
	submit, _ := j.Subtime.Float64()    // out of range gives an infinity
	walltime, _ := j.Walltime.Float64() // and none gives 0
	if max(submit, walltime) > units.MaxDuration.Seconds() {
		return f.errorf(j.line, "the job's subtime or walltime is more than 1000 years")
	}
	var skip string
	switch {
	case e.Job.Nodes == 0:
		skip = noWidth
	case submit < 0:
		skip = "negative submit time"
	default:
		if e.Job.Work, skip, err = f.profiles.work(e.Job.Profile, e.Job.Nodes, j.line); err != nil {
			return err
		}
	}
	if skip != "" {
		f.skip(j.line, skip)
		return nil
	}
	e.Job.Submit, e.Job.Walltime = protocol.Time(protocol.Seconds(submit)), protocol.Seconds(max(walltime, 0))
	return f.job(&e)
}

// nameOf returns a string or a number as text, and else "".
func nameOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var number json.Number
	_ = json.Unmarshal(value, &number)
	return number.String()
}
