package autoscaler

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// displaced is why a VM is gone whose room the steward has given to another.
const displaced Loss = "its room is needed"

// A private is the Scaler's side of a pool that has a steward.
type private struct {
	steward *steward.Steward
	shape   uint64 // of the floor that the last plan was asked for on
	// claimed says that the steward has this step's claims, and owed that it must be told the time.
	claimed, owed bool
	// upset says that the last plan no longer fits the room. A plan moves claims, and claims move
	// leases, so the next is not asked for before a calm has passed.
	upset     bool
	calmUntil float64
}

// A mooring is how a VM stands with the steward.
type mooring struct {
	berth    *plan.Berth
	decision steward.Decision
	asking   bool // it is due, and waits for others to leave its room
	posted   bool // it has its room
	// It takes no task that outlasts closes, and is released at leaves whatever it runs.
	closes, leaves float64
	whyLeave       string
	lag            float64 // the share by which an overloaded host makes its tasks longer
}

// Manage has every VM of a private pool climb a steward's admission ladder. Call it before the first Step.
func (s *Scaler) Manage(by *steward.Steward) { s.private = private{steward: by} }

func (s *Scaler) manages(o *providers.Offer) bool {
	return s.steward != nil && o.PoolIndex == s.steward.Pool()
}

func (s *Scaler) stewardWake() float64 {
	switch {
	case s.steward == nil:
		return never
	case s.owed:
		return s.now
	case s.upset:
		return min(s.calmUntil, s.steward.NextWake()-s.Epoch)
	}
	return s.steward.NextWake() - s.Epoch
}

// stewardNow is never short of a time that the steward asked for, which rounding could make it.
func (s *Scaler) stewardNow() float64 {
	if s.steward.NextWake()-s.Epoch <= s.now {
		return max(s.now+s.Epoch, s.steward.NextWake())
	}
	return s.now + s.Epoch
}

func (s *Scaler) tellSteward(e steward.Event) {
	s.owed, s.claimed = false, false
	s.claim()
	blind := !s.steward.Ready()
	if s.passOn(s.steward.Step(s.stewardNow(), e)); blind && s.steward.Ready() {
		s.reopen(s.steward.Pool())
	}
	if s.steward.Ready() && len(s.active)+len(s.fleet) > 0 && s.floor().Shape != s.shape {
		s.upset = true
	}
	if s.upset && s.now >= s.calmUntil {
		s.upset, s.calmUntil = false, s.now+max(1, s.net.Pools[s.steward.Pool()].Boot)
		for _, j := range s.active {
			if j.count[plan.Waiting] > 0 || s.slowedVM(j) != nil {
				s.replan(j, "the private cloud's room has changed")
			}
		}
	}
}

// slowedVM returns a VM that runs tasks of j on an overloaded host, if there is one.
func (s *Scaler) slowedVM(j *job) *vm {
	for _, v := range s.fleet {
		if v.lag > 0 && v.firstJob() == j {
			return v
		}
	}
	return nil
}

func (s *Scaler) passOn(actions []steward.Action) {
	for _, a := range actions {
		s.emit(FromSteward{a})
	}
}

// claim tells the steward what the VMs of its pool hold, and what the plan wants for them.
func (s *Scaler) claim() {
	if s.claimed {
		return
	}
	var claims []steward.Claim
	for _, v := range s.fleet {
		if v.offer.PoolIndex == s.steward.Pool() {
			claims = append(claims, s.claimOf(v))
		}
	}
	s.steward.SetClaims(claims)
	s.claimed = true
}

func (s *Scaler) claimOf(v *vm) steward.Claim {
	c := steward.Claim{
		VM: v.id, Size: v.offer.Type.Resources, Berth: v.berth.Shifted(s.Epoch), From: v.requested + s.Epoch, Until: v.until + s.Epoch,
		Exists: v.exists(), Idle: v.exists() && s.user(v) == nil, Stopping: v.state == stopping,
	}
	for _, r := range v.running {
		c.Busy, c.Firm = max(c.Busy, r.job.tasks[r.Task].End+s.Epoch), c.Firm || r.job.goal.HasDeadline()
	}
	// Plans put work with a deadline first.
	queue := v.queue.all()
	c.Firm = c.Firm || slices.ContainsFunc(queue[:min(len(queue), lookahead)], func(e entry) bool { return e.waiting() && e.job.goal.HasDeadline() })
	if j := v.firstJob(); j != nil {
		c.Replaceable = s.couldRent(j, v)
	}
	return c
}

// couldRent reports whether a job may use a paid VM in place of v, and has twice the money for it
// beyond what its plan needs.
func (s *Scaler) couldRent(j *job, v *vm) bool {
	next, planned := v.queue.at(0)
	return !planned || slices.ContainsFunc(s.offers, func(o providers.Offer) bool {
		return o.Pool.Paid && o.Type.Covers(v.offer.Type.Resources) && j.mayUse(&o, next.shape()) && j.needs+2*o.Bill(v.until-s.now) <= j.goal.Budget
	})
}

// floor returns the room for more VMs, and has those that have theirs take note of how they stand.
func (s *Scaler) floor() *plan.Floor {
	s.claim()
	unit := providers.Type{}
	for _, t := range s.net.Pools[s.steward.Pool()].Types {
		if unit.CPUs == 0 || t.CPUs < unit.CPUs {
			unit = t
		}
	}
	floor, posts := s.steward.Floor(s.stewardNow(), unit.Resources)
	for _, v := range s.fleet {
		if v.posted = false; v.asking {
			s.touch(v) // its room may have been taken back
		}
	}
	for _, p := range posts {
		s.post(s.vms[p.VM], p)
	}
	floor.Shift(-s.Epoch, s.now)
	return floor
}

func (s *Scaler) post(v *vm, p steward.Post) {
	const noticeable = 0.1
	was := v.mooring
	v.berth, v.posted = p.Berth.Shifted(-s.Epoch), true
	if !v.exists() {
		s.touch(v)
		return
	}
	v.closes, v.leaves, v.whyLeave = v.berth.Closes(s.now), p.Leaves-s.Epoch, p.Why
	if math.Abs(p.Slowdown-1-v.lag) > noticeable || p.Slowdown == 1 {
		v.lag = p.Slowdown - 1
	}
	if v.closes != was.closes || v.leaves != was.leaves || v.lag != was.lag {
		s.touch(v)
	}
	s.upset = s.upset || v.closes < v.until && was.closes >= v.until || v.lag > was.lag
}

// admit asks the steward for a VM's room, and reports whether it may be requested now, and where.
func (s *Scaler) admit(v *vm, first entry) (host string, ready bool) {
	s.claim()
	a, actions := s.steward.AdmitWorker(s.stewardNow(), v.id, v.ready+first.length(v)+s.Epoch)
	s.passOn(actions)
	s.owed = s.owed || a.Ready
	if v.decision, v.asking = a.Decision, !a.Ready && a.Rung != steward.Refused; a.Rung == steward.Refused {
		s.markets[v.offer.Index].fail(s.now, v, NoCapacity)
		s.replanFor(v, "the private cloud had no room for a VM: "+a.Reason)
	}
	return a.Host, a.Ready
}

// keepsBerth releases a VM whose room is due to another, or which can start nothing more before then.
func (s *Scaler) keepsBerth(v *vm) bool {
	if s.waitsInTheWay(v) {
		s.abandon(v, displaced, "it has nothing to do before another VM finds room")
		return false
	}
	if math.IsInf(v.closes, 1) {
		return true
	}
	next, planned := v.queue.at(0)
	useless := len(v.running) == 0 && (v.closes <= s.now+slack || planned && max(s.now, next.task().Start)+next.length(v) > v.closes+slack)
	if useless || v.leaves <= s.now+slack && s.cutOff(v) {
		s.abandon(v, displaced, v.whyLeave)
		return false
	}
	v.wakeBy(v.closes, s.now)
	v.wakeBy(v.leaves, s.now)
	return true
}

// waitsInTheWay reports whether v is idle until after a VM for which the plan saw no room. That may lack only v's.
func (s *Scaler) waitsInTheWay(v *vm) bool {
	next, planned := v.queue.at(0)
	if !planned || len(v.running) > 0 || !s.manages(v.offer) || !s.steward.Ready() || next.task().Start <= s.now+idleBoots*v.offer.Pool.Boot {
		return false
	}
	return slices.ContainsFunc(s.fleet, func(o *vm) bool { return s.hopesForRoom(o) && o.requested < next.task().Start })
}

func (s *Scaler) hopesForRoom(v *vm) bool {
	return v.state == intended && v.berth == nil && s.manages(v.offer)
}
