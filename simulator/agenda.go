package simulator

import (
	"math"
	"math/bits"

	"github.com/spillway/spillway/autoscaler"
)

// An agenda holds what is going to happen, by time, precedence and the order of adding.
// It is a heap of its own, since container/heap took an eighth of a simulation.
type agenda struct {
	items []item
	added uint64
}

type item struct {
	at    uint64 // the bits of a time that is not negative, which sort as it does
	order uint64
	event autoscaler.Event
}

// add ignores an event whose time never comes.
func (a *agenda) add(at float64, event autoscaler.Event) {
	if !math.IsInf(at, 1) {
		a.added++
		a.items = append(a.items, item{})
		a.lift(item{math.Float64bits(max(at, 0)), precedence(event)<<60 + a.added, event}, len(a.items)-1)
	}
}

// precedence makes planning take no time: jobs that arrive together are planned together, and
// nothing else happens between a snapshot and its plan.
func precedence(event autoscaler.Event) uint64 {
	switch event.(type) {
	case autoscaler.Submit:
		return 0
	case autoscaler.Planned:
		return 1
	default:
		return 2
	}
}

func (a *agenda) next() float64 {
	if len(a.items) == 0 {
		return math.Inf(1)
	}
	return math.Float64frombits(a.items[0].at)
}

func (a *agenda) pop() (float64, autoscaler.Event) {
	first, last := a.items[0], len(a.items)-1
	hole := 0
	for child := 1; child < last; hole, child = child, 2*child+1 {
		if child+1 < last {
			child += a.items[child+1].before(&a.items[child])
		}
		a.items[hole] = a.items[child]
	}
	a.lift(a.items[last], hole)
	a.items = a.items[:last]
	return math.Float64frombits(first.at), first.event
}

// lift puts an item in a hole of the heap, or as far above it as it belongs.
func (a *agenda) lift(it item, hole int) {
	for ; hole > 0 && it.before(&a.items[(hole-1)/2]) == 1; hole = (hole - 1) / 2 {
		a.items[hole] = a.items[(hole-1)/2]
	}
	a.items[hole] = it
}

// before is 1 or 0. It takes no branch, since a processor could only guess which.
func (x *item) before(y *item) int {
	_, borrow := bits.Sub64(x.order, y.order, 0)
	_, borrow = bits.Sub64(x.at, y.at, borrow)
	return int(borrow)
}
