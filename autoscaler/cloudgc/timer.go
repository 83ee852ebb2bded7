package cloudgc

import (
	"iter"
	"math"
	"sort"
	"time"

	"github.com/spillway/spillway/jobs"
)

// The paper wakes a VM five minutes before it is wanted (Section V-C).
const (
	DefaultLead = 5 * minute
	DefaultStay = hour
)

// A Wakeup is the stored form of a Timer.
type Wakeup struct {
	Expression, Zone string
	// The VM is woken Lead before each time of the schedule, and kept awake for Stay after it.
	Lead, Stay float64
	// Last is the time of the schedule that last fired or, before any has, when the wakeup was added.
	Last float64
	// HeldUntil ends the stay of the last firing.
	HeldUntil float64
}

// A Timer is a Wakeup that is ready for use. Store its Wakeup after each firing.
type Timer struct {
	Wakeup
	schedule Schedule
}

// A Window is the time for which a firing needs its room: from Wake, through the schedule's time At, to Until.
type Window struct{ Wake, At, Until float64 }

// NewTimer checks a wakeup, whose Zone the caller has loaded. Its error is a *jobs.Error.
func NewTimer(wakeup Wakeup, zone *time.Location) (*Timer, error) {
	if !(wakeup.Lead >= 0 && wakeup.Stay >= 0) || math.IsInf(wakeup.Lead+wakeup.Stay, 0) {
		return nil, jobs.Position{}.Errorf("a wakeup's lead and stay must be spans of zero or more")
	}
	schedule, err := ParseSchedule(wakeup.Expression, zone)
	if err != nil {
		return nil, err
	}
	return &Timer{wakeup, schedule}, nil
}

// Next returns the first window that has not fired. The timer is due at its Wake, which may be past.
func (t *Timer) Next() Window { return t.window(t.schedule.Next(t.Last)) }

func (t *Timer) window(at float64) Window { return Window{at - t.Lead, at, at + t.Stay} }

// Fire fires the timer if it is due. However many times were missed, there is one firing, for the
// latest of them, and a late firing has its whole stay from now.
func (t *Timer) Fire(now float64) (Window, bool) {
	if t.Next().Wake > now {
		return Window{}, false
	}
	reach := now + t.Lead
	behind := sort.Search(int(reach-t.Last)+1, func(back int) bool { return t.schedule.Next(reach-float64(back)) <= reach })
	t.Last = t.schedule.Next(reach - float64(behind))
	t.HeldUntil = max(t.Last, now) + t.Stay
	return Window{now, t.Last, t.HeldUntil}, true
}

// Holds reports whether the VM must be awake at now, by a firing that is past or due.
func (t *Timer) Holds(now float64) bool { return now < t.HeldUntil || t.Next().Wake <= now }

// Windows yields, in order, the room to reserve from now: what is left of the last firing's stay,
// then each firing that wakes before until. They overlap if the stay is longer than the period.
func (t *Timer) Windows(now, until float64) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		ahead := *t
		ahead.Fire(now)
		if now < ahead.HeldUntil && !yield(Window{now, ahead.Last, ahead.HeldUntil}) {
			return
		}
		for w := ahead.Next(); w.Wake < until && yield(w); w = ahead.Next() {
			ahead.Last = w.At
		}
	}
}
