package autoscaler

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// mostVanished is how many VMs may vanish under one task before it is taken for the cause.
const mostVanished = 10

// A run is an attempt that is under way.
type run struct {
	Attempt
	job *job
	due float64 // its end in the plan
	// bound, for an external task, is when its timeout ends.
	bound float64
	// The egress of what it reads is spent. That of its results is owed only if it succeeds.
	fetch, homecoming float64
	// A staged run has what is left of its deposit instead, and what its real bytes have cost.
	deposit, moved float64
	// crowding, where cores are shared, is the most that were asked of its VM meanwhile, over those it has.
	crowding float64
}

// start runs a task on v, if the budget covers it to its expected end.
func (s *Scaler) start(v *vm, e entry) bool {
	j, n := e.job, e.node
	pool, t := v.offer.PoolIndex, &j.tasks[n]
	end := s.now + e.length(v)
	linger, homecoming := s.net.Homecoming(j.graph, n, pool)
	fetch := s.fetchCost(e, pool)
	s.payAsPlanned(j, v, end+linger)
	if !s.pay(j, v, max(end+linger, e.bound(s.now)), fetch+homecoming) {
		return false
	}
	for _, i := range j.graph.Reads(n) {
		j.shipped[i] = j.shipped[i] || int(j.tasks[j.graph.Files()[i].Writer].Pool) != pool
	}
	past := j.tries[n]
	r := run{Attempt: Attempt{j.id, n, past.All + 1}, job: j, due: end, bound: e.bound(s.now)}
	if s.Staged {
		r.deposit = fetch + homecoming
	} else {
		r.fetch, r.homecoming = fetch, homecoming
	}
	if t.VM == v.id {
		r.due = t.End
		j.compare(s.now, t.Start)
	}
	v.occupy(r, s.now, end)
	s.touchSenders(e)
	s.emit(RunTask{r.Attempt, v.id, int(past.Failed), j.count[plan.Failed], j.abort != nil})
	return true
}

func (v *vm) occupy(r run, start, end float64) {
	j, t, spec := r.job, &r.job.tasks[r.Task], r.job.graph.Shape(r.Task)
	j.move(r.Task, plan.Running)
	j.lastStart = start
	t.Start, t.End, t.VM, t.Pool = start, end, v.id, int16(v.offer.PoolIndex)
	v.running, v.free = append(v.running, r), v.free.Minus(entry{j, r.Task}.need(v))
	if v.offer.Pool.SharesCores {
		v.noteCrowding()
	}
	if spec.Group != "" {
		j.inGroup[spec.Group]++
	}
}

// fetchCost is the egress that running a task in a pool adds to its job's bill.
func (s *Scaler) fetchCost(e entry, pool int) (cost float64) {
	for _, i := range e.job.graph.Reads(e.node) {
		if f := e.job.graph.Files()[i]; !e.job.shipped[i] {
			cost += s.net.Egress(f, int(e.job.tasks[f.Writer].Pool), pool)
		}
	}
	return cost
}

func (s *Scaler) taskEnded(e TaskEnded) {
	v, i := s.find(e.Attempt)
	if v == nil {
		return
	}
	j := v.running[i].job
	spec := j.graph.Spec(e.Task)
	if e.Usage.Elapsed > 0 {
		s.learnUsage(&v.running[i], e.Usage)
	}
	abort := j.graph.Shape(e.Task).AbortOn
	aborts := abort != nil && abort.Code == e.ExitCode
	switch {
	case e.Lost:
		s.loseRun(v, i, Vanished)
		return
	case !e.Failed:
		s.succeed(v, i, e.Took)
	case aborts || int(j.tries[e.Task].Failed) >= spec.Retries || slices.Contains(spec.NoRetryOn, e.ExitCode):
		s.fail(v, i, trace.Failed)
	default:
		s.endAttempt(v, i, trace.Failed, true)
		s.requeue(j, e.Task, Tries{Failed: 1})
		v.queue.pushFront(entry{j, e.Task})
	}
	if aborts {
		s.abortJob(j, e.Task, abort.Success)
	}
	s.endIfSettled(j)
}

func (s *Scaler) succeed(v *vm, i int, took float64) {
	r := v.running[i]
	j, sample := r.job, s.sample(v, r)
	if took > 0 {
		sample.Took = took * v.speed()
	}
	j.estimator.Observe(sample)
	j.compare(s.now, r.due)
	if v.offer.Pool.Paid {
		j.starvedPlans = 0
	}
	s.endAttempt(v, i, trace.Done, false)
	s.noteSending(v, entry{j, r.Task})
	s.complete(j, r.Task)
}

func (s *Scaler) fail(v *vm, i int, outcome trace.Outcome) {
	r := v.running[i]
	s.endAttempt(v, i, outcome, false)
	r.job.move(r.Task, plan.Failed)
	s.skipBelow(r.job, r.Task)
}

// sample is how long a run has taken, had it been on a 1000 MIPS core.
func (s *Scaler) sample(v *vm, r run) sla.Sample {
	class, base := plan.ClassOf(r.job.graph, r.Task)
	return sla.Sample{Class: class, Base: base, Took: (s.now - r.job.tasks[r.Task].Start) * v.speed()}
}

// endAttempt frees what v's i-th run holds. The caller decides what becomes of the task.
func (s *Scaler) endAttempt(v *vm, i int, outcome trace.Outcome, again bool) {
	r := v.running[i]
	j, spec := r.job, r.job.graph.Shape(r.Task)
	v.running, v.free, v.idleSince = slices.Delete(v.running, i, i+1), v.free.Plus(entry{j, r.Task}.need(v)), s.now
	s.touch(v)
	if spec.Group != "" {
		j.inGroup[spec.Group]--
		for _, other := range j.turned {
			s.touch(other)
		}
		j.turned = j.turned[:0]
	}
	j.deposit -= r.deposit
	if outcome != trace.Done && r.homecoming > 0 {
		j.egress, r.homecoming = j.egress-r.homecoming, 0
		s.report(j, nil)
	}
	t := &j.tasks[r.Task]
	if t.End = s.now; !v.offer.Pool.Paid {
		j.served += (t.End - t.Start) * float64(spec.CPUs)
	}
	s.emit(AttemptEnded{r.Attempt, v.id, t.Start, s.now, outcome, again, r.fetch + r.homecoming + r.moved})
}

// requeue makes a task wait again, as if planned for now.
func (s *Scaler) requeue(j *job, n workflow.Node, add Tries) {
	past := j.tries[n]
	j.tries[n] = Tries{past.All + 1, past.Failed + add.Failed, past.vanished + add.vanished}
	t := &j.tasks[n]
	j.behind = max(j.behind, s.now-t.Start)
	j.move(n, plan.Waiting)
	t.Start, t.End = s.now, s.now+t.End-t.Start
	// A plan in the making takes the task to be running, and so has no place for it.
	s.stale = s.stale || s.planning
}

// interrupt ends every run on a VM that is going. That is not the tasks' failure.
func (s *Scaler) interrupt(v *vm, cause Loss) {
	if cause == Vanished {
		v.owed = v.bound() // it may only be out of reach
	}
	for len(v.running) > 0 {
		s.loseRun(v, len(v.running)-1, cause)
	}
}

func (s *Scaler) loseRun(v *vm, i int, cause Loss) {
	r, add := v.running[i], Tries{}
	if cause == Vanished {
		add.vanished = 1
	}
	if r.job.tries[r.Task].vanished+add.vanished >= mostVanished {
		s.fail(v, i, trace.Lost)
		s.endIfSettled(r.job)
		return
	}
	s.endAttempt(v, i, trace.Lost, true)
	s.requeue(r.job, r.Task, add)
	s.replan(r.job, "a VM was lost: "+string(cause))
}
