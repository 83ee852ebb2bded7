// Package autoscaler is the run-time scaling loop, Algorithm 1 of Ahn and others, as a
// deterministic state machine: events and the time go in, and actions come out.
//
// It has no clock and does no I/O. The controller drives it with real time and real clouds, and
// the simulator drives it in virtual time, so a quote and a run follow the same code.
package autoscaler

import (
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// slack absorbs rounding when times are compared.
const slack = 1e-6

// A Scaler decides which VMs exist and what runs on them. It is not safe for concurrent use.
type Scaler struct {
	// Effort scales the steps that each search for a plan may take. New sets it to 1.
	Effort float64
	// Staged says that workers move files as part of a task, so that no time is left for it here.
	// The shell then sends Egress for the bytes that leave paid pools.
	Staged bool
	// Epoch is the Unix time of zero on the Scaler's clock. Only a steward needs it.
	Epoch float64

	private

	net     plan.Network
	offers  []providers.Offer
	markets []market // by offer
	now     float64

	jobs    map[plan.JobID]*job
	active  []*job // in the order of the last plan, newcomers last
	leaving []*job // to be forgotten once they pay for no VM
	purses  map[string]*purse
	vms     map[plan.VMID]*vm
	fleet   []*vm // the same, in order of id
	heirs   []*vm // of parked VMs' queues; see relabel
	nextVM  plan.VMID
	census  plan.Census

	crowd

	planning bool // a MakePlan is unanswered
	stale    bool // another is needed
	closing  bool
	ticking  bool // this step's event is a Tick

	alarms  alarms
	touched []*vm // to be served before the step ends
	hungry  vmSet // have a free core
	backlog vmSet // have a ready task that they cannot start
	actions []Action
}

// New returns a Scaler with no jobs and no VMs.
func New(cloud *providers.Cloud) *Scaler {
	offers := cloud.Offers()
	return &Scaler{
		Effort: 1, net: plan.Network{Cloud: cloud}, offers: offers, markets: make([]market, len(offers)),
		jobs: map[plan.JobID]*job{}, vms: map[plan.VMID]*vm{}, nextVM: 1, census: plan.NewCensus(cloud),
		backlog: vmSet{key: 1}, purses: map[string]*purse{}, crowd: crowd{patient: map[string]int{}},
	}
}

// Step takes one event, and returns what is to be done about it and about the passing of time.
// now is in seconds on any clock. The result is valid until the next call.
func (s *Scaler) Step(now float64, e Event) []Action {
	s.now, s.actions = max(s.now, now), s.actions[:0]
	_, s.ticking = e.(Tick)
	s.claimed = false
	switch e := e.(type) {
	case Submit:
		s.submit(e)
	case Restore:
		s.restore(e)
	case Amend:
		s.amend(e)
	case Recalibrate:
		s.recalibrate(e.Cloud)
	case Forget:
		s.forget(s.jobs[e.Job])
	case Planned:
		s.planned(e.Plan)
	case VMJoined:
		s.joined(e.VM)
	case VMLost:
		s.lost(e.VM, e.Cause)
	case VMStopped:
		s.stopped(e.VM)
	case TaskEnded:
		s.taskEnded(e)
	case Egress:
		s.egress(e)
	case Withdraw:
		s.withdraw(e)
	case Cancel:
		s.cancel(s.jobs[e.Job])
	case Shutdown:
		s.shutdown()
	case ToSteward:
		s.tellSteward(e.Event)
	case Tick:
		s.ringAlarms()
	}
	s.serveTouched()
	if s.stewardWake() <= s.now {
		s.tellSteward(steward.Tick{})
		s.serveTouched()
	}
	if !s.planning && len(s.active) > 0 {
		s.askForPlan()
	}
	return s.actions
}

func (s *Scaler) emit(a Action) { s.actions = append(s.actions, a) }

func (s *Scaler) recalibrate(cloud *providers.Cloud) {
	s.net, s.offers = plan.Network{Cloud: cloud}, cloud.Offers()
	for _, v := range s.fleet {
		v.offer = &s.offers[v.offer.Index]
	}
	for _, j := range s.active {
		s.replan(j, "the cloud has been measured anew")
	}
}

func (s *Scaler) shutdown() {
	s.closing = true
	for len(s.active) > 0 {
		s.cancel(s.active[len(s.active)-1])
	}
	s.touchAll()
}

// touch has a VM looked at before the step ends, once all that happened is known.
func (s *Scaler) touch(v *vm) {
	if v != nil && !v.touched {
		v.touched, s.touched = true, append(s.touched, v)
	}
}

func (s *Scaler) touchAll() {
	for _, v := range s.fleet {
		s.touch(v)
	}
}

// serveTouched lets every VM start its own tasks before any takes another's.
func (s *Scaler) serveTouched() {
	for len(s.touched) > 0 {
		round := len(s.touched)
		for _, v := range s.touched[:round] {
			v.touched, v.wake = false, never
			if v.state == intended {
				s.requestWhenDue(v)
			}
			s.runOwn(v)
		}
		for _, v := range s.touched[:round] {
			s.share(v)
			s.keepOrRelease(v)
			s.alarms.set(&v.alarm, v.wake)
		}
		s.touched = append(s.touched[:0], s.touched[round:]...)
	}
}
