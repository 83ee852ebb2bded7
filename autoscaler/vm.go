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

	free    jobs.Resources // of its plan.Room
	running []run
	queue   queue
	held    []hold
	sending []parcel
	bill
	mooring

	alarm   alarm
	wake    float64 // gathered while it is served
	touched bool
	places  [2]int // in the Scaler's sets
}

func (v *vm) hasFreeCore() bool { return v.state == working && v.free.CPUs > 0 }

func (v *vm) exists() bool { return v.state == booting || v.state == working }

// speed is how many seconds of stated runtime one of its cores does in a second.
func (v *vm) speed() float64 { return v.offer.Speed() / (1 + v.lag) }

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
	v := &vm{id: id, offer: offer, owner: owner, free: plan.Room(offer), mooring: mooring{closes: never, leaves: never}}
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
	if v.requested = max(s.now, first.task().Start-boot, s.markets[v.offer.Index].reopens); v.asking {
		v.requested = s.now
	}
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
	host, admitted := "", !s.manages(v.offer)
	if !admitted {
		if host, admitted = s.admit(v, first); !admitted {
			return
		}
	}
	if until := max(v.ready+first.length(v), first.bound(v.ready)); !s.affords(v, first, until) || !s.pay(first.job, v, until, 0) {
		s.deny(first)
		return
	}
	v.state, v.idleSince, v.why = booting, v.ready, s.whyStart(v, first)
	s.census.Add(v.offer)
	s.emit(StartVM{v.id, v.offer, first.job.id, v.owner, v.why, host})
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
		s.markets[v.offer.Index].failures, s.markets[v.offer.Index].duds = 0, 0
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
	if cause == NoCapacity && s.manages(v.offer) {
		s.steward.WorkerRefused(v.id)
	}
	s.abandon(v, cause, string(cause))
}

// abandon releases a VM whatever it holds. Its tasks wait for a new plan.
func (s *Scaler) abandon(v *vm, cause Loss, why string) {
	s.interrupt(v, cause)
	s.replanFor(v, "a VM was lost: "+why)
	s.release(v, why)
}

// replanFor asks for new plans for the jobs that have tasks on a VM.
func (s *Scaler) replanFor(v *vm, why string) {
	for _, r := range v.running {
		s.replan(r.job, why)
	}
	for _, e := range v.queue.all() {
		if e.waiting() {
			s.replan(e.job, why)
		}
	}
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
	if s.manages(v.offer) {
		// A VM for which the plan saw no room may have lacked only this one's place in the pool.
		s.upset = s.upset || slices.ContainsFunc(s.fleet, s.hopesForRoom)
		s.owed = s.owed || s.steward.Expects()
	}
}

// touchIntended wakes the VMs that may be waiting for a place in a pool.
func (s *Scaler) touchIntended(pool *providers.Pool) {
	for _, v := range s.fleet {
		if v.state == intended && v.offer.Pool == pool && v.requested <= s.now+slack {
			s.touch(v)
		}
	}
}
