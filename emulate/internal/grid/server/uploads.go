package server

import (
	"maps"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
)

// A result that finds no room waits, since a full disk is often soon freed and the
// job may have run for days. If no room comes, the largest of the waiting results
// is refused and deleted. If that does not help the others, the next is refused
// after twice as long, so a disk that stays full for a night costs few results.
const (
	firstPatience = 20 * time.Second
	lastPatience  = time.Hour
	// emptyPatience is the least for a result that has stored nothing. Its refusal
	// helps only if its worker shares the grid's disk.
	emptyPatience = 2 * time.Minute
	// askingWithin is how soon a worker whose result waits asks again.
	askingWithin = 10 * time.Second
	// userPause is the silence after which a user's upload counts as given up.
	userPause = time.Minute
)

// An upload is what one sender has stored lately.
type upload struct {
	began, last time.Time
	bytes       int64
	// shortage is why it has been waiting since waitingSince, or nil.
	shortage     error
	waitingSince time.Time
	refused      bool
}

func (u *upload) waiting(now time.Time) bool {
	return u.shortage != nil && now.Sub(u.last) < askingWithin
}

// uploads decides who yields when the store has no room. It is safe for concurrent use.
type uploads struct {
	mu  sync.Mutex
	all map[ledger.Sender]*upload
	// patience is how long results wait for room, counted from lastRefusal at the earliest.
	patience    time.Duration
	lastRefusal time.Time
}

func newUploads() *uploads {
	return &uploads{all: map[ledger.Sender]*upload{}, patience: firstPatience}
}

func (us *uploads) heardFrom(from ledger.Sender, now time.Time) *upload {
	u := us.all[from]
	if u == nil {
		u = &upload{began: now}
		us.all[from] = u
	}
	u.last = now
	return u
}

// stored notes a chunk whose transfer began at now.
func (us *uploads) stored(from ledger.Sender, size int, now time.Time) {
	us.mu.Lock()
	defer us.mu.Unlock()
	u := us.heardFrom(from, now)
	u.bytes, u.shortage, us.patience = u.bytes+int64(size), nil, firstPatience
}

// lacksRoom notes a chunk of a result that found no room. It reports whether the
// result is refused, which one that is not patient is at once, and what it has stored.
func (us *uploads) lacksRoom(from ledger.Sender, shortage error, patient bool, now time.Time) (refused bool, bytes int64) {
	us.mu.Lock()
	defer us.mu.Unlock()
	u := us.heardFrom(from, now)
	if u.shortage == nil {
		u.waitingSince = now
	}
	u.shortage = shortage
	patience := us.patience
	if u.bytes == 0 {
		patience = max(patience, emptyPatience)
	}
	overdue := now.Sub(u.waitingSince) > patience && now.Sub(us.lastRefusal) > patience
	if patient && !u.refused && overdue && us.isLargestWaiting(u, now) {
		u.refused, us.lastRefusal, us.patience = true, now, min(2*us.patience, lastPatience)
	}
	u.refused = u.refused || !patient
	return u.refused, u.bytes
}

func (us *uploads) isLargestWaiting(u *upload, now time.Time) bool {
	for _, other := range us.all {
		if other.waiting(now) && !other.refused && other.bytes > u.bytes {
			return false
		}
	}
	return true
}

// shortage returns why some result waits, or nil.
func (us *uploads) shortage(now time.Time) error {
	us.mu.Lock()
	defer us.mu.Unlock()
	for _, u := range us.all {
		if u.waiting(now) {
			return u.shortage
		}
	}
	return nil
}

// endUser forgets a user's upload that was refused.
func (us *uploads) endUser(from ledger.Sender) {
	us.mu.Lock()
	defer us.mu.Unlock()
	delete(us.all, from)
}

// expire forgets the uploads that are over, and returns those of them that were refused.
func (us *uploads) expire(running func(ledger.Sender) bool, now time.Time) (refused []ledger.Sender) {
	us.mu.Lock()
	defer us.mu.Unlock()
	maps.DeleteFunc(us.all, func(from ledger.Sender, u *upload) bool {
		if from.Job == 0 {
			return now.Sub(u.last) > userPause
		}
		over := !running(from)
		if over && u.refused {
			refused = append(refused, from)
		}
		return over
	})
	return refused
}

// oldest returns when the oldest upload began, or limit if that is earlier.
func (us *uploads) oldest(limit time.Time) time.Time {
	us.mu.Lock()
	defer us.mu.Unlock()
	for _, u := range us.all {
		if u.began.Before(limit) {
			limit = u.began
		}
	}
	return limit
}
