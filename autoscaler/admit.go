package autoscaler

import (
	"maps"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/workflow"
)

func (s *Scaler) submit(e Submit) {
	if s.jobs[e.Job] != nil {
		return
	}
	switch j := s.enter(e); {
	case j.unsettled() == 0:
		s.accept(j, nil)
		s.endIfSettled(j)
	case s.goesLast(j):
		s.latecomers = append(s.latecomers, j)
	default:
		s.stale = true
	}
}

// enter adds a job, with what it has done before, to those that wait for a plan.
func (s *Scaler) enter(e Submit) *job {
	g := e.Graph
	j := &job{
		id: e.Job, graph: g, goal: e.Goal, rights: plan.Rights{Owner: e.Owner, Barred: e.Barred},
		submitted: s.now - max(0, e.Age), bestEffort: e.BestEffort, state: JobPlanning,
		tasks: make([]plan.Task, g.Nodes()), awaiting: make([]int32, g.Nodes()), shipped: make([]bool, len(g.Files())),
		tries: map[workflow.Node]Tries{}, inGroup: map[string]int{}, account: account{carried: e.Spent - e.Egress, egress: e.Egress},
	}
	maps.Copy(j.tries, e.Tries)
	s.joinPurse(j, e.Purse)
	j.startWatch(s.now, e)
	s.startDemands(j)
	for n := range j.tasks {
		j.tasks[n] = plan.Task{VM: plan.NoVM, Pool: plan.Home}
		j.awaiting[n] = int32(len(g.Parents(workflow.Node(n))))
	}
	j.count[plan.Waiting] = g.Tasks()
	for _, n := range e.Done {
		if j.tasks[n].State == plan.Waiting {
			s.complete(j, n)
		}
	}
	for _, n := range e.Failed {
		if j.tasks[n].State == plan.Waiting {
			j.move(n, plan.Failed)
			s.skipBelow(j, n)
		}
	}
	if e.AbortedBy != nil {
		s.abortJob(j, *e.AbortedBy, g.Spec(*e.AbortedBy).AbortOn.Success)
	}
	s.jobs[j.id], s.active = j, append(s.active, j)
	s.countPatient(j, 1)
	return j
}

func (s *Scaler) accept(j *job, unmet *plan.Refusal) {
	j.state = JobRunning
	s.emit(Accepted{Job: j.id, Unmet: unmet})
	s.alarms.set(&j.alarm, s.reading(j).Next())
}

func (s *Scaler) amend(e Amend) {
	if j := s.jobs[e.Job]; j.live() {
		s.countPatient(j, -1)
		j.goal, j.hasPlan, j.promised, j.starvedPlans = e.Goal, false, false, 0
		s.countPatient(j, 1)
		j.short = ""
		s.replan(j, "its terms have changed")
	}
}

func (s *Scaler) restore(e Restore) {
	for _, submit := range e.Jobs {
		j := s.enter(submit)
		j.forecast, s.stale = s.forecast(j), true
		s.accept(j, nil)
	}
	for _, survivor := range e.VMs {
		s.takeBack(survivor)
	}
	for _, submit := range e.Jobs {
		s.endIfSettled(s.jobs[submit.Job])
	}
}

func (s *Scaler) takeBack(survivor Survivor) {
	v := s.addVM(survivor.VM, &s.offers[survivor.Offer], survivor.Owner)
	v.state, v.requested, v.ready, v.idleSince, v.why = working, survivor.Requested, s.now, s.now, "it outlived a restart"
	s.census.Add(v.offer)
	payer := s.jobs[survivor.Payer]
	for _, r := range survivor.Running {
		e := entry{s.jobs[r.Job], r.Task}
		if !e.waiting() || r.Number <= e.job.tries[r.Task].All {
			s.emit(KillTask{r.Attempt, v.id})
			continue
		}
		past, end := e.job.tries[r.Task], max(s.now, r.Start+e.length(v))
		past.All = r.Number - 1
		e.job.tries[r.Task] = past
		v.occupy(run{Attempt: r.Attempt, job: e.job, due: end}, r.Start, end)
		if payer == nil {
			payer = e.job
		}
	}
	if s.touch(v); !v.offer.Pool.Paid {
		return
	}
	if payer == nil {
		v.state = stopping
		s.emit(StopVM{v.id, max(survivor.Charged, v.costAt(s.now)), "its job has ended"})
		return
	}
	s.reopenBill(v, payer, survivor)
}

// reopenBill moves what a job was charged for a survivor from its past to its present, and then
// settles the time for which there was no controller.
func (s *Scaler) reopenBill(v *vm, payer *job, survivor Survivor) {
	own := 0.0
	if payer.id == survivor.Payer {
		own = min(survivor.Charged, payer.carried)
	}
	v.shares, v.funded, v.delay = []share{{job: payer}}, v.requested, payer.delayOn(v)
	v.charged = min(survivor.Charged-own, v.costAt(s.now))
	payer.carried -= own
	v.charge(own)
	s.pay(payer, v, s.now, 0)
}

func (s *Scaler) forget(j *job) {
	if j != nil && !j.live() {
		s.leaving = append(s.leaving, j)
		s.forgetPaidUp()
	}
}

func (s *Scaler) forgetPaidUp() {
	s.leaving = slices.DeleteFunc(s.leaving, func(j *job) bool {
		pays := func(v *vm) bool { return slices.ContainsFunc(v.shares, func(part share) bool { return part.job == j }) }
		if slices.ContainsFunc(s.fleet, pays) {
			return false
		}
		j.purse.leave(j)
		delete(s.jobs, j.id)
		return true
	})
}
