package workload

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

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
	*jsonFile
	jobs     []batsimJob
	profiles profiles
}

func readBatsim(text *lines, p *pass) error {
	file, err := openJSON(text, p)
	if err != nil {
		return err
	}
	f := &batsimFile{jsonFile: file, profiles: newProfiles(p)}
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
	found := map[string]bool{}
	err := f.members('{', "a workload", func(key string, line int) error {
		key = strings.ToLower(key)
		if found[key] {
			return f.errorf(line, "the workload has %.40q twice", key)
		}
		found[key] = true
		switch key {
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
		return f.passOver(key, line)
	})
	if err == nil && (!found["jobs"] || !found["profiles"]) {
		return f.errorf(0, "this JSON is no workload that we read: not Batsim's, which has jobs and profiles, nor sacct --json, nor WfFormat")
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
	e.Job.Nodes, err = f.width(j.line, "res", j.Res)
	if err != nil {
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
		skip = negativeSubmit
	default:
		e.Job.Work, skip, err = f.profiles.work(e.Job.Profile, e.Job.Nodes, j.line)
		if err != nil {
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
