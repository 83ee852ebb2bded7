package autoscaler

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

// lookahead is how many tasks that cannot start a VM looks past for one that can.
const lookahead = 32

// A hold is the room that a task keeps on its VM against those planned after it.
type hold struct {
	from  float64
	need  jobs.Resources
	ready bool // it lacks only that room
}

// runOwn starts the tasks in v's queue that can start. One may pass those ahead of it if that
// delays none of them, so with true estimates nothing starts later than planned.
func (s *Scaler) runOwn(v *vm) {
	v.held = v.held[:0]
	backlog := false
	for i := 0; i < lookahead && (v.hasFreeCore() || !backlog); {
		e, ok := v.queue.at(i)
		if !ok {
			break
		}
		t, ready := e.task(), s.readyOn(v, e)
		if t.VM = v.id; !ready && !v.hasFreeCore() {
			i++
			continue
		}
		need := e.need(v)
		switch {
		case !ready:
		case v.state != working || !v.free.Covers(need):
			backlog = true
		case !v.leavesRoom(need, s.now+e.length(v), t.Start <= s.now+slack):
			backlog = true
			v.wakeBy(t.Start, s.now)
		case s.start(v, e):
			v.queue.remove(i)
			continue
		default:
			s.deny(e)
		}
		if e.node != e.job.graph.Final() {
			v.held = append(v.held, hold{t.Start, need, ready})
		}
		i++
	}
	s.backlog.put(v, backlog)
	s.hungry.put(v, v.hasFreeCore())
}

// leavesRoom reports whether a task that runs until end leaves room for those held. A task whose
// time has come need not wait for one that is not ready.
func (v *vm) leavesRoom(need jobs.Resources, end float64, itsTime bool) bool {
	free := v.free
	for _, h := range v.held {
		if h.from < end-slack && (h.ready || !itsTime) {
			free = free.Minus(h.need)
		}
	}
	return free.Covers(need)
}

// readyOn reports whether nothing but room keeps a task from starting on v. If only time does,
// v is woken then.
func (s *Scaler) readyOn(v *vm, e entry) bool {
	j := e.job
	if final := e.node == j.graph.Final(); final && j.unsettled() > 1 || !final && j.awaiting[e.node] > 0 {
		return false
	}
	if v.closes < never && s.now+e.length(v) > v.closes+slack {
		return false
	}
	spec := e.shape()
	if spec.Group != "" && j.groupIsFull(spec.Group, 0) {
		if !slices.Contains(j.turned, v) {
			j.turned = append(j.turned, v)
		}
		return false
	}
	at := s.atHand(v, e)
	if spec.Group != "" && j.goal.HasDeadline() && (j.estimator.Exact() || j.groupIsFull(spec.Group, 1)) {
		at = max(at, e.task().Start) // an early start could take the turn of a task that is due sooner
	}
	v.wakeBy(at, s.now)
	return at <= s.now+slack
}

func (j *job) groupIsFull(group string, more int) bool {
	limit := j.graph.Job().Limits[group]
	return limit > 0 && j.inGroup[group]+more >= limit
}

// atHand is when a task whose parents have ended has arrived, and its files have reached v.
func (s *Scaler) atHand(v *vm, e entry) float64 {
	j, pool := e.job, v.offer.PoolIndex
	at := j.submitted + e.shape().Arrival.Seconds()
	if s.Staged {
		return at
	}
	if bytes := j.graph.InputBytes(e.node); bytes > 0 {
		at = max(at, j.submitted+bytes/s.net.Bandwidth(plan.Home, pool))
	}
	if len(j.graph.Files()) == 0 {
		return at
	}
	for _, p := range j.graph.Parents(e.node) {
		if from := &j.tasks[p.Node]; from.VM != v.id && from.State == plan.Done {
			at = max(at, from.End+p.Bytes/s.net.Bandwidth(int(from.Pool), pool))
		}
	}
	return at
}
