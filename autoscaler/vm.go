package autoscaler

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

type vmState uint8

const (
	intended vmState = iota // in the plan, and not yet requested
	booting
	working
	stopping
)

// A vm is a VM from the plan that first wants it until its provider confirms that it is gone.
type vm struct {
	id    plan.VMID
	offer *providers.Offer
	owner string
	state vmState
	why   string // it was started
	// requested and ready are as planned until they happen, and until is its planned release.
	requested, ready, until float64
	idleSince               float64
	yields                  bool // it may take no task that outlasts until

	free    jobs.Resources
	running []run
	queue   queue
	held    []hold
	sending []parcel
	bill

	alarm   alarm
	wake    float64 // gathered while it is served
	touched bool
	places  [2]int // in the Scaler's sets
}

func (v *vm) hasFreeCore() bool { return v.state == working && v.free.CPUs > 0 }

func (v *vm) exists() bool { return v.state == booting || v.state == working }

// wakeBy asks for v to be served again at a time, if that is still to come.
func (v *vm) wakeBy(at, now float64) {
	if at > now+slack {
		v.wake = min(v.wake, at)
	}
}

func (s *Scaler) intend(offer *providers.Offer, owner string) *vm {
	return s.addVM(s.nextVM, offer, owner)
}

func (s *Scaler) addVM(id plan.VMID, offer *providers.Offer, owner string) *vm {
	v := &vm{id: id, offer: offer, owner: owner, free: offer.Type.Resources}
	v.alarm.vm, s.nextVM = v, max(s.nextVM, id+1)
	s.vms[v.id], s.fleet = v, append(s.fleet, v)
	return v
}

// requestWhenDue starts a VM one boot time before its first task.
func (s *Scaler) requestWhenDue(v *vm) {
	first, wanted := v.queue.at(0)
	if !wanted {
		return
	}
	boot := v.offer.Pool.Boot
	v.requested = max(s.now, first.task().Start-boot, s.markets[v.offer.Index].reopens)
	v.ready = v.requested + boot
	v.wakeBy(v.requested, s.now)
	// A plan in the making does not know of a VM that starts now, and might add one like it.
	if v.requested > s.now+slack || s.planning || s.stale {
		return
	}
	if !s.census.HasRoom(v.offer) {
		s.makeRoom(v.offer)
		return
	}
	v.requested = s.now
	if until := v.ready + first.length(v); !s.affords(v, first, until) || !s.pay(first.job, v, until, 0) {
		s.starve(first.job)
		return
	}
	v.state, v.idleSince, v.why = booting, v.ready, s.whyStart(v, first)
	s.census.Add(v.offer)
	s.emit(StartVM{v.id, v.offer, first.job.id, v.owner, v.why})
}

// makeRoom releases a VM that has nothing to do and stands in the way of one of an offer.
func (s *Scaler) makeRoom(o *providers.Offer) {
	for _, v := range s.fleet {
		inTheWay := s.census.Competes(o, v.offer)
		if inTheWay && v.state == stopping {
			return
		}
		if inTheWay && v.exists() && s.user(v) == nil {
			s.release(v, "its place is needed")
			return
		}
	}
}

func (s *Scaler) joined(id plan.VMID) {
	if v := s.vms[id]; v != nil && v.state == booting {
		v.state, v.ready, v.idleSince = working, s.now, s.now
		s.markets[v.offer.Index].failures = 0
		s.touch(v)
	}
}

func (s *Scaler) lost(id plan.VMID, cause Loss) {
	v := s.vms[id]
	if v == nil || !v.exists() {
		return
	}
	for i, o := range s.offers {
		if i == v.offer.Index || cause == OverQuota && o.Pool == v.offer.Pool {
			s.markets[i].fail(s.now, v, cause)
		}
	}
	v.waived = cause == NoCapacity || cause == OverQuota
	s.abandon(v, cause)
}

// abandon releases a VM whatever it holds. Its tasks wait for a new plan.
func (s *Scaler) abandon(v *vm, cause Loss) {
	s.interrupt(v, cause)
	for _, e := range v.queue.all() {
		if e.waiting() {
			s.replan(e.job, "a VM was lost: "+string(cause))
		}
	}
	s.release(v, string(cause))
}

func (s *Scaler) release(v *vm, why string) {
	cost := s.settle(v)
	v.state, v.queue, v.sending = stopping, queue{}, nil
	s.unlist(v)
	s.emit(StopVM{v.id, cost, why})
}

func (s *Scaler) unlist(v *vm) {
	s.hungry.put(v, false)
	s.backlog.put(v, false)
	s.alarms.set(&v.alarm, never)
	v.wake = never
}

func (s *Scaler) stopped(id plan.VMID) {
	v := s.vms[id]
	if v == nil || v.state != stopping {
		return
	}
	if !s.census.HasRoom(v.offer) {
		s.touchIntended(v.offer.Pool)
	}
	s.census.Remove(v.offer)
	delete(s.vms, id)
	s.fleet = slices.DeleteFunc(s.fleet, func(other *vm) bool { return other == v })
	s.forgetPaidUp()
}

// touchIntended wakes the VMs that may be waiting for a place in a pool.
func (s *Scaler) touchIntended(pool *providers.Pool) {
	for _, v := range s.fleet {
		if v.state == intended && v.offer.Pool == pool && v.requested <= s.now+slack {
			s.touch(v)
		}
	}
}
