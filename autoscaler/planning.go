package autoscaler

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
)

func (s *Scaler) askForPlan() {
	switch {
	case s.stale:
		s.emit(MakePlan{s.snapshot()})
	case len(s.latecomers) > 0:
		s.emit(MakePlan{s.annex()})
	default:
		return
	}
	if s.annexing = !s.stale; s.stale {
		s.putOff = 0
	}
	s.stale, s.planning, s.latecomers = false, true, nil
}

// planned throws away an annex that has no room for some job, and asks for a whole plan instead.
func (s *Scaler) planned(p *plan.Plan) {
	s.planning = false
	if s.annexing && slices.ContainsFunc(p.Jobs, func(j plan.Schedule) bool { return j.Refusal != nil }) {
		s.stale = true
		return
	}
	s.apply(p)
}

// snapshot copies what a policy needs, so that the loop can go on while it searches.
func (s *Scaler) snapshot() *plan.Snapshot {
	snap := &plan.Snapshot{Now: s.now, Cloud: s.net.Cloud, Offers: s.offers, Available: s.availability(), Effort: s.Effort}
	s.relabel()
	for _, j := range s.active {
		j.forecast = s.forecast(j)
	}
	if s.steward != nil && s.steward.Ready() {
		snap.Floor = s.floor()
		s.shape, s.upset = snap.Floor.Shape, false
	}
	for _, v := range s.fleet {
		if v.state != stopping {
			snap.VMs = append(snap.VMs, s.portray(v))
		}
	}
	for _, j := range s.active {
		snap.Jobs = append(snap.Jobs, j.present())
	}
	return snap
}

// present also starts j's expected cost afresh, from what is committed.
func (j *job) present() plan.Job {
	j.cost, j.needs = j.committed()-j.reserve, j.committed()
	j.work, _ = j.outlook(j.forecast)
	return plan.Job{
		ID: j.id, Graph: j.graph, Goal: j.ownGoal(), Submitted: j.submitted, Committed: j.committed(),
		Accepted: j.state == JobRunning, OnTime: j.unmet == nil, Promised: j.promised, Starved: j.starvedPlans,
		Rights: j.rights, Work: j.work, Served: j.served,
		HasPlan: j.hasPlan, BestEffort: j.bestEffort, TrustEstimates: j.estimator.Exact(),
		Tasks: slices.Clone(j.tasks), Shipped: slices.Clone(j.shipped), Forecast: j.forecast, Demands: slices.Clone(j.demands), Hints: j.hints,
	}
}

// portray also brings v's runs and funding in line with the forecasts, so that the plan starts
// from the money that is really committed.
func (s *Scaler) portray(v *vm) plan.VM {
	d := plan.VM{ID: v.id, Offer: v.offer.Index, Owner: v.owner, Exists: v.exists(), Requested: v.requested, Ready: v.ready, Until: v.until}
	if v.posted {
		d.Berth = v.berth
	}
	if !d.Exists {
		return d
	}
	if v.state == booting {
		d.Ready = max(v.ready, 2*s.now-v.ready)
	}
	needed := s.now
	for i := range v.running {
		r := &v.running[i]
		so, t := s.sample(v, *r), &r.job.tasks[r.Task]
		t.End = s.now + r.job.forecast[so.Class].Remaining(so.Base, so.Took)/v.speed()
		r.due, needed = t.End, max(needed, t.End)
		s.pay(r.job, v, t.End, 0)
	}
	s.shorten(v, needed)
	d.Funded = v.funded
	return d
}

// apply replaces every queue with a new plan's, or adds an annex to them. What happened during the
// search stands: tasks that have started stay where they are, and a VM that has gone is requested anew.
func (s *Scaler) apply(p *plan.Plan) {
	s.owed = s.steward != nil
	if !s.annexing {
		for _, v := range s.fleet {
			v.queue.empty()
		}
	}
	leased := make([]*vm, len(p.VMs))
	vmOf := func(lease int32) *vm {
		if leased[lease] == nil {
			leased[lease] = s.lease(p.VMs[lease])
			leased[lease].queue.expect(p.VMs[lease].Tasks)
		}
		return leased[lease]
	}
	order := make(map[*job]int, len(p.Jobs))
	for i := range p.Jobs {
		schedule := &p.Jobs[i]
		if j := s.jobs[schedule.Job]; j.live() && s.adopt(j, schedule) {
			s.enqueue(j, schedule, vmOf)
			order[j] = i - len(p.Jobs) // below zero, so ahead of those submitted since
		}
	}
	for _, l := range p.VMs {
		if v := s.vms[l.VM]; v != nil {
			v.until, v.yields = l.End, l.Yields
		}
	}
	if !s.annexing {
		s.putInOrder(order)
	}
	s.forgetUnwanted()
	s.touchAll()
	// VMs that are due start now, even if yet another plan is wanted.
	stale := s.stale
	s.stale = false
	s.serveTouched()
	s.stale = s.stale || stale
}

func (s *Scaler) putInOrder(order map[*job]int) {
	slices.SortStableFunc(s.active, func(a, b *job) int { return cmp.Compare(order[a], order[b]) })
	if len(order) > 1 {
		for _, v := range s.fleet {
			v.queue.sort()
		}
	}
}

// forgetUnwanted drops the VMs that were never requested and now have no tasks.
func (s *Scaler) forgetUnwanted() {
	s.fleet = slices.DeleteFunc(s.fleet, func(v *vm) bool {
		unwanted := v.state == intended && len(v.queue.all()) == 0
		if unwanted {
			s.unlist(v)
			delete(s.vms, v.id)
		}
		return unwanted
	})
}

func (s *Scaler) lease(l plan.Lease) *vm {
	v := s.vms[l.VM]
	if v == nil || v.state == stopping {
		s.stale = s.stale || l.VM != plan.NoVM
		v = s.intend(&s.offers[l.Offer], l.Owner)
	}
	if v.until, v.yields = l.End, l.Yields; v.state == intended {
		v.requested, v.owner, v.berth = l.Start, l.Owner, l.Berth
	}
	return v
}

// adopt takes on a job's schedule, or refuses a newcomer whose terms cannot be met.
func (s *Scaler) adopt(j *job, schedule *plan.Schedule) bool {
	if j.state == JobPlanning && schedule.Refusal != nil && !j.bestEffort {
		s.retire(j, JobRefused, schedule.Refusal.Error())
		s.emit(Refused{j.id, schedule.Refusal})
		return false
	}
	j.hints, j.pinned, j.finish = schedule.Hints, schedule.Pinned || j.unwatched, schedule.Finish
	j.cost, j.needs, j.paying = j.cost+schedule.Cost, j.needs+schedule.Commitment, schedule.Cost > 0
	j.hasPlan, j.planned, j.alone = true, s.now, schedule.Alone
	j.unmet, j.atRisk, j.promised = schedule.Refusal, schedule.AtRisk, j.promised || schedule.Refusal == nil
	j.behind, j.ahead, j.starved, j.unplaced = 0, 0, false, schedule.Unplaced
	if j.unplaced > 0 {
		j.finish = s.now
	}
	switch {
	case j.state == JobPlanning:
		s.accept(j, schedule.Refusal)
	case j.wantsPlan != "":
		s.emit(Replanned{j.id, j.wantsPlan})
	}
	j.wantsPlan = ""
	switch {
	case j.short != "":
		s.endIfSettled(j)
	case !j.stranded():
	case schedule.Broke:
		s.end(j, JobOverBudget, "the budget cannot pay for the tasks that are left")
	default:
		s.end(j, JobFailed, "no VM that can run the tasks that are left would start")
	}
	return j.live()
}

func (s *Scaler) enqueue(j *job, schedule *plan.Schedule, vmOf func(lease int32) *vm) {
	for _, n := range schedule.Order {
		if t, slot := &j.tasks[n], schedule.Slots[n]; t.State == plan.Waiting {
			v := vmOf(slot.Lease)
			t.Start, t.End, t.VM = slot.Start, slot.End, v.id
			v.queue.push(entry{j, n})
		}
	}
}
