package lease

import (
	"math"

	"github.com/spillway/spillway/jobs"
)

// A Host is a machine, with all that leases and holds together may use of it.
type Host struct {
	Name     string
	Capacity jobs.Resources
}

// A host records how much of a Host is booked over time. Unlike a plan.Calendar it is exact, so
// that a booking can be taken back.
type host struct {
	Host
	gone bool                   // it has left the list, and has no capacity
	used series[jobs.Resources] // each entry lasts until the next; the last is zero
}

func newHost(name string) *host {
	h := &host{Host: Host{Name: name}, gone: true}
	h.used.insertAfter(cursor{0, -1}, entry[jobs.Resources]{at: math.MinInt64})
	return h
}

func times(r jobs.Resources, n int) jobs.Resources {
	return jobs.Resources{CPUs: r.CPUs * int32(n), GPUs: r.GPUs * int32(n), Memory: r.Memory * int64(n)}
}

// Fits returns how many nodes of a size, which has at least one CPU, fit in room.
func Fits(room, size jobs.Resources) int {
	if !room.Covers(size) {
		return 0
	}
	n := int(room.CPUs / size.CPUs)
	if n > 1 && size.Memory > 0 {
		n = min(n, int(room.Memory/size.Memory))
	}
	if n > 1 && size.GPUs > 0 {
		n = min(n, int(room.GPUs/size.GPUs))
	}
	return n
}

// add books an amount, or gives it back if it is negative. The past is forgotten.
func (h *host) add(now, from, until tick, amount jobs.Resources) {
	u := &h.used
	if from = max(from, now); until <= from {
		return
	}
	if second := u.next(cursor{}); u.has(second) && u.get(second).at <= now {
		u.dropBefore(u.floor(now, 0))
		u.get(cursor{}).at = math.MinInt64
	}
	c := u.floor(from, 0)
	was := u.get(c).value
	switch {
	case u.get(c).at < from:
		c = u.insertAfter(c, entry[jobs.Resources]{at: from, value: was.Plus(amount)})
	case u.get(u.previous(c)).value == was.Plus(amount):
		before := u.previous(c)
		u.remove(c)
		c = before
	default:
		u.get(c).value = was.Plus(amount)
	}
	next := u.next(c)
	for ; u.has(next) && u.get(next).at < until; c, next = next, u.next(next) {
		e := u.get(next)
		was, e.value = e.value, e.value.Plus(amount)
	}
	if !u.has(next) || u.get(next).at > until {
		u.insertAfter(c, entry[jobs.Resources]{at: until, value: was})
	} else if u.get(next).value == u.get(c).value {
		u.remove(next)
	}
}

// free returns what is free throughout a stretch. It is negative where too much is booked.
func (h *host) free(from, until tick) jobs.Resources {
	u := &h.used
	c := u.floor(from, 0)
	peak := u.get(c).value
	for c = u.next(c); u.has(c) && u.get(c).at < until; c = u.next(c) {
		v := u.get(c).value
		peak = jobs.Resources{CPUs: max(peak.CPUs, v.CPUs), GPUs: max(peak.GPUs, v.GPUs), Memory: max(peak.Memory, v.Memory)}
	}
	return h.Capacity.Minus(peak)
}

// lasts returns until when need is free from a time on, looking no further than limit.
func (h *host) lasts(from, limit tick, need jobs.Resources) tick {
	u, most := &h.used, h.Capacity.Minus(need)
	for c := u.floor(from, 0); u.has(c) && u.get(c).at < limit; c = u.next(c) {
		if e := u.get(c); !most.Covers(e.value) {
			return max(e.at, from)
		}
	}
	return limit
}

// A window is a stretch of some length, to begin between two times.
type window struct{ from, latest, length tick }

// earliest returns the first time in w at which need is free, or forever. On a long calendar it
// looks only at so many steps from each end of w.
func (h *host) earliest(w window, need jobs.Resources, steps int) tick {
	u, most := &h.used, h.Capacity.Minus(need)
	start, left := w.from, steps
	for c := u.floor(start, 0); start <= w.latest; left-- {
		fits := most.Covers(u.get(c).value)
		c = u.next(c)
		switch {
		case fits && (!u.has(c) || u.get(c).at >= start+w.length):
			return start
		case fits:
		case !u.has(c):
			return forever
		case left > 0:
			start = u.get(c).at
		default:
			start = max(u.get(c).at, h.shortlyBefore(w.latest, steps))
			c, left = u.floor(start, 0), math.MaxInt
		}
	}
	return forever
}

// shortlyBefore returns the time so many steps before another.
func (h *host) shortlyBefore(at tick, steps int) tick {
	return h.used.get(h.used.back(h.used.floor(at, 0), steps)).at
}
