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
	work *int                   // the scheduler's

	// For the search under way: how many nodes fit, and when more next might.
	room   int
	chance tick
}

// seekWork is what it costs to find a step, where passing one costs 1.
const seekWork = 24

// seek returns the step in force at a time.
func (h *host) seek(at tick) cursor {
	if first := h.used.pages[0]; len(first) > 1 && at < first[1].at {
		*h.work += seekWork / 3
		return cursor{} // most questions are about the present
	}
	*h.work += seekWork
	return h.used.floor(at, 0)
}

func newHost(name string, work *int) *host {
	h := &host{Host: Host{Name: name}, gone: true, work: work}
	h.used.insertAfter(cursor{0, -1}, entry[jobs.Resources]{at: -2 * forever})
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
		u.get(cursor{}).at = -2 * forever
	}
	c := h.seek(from)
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
	passed := seekWork // for the edits at both ends
	for at, e := range u.from(u.next(c)) {
		if e.at >= until {
			break
		}
		c, was, e.value = at, e.value, e.value.Plus(amount)
		passed++
	}
	*h.work += passed
	next := u.next(c)
	if !u.has(next) || u.get(next).at > until {
		u.insertAfter(c, entry[jobs.Resources]{at: until, value: was})
	} else if u.get(next).value == u.get(c).value {
		u.remove(next)
	}
}

// free returns what is free throughout a stretch. It is negative where too much is booked.
func (h *host) free(from, until tick) jobs.Resources {
	var peak jobs.Resources
	for _, e := range h.used.from(h.seek(from)) {
		if e.at >= until && e.at > from {
			break
		}
		v := e.value
		peak = jobs.Resources{CPUs: max(peak.CPUs, v.CPUs), GPUs: max(peak.GPUs, v.GPUs), Memory: max(peak.Memory, v.Memory)}
		*h.work++
	}
	return h.Capacity.Minus(peak)
}

// idle returns how many CPU ticks are free in a stretch.
func (h *host) idle(from, until tick) (sum float64) {
	var free int32
	for _, e := range h.used.from(h.seek(from)) {
		if e.at >= until {
			break
		}
		at := max(e.at, from)
		sum += float64(free) * float64(at-from)
		from, free = at, max(h.Capacity.CPUs-e.value.CPUs, 0)
		*h.work++
	}
	return sum + float64(free)*float64(until-from)
}

// lasts returns until when need is free from a time on, looking no further than limit.
func (h *host) lasts(from, limit tick, need jobs.Resources) tick {
	most, passed := h.Capacity.Minus(need), 0
	for _, e := range h.used.from(h.seek(from)) {
		if passed++; e.at >= limit {
			break
		}
		if !most.Covers(e.value) {
			limit = max(e.at, from)
			break
		}
	}
	*h.work += passed
	return limit
}

// A window is a stretch of some length, to begin between two times.
type window struct{ from, latest, length tick }

// earliest returns the first time in w at which need is free, or forever. On a long calendar it
// looks only at so many steps from each end of w.
func (h *host) earliest(w window, need jobs.Resources, steps int) tick {
	at, certain := h.scan(w, need, steps)
	if !certain {
		w.from = max(at, h.shortlyBefore(w.latest, steps))
		at, _ = h.scan(w, need, math.MaxInt)
	}
	return at
}

// scan is earliest from the front alone. If it runs out of steps, it returns how far it came.
func (h *host) scan(w window, need jobs.Resources, steps int) (start tick, certain bool) {
	most, passed, fits := h.Capacity.Minus(need), 0, false
	for _, e := range h.used.from(h.seek(w.from)) {
		if !fits {
			if start = max(e.at, w.from); start > w.latest || passed > steps {
				break
			}
		} else if e.at >= start+w.length {
			break
		}
		fits = most.Covers(e.value)
		passed++
	}
	*h.work += passed
	if fits {
		return start, true
	}
	if start > w.latest || passed <= steps {
		return forever, true
	}
	return start, false
}

// shortlyBefore returns the time so many steps before another.
func (h *host) shortlyBefore(at tick, steps int) tick {
	return h.used.get(h.used.back(h.used.floor(at, 0), steps)).at
}
