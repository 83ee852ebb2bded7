package autoscaler

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/sla"
)

// snapshot copies what a policy needs, so that the loop can go on while it searches.
func (s *Scaler) snapshot() *plan.Snapshot {
	snap := &plan.Snapshot{Now: s.now, Cloud: s.net.Cloud, Offers: s.offers, Effort: s.Effort}
	for i := range s.markets {
		snap.Available = append(snap.Available, s.markets[i].available(s.now))
	}
	for _, j := range s.active {
		j.forecast = s.forecast(j)
	}
	for _, v := range s.fleet {
		if v.state != stopping {
			snap.VMs = append(snap.VMs, s.describe(v))
		}
	}
	for _, j := range s.active {
		j.cost = j.committed() - j.reserve
		snap.Jobs = append(snap.Jobs, plan.Job{
			ID: j.id, Graph: j.graph, Goal: j.goal, Submitted: j.submitted, Committed: j.committed(),
			Accepted: j.state == JobRunning, OnTime: j.onTime, BestEffort: j.bestEffort, TrustEstimates: j.trust,
			Tasks: slices.Clone(j.tasks), Shipped: slices.Clone(j.shipped), Forecast: j.forecast, Hints: j.hints,
		})
	}
	return snap
}

// describe also brings v's runs and funding in line with the forecasts, so that the plan starts
// from the money that is really committed.
func (s *Scaler) describe(v *vm) plan.VM {
	d := plan.VM{ID: v.id, Offer: v.offer.Index, Exists: v.exists(), Requested: v.requested, Ready: v.ready, Until: v.until}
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
		t.End = s.now + r.job.forecast[so.Class].Remaining(so.Base, so.Took)/v.offer.Speed()
		r.due, needed = t.End, max(needed, t.End)
		s.pay(r.job, v, t.End, 0)
	}
	s.shorten(v, needed)
	d.Funded = v.funded
	return d
}

// apply replaces every queue with a new plan's. What happened during the search stands: tasks
// that have started stay where they are, and a VM that has gone is requested anew.
func (s *Scaler) apply(p *plan.Plan) {
	s.planning = false
	for _, v := range s.fleet {
		v.queue = queue{}
	}
	leased, planned := make([]*vm, len(p.VMs)), map[*job]bool{}
	vmOf := func(lease int32) *vm {
		if leased[lease] == nil {
			leased[lease] = s.lease(p.VMs[lease])
		}
		return leased[lease]
	}
	var order []*job
	for i := range p.Jobs {
		schedule := &p.Jobs[i]
		if j := s.jobs[schedule.Job]; j.live() && s.adopt(j, schedule) {
			s.enqueue(j, schedule, vmOf)
			order, planned[j] = append(order, j), true
		}
	}
	s.active = append(order, slices.DeleteFunc(s.active, func(j *job) bool { return planned[j] })...)
	for _, l := range p.VMs {
		if v := s.vms[l.VM]; v != nil {
			v.until = l.End
		}
	}
	s.fleet = slices.DeleteFunc(s.fleet, func(v *vm) bool {
		unwanted := v.state == intended && len(v.queue.all()) == 0
		if unwanted {
			s.unlist(v)
			delete(s.vms, v.id)
		} else if len(order) > 1 {
			v.queue.sort()
		}
		return unwanted
	})
	s.touchAll()
	// VMs that are due start now, even if yet another plan is wanted.
	stale := s.stale
	s.stale = false
	s.serveTouched()
	for _, j := range slices.Clone(order) {
		if j.live() {
			s.giveUpIfStuck(j)
		}
	}
	s.stale = s.stale || stale
}

func (s *Scaler) lease(l plan.Lease) *vm {
	v := s.vms[l.VM]
	if v == nil || v.state == stopping {
		s.stale = s.stale || l.VM != plan.NoVM
		v = s.intend(&s.offers[l.Offer])
	}
	if v.until = l.End; v.state == intended {
		v.requested = l.Start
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
	j.cost, j.paying = j.cost+schedule.Cost, schedule.Cost > 0
	j.onTime, j.atRisk = schedule.Refusal == nil, schedule.AtRisk
	j.behind, j.ahead, j.starved, j.stranded = 0, 0, false, math.IsInf(j.finish, 1)
	if j.stranded {
		j.finish = s.now
	}
	switch {
	case j.state == JobPlanning:
		j.state = JobRunning
		s.emit(Accepted{Job: j.id, Unmet: schedule.Refusal})
		s.alarms.set(&j.alarm, sla.Reading{Now: s.now, Submitted: j.submitted, Deadline: j.goal.Deadline, Finish: j.finish, Growth: 1}.Next())
	case j.wantsPlan != "":
		s.emit(Replanned{j.id, j.wantsPlan})
	}
	j.wantsPlan = ""
	return true
}

func (s *Scaler) enqueue(j *job, schedule *plan.Schedule, vmOf func(lease int32) *vm) {
	for _, n := range schedule.Order {
		if t, slot := &j.tasks[n], schedule.Slots[n]; t.State == plan.Waiting {
			v := vmOf(slot.Lease)
			t.Start, t.End, t.VM = slot.Start, slot.End, v.id
			v.queue.entries = append(v.queue.entries, entry{j, n})
		}
	}
}
