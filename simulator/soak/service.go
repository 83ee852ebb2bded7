package soak

import (
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/autoscaler/steward"
)

// The promises hold however short the search for a plan is.
const effort = 0.02

// A service is one life of the shell. Like the real one it decides nothing.
type service struct {
	*world
	began    float64 // zero on the Scaler's clock
	scaler   *autoscaler.Scaler
	steward  *steward.Steward
	restored bool
	workers  []*worker
	deposits map[plan.VMID]float64 // charged for VMs that are about to be requested
	mayMove  bool                  // the answer to the last Egress

	answer  steward.Answer
	errands map[string]*runner
	loans   map[string]*steward.Tend
}

// post has something happen later, unless this service has crashed by then.
func (s *service) post(seconds float64, do func()) {
	s.after(seconds, func() {
		if s.service == s {
			do()
		}
	})
}

// alarm rings a moment late, as a timer does.
func (s *service) alarm() float64 { return max(s.now, s.began+s.scaler.NextWake()) + 1e-6 }

func (s *service) tick() { s.step(autoscaler.Tick{}) }

func (s *service) step(e autoscaler.Event) {
	s.scaler.Epoch = s.began + s.skew
	s.logEvent(e)
	actions := s.scaler.Step(s.now-s.began, e)
	for _, a := range actions {
		s.logAction(a)
		s.audit.decided(a)
	}
	for _, a := range actions {
		s.mayCrash()
		s.perform(a)
	}
}

// deliver tells of something, and may do so again much later.
func (s *service) deliver(e autoscaler.Event) {
	if s.duplicates() {
		s.post(s.rng.between(0, 10*minute), func() { s.step(e) })
	}
	s.step(e)
}

func (s *service) perform(action autoscaler.Action) {
	switch a := action.(type) {
	case autoscaler.MakePlan:
		s.plan(a.Snapshot)
	case autoscaler.StartVM:
		s.startVM(a)
	case autoscaler.StopVM:
		s.worker(a.VM).release()
	case autoscaler.RunTask:
		s.worker(a.VM).send(func(m *machine) { m.run(a.Attempt) })
	case autoscaler.KillTask:
		s.worker(a.VM).drop(a.Attempt)
	case autoscaler.AttemptEnded:
		ending := autoscaler.Ending{Task: a.Task, Number: a.Number, Outcome: a.Outcome, Again: a.Again}
		s.audit.recorded(a.Job, ending)
		s.disk.jobs[a.Job].endings = append(s.disk.jobs[a.Job].endings, ending)
		s.mayCrash()
		s.worker(a.VM).drop(a.Attempt)
	case autoscaler.Charged:
		s.charge(a)
	case autoscaler.EgressDecided:
		s.mayMove = a.Refused == nil
	case autoscaler.Accepted:
		s.disk.jobs[a.Job].accepted = true
	case autoscaler.Refused:
		s.end(a.Job)
	case autoscaler.JobEnded:
		s.end(a.Job)
	case autoscaler.FromSteward:
		s.obey(a.Action)
	default:
	}
}

func (s *service) plan(snapshot *plan.Snapshot) {
	seconds := 0.01
	if s.rng.chance(s.faults.latePlan) {
		seconds = s.rng.between(0, oneOf(s.rng, 2, minute))
		s.tally["late plan"]++
	}
	s.post(seconds, func() { s.step(autoscaler.Planned{Plan: policy.Plan(snapshot)}) })
}

func (s *service) charge(a autoscaler.Charged) {
	s.disk.jobs[a.Job].spent = a.Total
	if v := s.worker(a.VM); v != nil {
		v.payer, v.charged = a.Job, a.OfVM
	} else if a.VM != plan.NoVM {
		s.deposits[a.VM] = a.OfVM
	}
}

func (s *service) end(id plan.JobID) {
	status := s.scaler.Job(id)
	s.post(0, func() {
		s.audit.jobEnded(s.jobs[id], status)
		s.disk.jobs[id].end = status.State
		s.step(autoscaler.Forget{Job: id})
	})
}

func (s *service) submission(j *job) autoscaler.Submit {
	stored := s.disk.jobs[j.id]
	var past autoscaler.Past
	for _, ending := range stored.endings {
		past.Add(j.Graph, ending)
	}
	age := s.wall() - stored.submitted
	return autoscaler.Submit{
		Job: j.id, Graph: j.Graph, Owner: j.Owner, Goal: j.Graph.Job().Terms.Goal(time.Time{}, s.now-s.began-age), Age: age, BestEffort: j.bestEffort,
		Done: past.Done, Failed: past.Failed, Tries: past.Tries, Spent: stored.spent,
	}
}

// restart begins a service from the disk alone.
func (w *world) restart() {
	w.log("START")
	s := &service{
		world: w, began: w.now, scaler: autoscaler.New(w.cloud),
		deposits: map[plan.VMID]float64{}, errands: map[string]*runner{}, loans: map[string]*steward.Tend{},
	}
	s.scaler.Effort, s.scaler.Staged, w.service = effort, true, s
	s.resumeSteward()
	for _, r := range w.disk.rentals {
		v := &worker{service: s, rental: r, id: plan.NoVM, offer: &w.cloud.Offers()[r.offer], joined: true}
		if s.workers = append(s.workers, v); !r.enrolled {
			v.release()
			continue
		}
		v.awaitContact(patience)
		if m := w.machine(r.name); m != nil {
			w.after(w.rng.between(0, 5), m.connect)
		}
	}
	s.post(0, s.restoreIfReady)
}

// restoreIfReady waits until each VM has said what it holds, or has been given up.
func (s *service) restoreIfReady() {
	if s.restored || slices.ContainsFunc(s.workers, func(v *worker) bool { return !v.stopping && !v.found }) {
		return
	}
	s.restored = true
	restore, unplanned := autoscaler.Restore{VMs: s.takeBack()}, []*job(nil)
	for _, j := range s.jobs {
		switch stored := s.disk.jobs[j.id]; {
		case stored == nil || stored.end != "":
		case stored.accepted:
			restore.Jobs = append(restore.Jobs, s.submission(j))
		default:
			unplanned = append(unplanned, j)
		}
	}
	s.step(restore)
	for _, j := range unplanned {
		s.step(s.submission(j))
	}
	for _, v := range s.workers {
		v.collect()
	}
	s.post(0, func() { s.survey(nil) })
}

func (s *service) takeBack() (survivors []autoscaler.Survivor) {
	var held []autoscaler.Holding
	adoptees := slices.DeleteFunc(slices.Clone(s.workers), func(v *worker) bool { return v.stopping })
	for i, v := range adoptees {
		v.id = plan.VMID(i + 1)
		survivors = append(survivors, autoscaler.Survivor{
			VM: v.id, Offer: v.offer.Index, Owner: v.owner, Requested: v.requested - s.skew - s.began, Payer: v.payer, Charged: v.charged,
		})
		for _, resumed := range v.holds {
			held = append(held, autoscaler.Holding{Resumed: resumed, VM: i})
		}
	}
	standing, ended := autoscaler.Sift(held)
	for _, h := range ended {
		adoptees[h.VM].drop(h.Attempt)
	}
	for _, h := range standing {
		s.tally["attempt taken back"]++
		survivors[h.VM].Running = append(survivors[h.VM].Running, h.Resumed)
	}
	return survivors
}
