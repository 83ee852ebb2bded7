package plan

import (
	"math"
	"slices"

	"github.com/spillway/spillway/jobs"
)

// A Calendar records how much of one machine is free over time.
//
// It stays small: past a bound it gives up its least useful gap, so no operation costs more
// with the number of bookings. It may therefore show less room than there is, never more.
type Calendar struct {
	steps []step // the last lasts for ever, and has everything free
}

// A step says what is free from a time until the next step's.
type step struct {
	at   float64
	free jobs.Resources
}

const spareSteps = 40

// Reset empties c, making all of capacity free from a time on.
func (c *Calendar) Reset(from float64, capacity jobs.Resources) {
	c.steps = append(c.steps[:0], step{from, capacity})
}

// CopyFrom makes c the same as other.
func (c *Calendar) CopyFrom(other *Calendar) { c.steps = append(c.steps[:0], other.steps...) }

// Close makes nothing free before a time.
func (c *Calendar) Close(before float64) {
	if before > c.steps[0].at {
		c.steps = slices.Delete(c.steps, 0, c.find(before))
		c.steps[0].at = before
	}
}

// find returns the step in force at a time, or the first. Most questions are about the end.
func (c *Calendar) find(at float64) int {
	i := len(c.steps) - 1
	for i > 0 && c.steps[i].at > at {
		i--
	}
	return i
}

// Earliest returns the first time, from ready on, at which need is free for length seconds.
// The machine must be large enough for need.
func (c *Calendar) Earliest(ready, length float64, need jobs.Resources) float64 {
	i := c.find(ready)
	start := max(ready, c.steps[i].at)
	for ; i+1 < len(c.steps); i++ {
		if next := c.steps[i+1].at; !c.steps[i].free.Covers(need) {
			start = next
		} else if start+length <= next {
			break
		}
	}
	return start
}

// Book takes need from start to end.
func (c *Calendar) Book(start, end float64, need jobs.Resources) {
	if end <= start {
		return
	}
	first, last := c.split(start), c.split(end)
	for i := first; i < last; i++ {
		c.steps[i].free = c.steps[i].free.Minus(need)
	}
	c.join(last)
	c.join(first)
	for len(c.steps) > spareSteps+int(c.steps[len(c.steps)-1].free.CPUs) {
		c.coarsen()
	}
}

// Shut leaves nothing free from start to end.
func (c *Calendar) Shut(start, end float64) {
	if start = max(start, c.steps[0].at); end <= start {
		return
	}
	first, last := c.split(start), c.split(end)
	c.steps[first].free = jobs.Resources{}
	c.steps = slices.Delete(c.steps, first+1, last)
	c.join(first + 1)
	c.join(first)
}

// split makes a step begin at a time, and returns it.
func (c *Calendar) split(at float64) int {
	i := c.find(at)
	if c.steps[i].at >= at {
		return i
	}
	c.steps = append(c.steps, step{})
	copy(c.steps[i+2:], c.steps[i+1:])
	c.steps[i+1] = step{at, c.steps[i].free}
	return i + 1
}

// join removes step i if it changes nothing. With no core free, nothing else matters.
func (c *Calendar) join(i int) {
	if i > 0 && (c.steps[i].free == c.steps[i-1].free || c.steps[i].free.CPUs <= 0 && c.steps[i-1].free.CPUs <= 0) {
		c.steps = append(c.steps[:i], c.steps[i+1:]...)
	}
}

// coarsen merges the two neighbouring steps that lose the least core time by it.
func (c *Calendar) coarsen() {
	best, least := 0, math.Inf(1)
	for i := 0; i+2 < len(c.steps); i++ {
		a, b := &c.steps[i], &c.steps[i+1]
		first, second := b.at-a.at, c.steps[i+2].at-b.at
		drop := float64(a.free.CPUs - b.free.CPUs)
		if loss := max(drop*first, -drop*second) + min(first, second)/2; loss < least {
			best, least = i, loss
		}
	}
	a, b := c.steps[best].free, c.steps[best+1].free
	c.steps[best].free = jobs.Resources{CPUs: min(a.CPUs, b.CPUs), GPUs: min(a.GPUs, b.GPUs), Memory: min(a.Memory, b.Memory)}
	c.steps = slices.Delete(c.steps, best+1, best+2)
}

// An Outline sums up where a calendar has room, so that a search can pass most of them by.
type Outline struct {
	Open float64 // from here on there is always room
	Idle float64 // from here on nothing is booked
	// Gap is the longest stretch of room before Open. All such lie between GapFrom and GapTo.
	Gap, GapFrom, GapTo float64
}

// Outline describes the room for tasks that need at least need.
func (c *Calendar) Outline(need jobs.Resources) Outline {
	o := Outline{Open: c.steps[0].at, Idle: c.steps[len(c.steps)-1].at, GapFrom: math.Inf(1), GapTo: math.Inf(-1)}
	for i := 0; i+1 < len(c.steps); i++ {
		if s := &c.steps[i]; !s.free.Covers(need) {
			if s.at > o.Open {
				if o.Gap == 0 {
					o.GapFrom = o.Open
				}
				if o.GapTo = s.at; s.at-o.Open > o.Gap {
					o.Gap = s.at - o.Open
				}
			}
			o.Open = c.steps[i+1].at
		}
	}
	return o
}
