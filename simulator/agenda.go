package simulator

import (
	"container/heap"
	"math"

	"github.com/spillway/spillway/autoscaler"
)

// An agenda holds what is going to happen, by time and then in the order of adding.
type agenda struct {
	items []item
	added int
}

type item struct {
	at    float64
	order int
	event autoscaler.Event
}

// add ignores an event whose time never comes.
func (a *agenda) add(at float64, event autoscaler.Event) {
	if !math.IsInf(at, 1) {
		a.added++
		a.items = append(a.items, item{at, a.added, event})
		heap.Fix(a, len(a.items)-1)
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
