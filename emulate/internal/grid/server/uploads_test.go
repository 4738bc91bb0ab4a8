package server

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
)

func TestADiskThatStaysFullCostsFewResultsAndTheLargestFirst(t *testing.T) {
	const jobs = 100
	us, start, full := newUploads(), time.Now(), errors.New("full")
	for job := range api.ID(jobs) {
		us.stored(ledger.Sender{Job: job + 1}, int(job), start)
	}
	var refused []api.ID
	var times []time.Duration
	for at := time.Duration(0); at < time.Hour; at += 5 * time.Second {
		for job := api.ID(1); job <= jobs; job++ {
			if slices.Contains(refused, job) {
				continue
			}
			if isRefused, _ := us.lacksRoom(ledger.Sender{Job: job}, full, true, start.Add(at)); isRefused {
				refused, times = append(refused, job), append(times, at)
			}
		}
	}
	if !slices.Equal(refused, []api.ID{100, 99, 98, 97, 96, 95, 94}) || times[0] <= firstPatience {
		t.Errorf("in an hour, jobs %v were refused at %v", refused, times)
	}
}

func TestAResultThatHasStoredNothingWaitsLonger(t *testing.T) {
	us, start := newUploads(), time.Now()
	for _, at := range []time.Duration{0, 2 * firstPatience, emptyPatience + time.Second} {
		if refused, _ := us.lacksRoom(ledger.Sender{Job: 1}, errors.New("full"), true, start.Add(at)); refused != (at > emptyPatience) {
			t.Errorf("after %v, refused is %v", at, refused)
		}
	}
}
