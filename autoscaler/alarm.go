package autoscaler

import "math"

var never = math.Inf(1)

// An alarm wakes a VM or a job.
type alarm struct {
	at    float64
	place int // in the heap, counted from 1; 0 if it is not set
	vm    *vm
	job   *job
}

// alarms is a heap, soonest first. Each task on a paid VM moves one, for which container/heap is too slow.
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
		last := (*h)[len(*h)-1]
		if *h = (*h)[:len(*h)-1]; last != a {
			h.settle(last, a.place)
		}
		a.place = 0
	case !off && a.place == 0:
		a.at, *h = at, append(*h, a)
		h.settle(a, len(*h))
	case !off && a.at != at:
		a.at = at
		h.settle(a, a.place)
	}
}

// settle puts an alarm in a hole of the heap, or as far below or above it as it belongs.
func (h *alarms) settle(a *alarm, hole int) {
	heap := *h
	fill := func(from int) { heap[hole-1], heap[from-1].place, hole = heap[from-1], hole, from }
	for child := 2 * hole; child <= len(heap); child = 2 * hole {
		if child < len(heap) && heap[child].at < heap[child-1].at {
			child++
		}
		if heap[child-1].at >= a.at {
			break
		}
		fill(child)
	}
	for hole > 1 && a.at < heap[hole/2-1].at {
		fill(hole / 2)
	}
	heap[hole-1], a.place = a, hole
}
