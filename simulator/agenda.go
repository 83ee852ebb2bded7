package simulator

import (
	"container/heap"
	"math"

	"github.com/spillway/spillway/autoscaler"
)

// An agenda holds what is going to happen, by time, precedence and the order of adding.
type agenda struct {
	items []item
	added int64
}

type item struct {
	at    float64
	order int64
	event autoscaler.Event
}

// add ignores an event whose time never comes.
func (a *agenda) add(at float64, event autoscaler.Event) {
	if !math.IsInf(at, 1) {
		a.added++
		a.items = append(a.items, item{at, precedence(event)<<60 + a.added, event})
		heap.Fix(a, len(a.items)-1)
	}
}

// precedence makes planning take no time: jobs that arrive together are planned together, and
// nothing else happens between a snapshot and its plan.
func precedence(event autoscaler.Event) int64 {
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
	return a.items[0].at
}

func (a *agenda) pop() (float64, autoscaler.Event) {
	first := a.items[0]
	heap.Pop(a)
	return first.at, first.event
}

func (a *agenda) Len() int { return len(a.items) }

func (a *agenda) Less(i, j int) bool {
	x, y := &a.items[i], &a.items[j]
	return x.at < y.at || x.at == y.at && x.order < y.order
}

func (a *agenda) Swap(i, j int) { a.items[i], a.items[j] = a.items[j], a.items[i] }

// Push and Pop carry no item, since passing one through an interface would allocate.
func (a *agenda) Push(any) {}

func (a *agenda) Pop() any {
	a.items = a.items[:len(a.items)-1]
	return nil
}
