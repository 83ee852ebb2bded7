package autoscaler

import (
	"container/heap"
	"math"
)

var never = math.Inf(1)

// An alarm wakes a VM or a job.
type alarm struct {
	at    float64
	place int // in the heap, counted from 1; 0 if it is not set
	vm    *vm
	job   *job
}

// alarms is a heap, soonest first.
type alarms []*alarm

// NextWake is when the Scaler next needs a Tick, or +Inf.
func (s *Scaler) NextWake() float64 {
	if len(s.alarms) == 0 {
		return s.stewardWake()
	}
	return min(s.alarms[0].at, s.stewardWake())
}

func (s *Scaler) ringAlarms() {
	for len(s.alarms) > 0 && s.alarms[0].at <= s.now {
		a := s.alarms[0]
		if s.alarms.set(a, never); a.vm != nil {
			s.touch(a.vm)
		} else {
			s.monitor(a.job)
		}
	}
}

func (h *alarms) set(a *alarm, at float64) {
	switch off := math.IsInf(at, 1); {
	case off && a.place > 0:
		heap.Remove(h, a.place-1)
	case !off && a.place == 0:
		a.at = at
		heap.Push(h, a)
	case !off && a.at != at:
		a.at = at
		heap.Fix(h, a.place-1)
	}
}

func (h *alarms) Len() int { return len(*h) }

func (h *alarms) Less(i, j int) bool { return (*h)[i].at < (*h)[j].at }

func (h *alarms) Swap(i, j int) {
	a := *h
	a[i], a[j] = a[j], a[i]
	a[i].place, a[j].place = i+1, j+1
}

func (h *alarms) Push(x any) {
	if a, ok := x.(*alarm); ok {
		*h = append(*h, a)
		a.place = len(*h)
	}
}

func (h *alarms) Pop() any {
	a := (*h)[len(*h)-1]
	*h, a.place = (*h)[:len(*h)-1], 0
	return a
}
