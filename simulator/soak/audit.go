package soak

import (
	"math"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// An auditor is told what people were promised and what really happens, and fails the run as soon
// as the two differ. It takes the core's word for nothing but its decisions.
type auditor struct {
	*world
	excuses []plan.Span // in which some fault may have made a lease late
	jobsAudit
	guestsAudit
	leases  []*promise
	wakeups map[string]bool
}

func newAuditor(w *world) *auditor {
	return &auditor{
		world: w, wakeups: map[string]bool{},
		jobsAudit:   jobsAudit{tasks: map[taskKey]*taskRecord{}, bills: map[string]*bill{}, egress: map[string]float64{}},
		guestsAudit: guestsAudit{guests: map[string]*guestRecord{}, knownAt: map[string]float64{}},
	}
}

func (a *auditor) excuse(seconds float64) {
	if last := len(a.excuses) - 1; last >= 0 && a.excuses[last].To >= a.now {
		a.excuses[last].To = math.Max(a.excuses[last].To, a.now+seconds)
	} else {
		a.excuses = append(a.excuses, plan.Span{From: a.now, To: a.now + seconds})
	}
}

// excused reports whether there has been a fault since a time, or so shortly before that it may not have been known.
func (a *auditor) excused(since float64) bool {
	return slices.ContainsFunc(a.excuses, func(e plan.Span) bool { return e.To > since-10*minute })
}

// decided hears of each action, even one that a crash keeps from being taken.
func (a *auditor) decided(action autoscaler.Action) {
	switch action := action.(type) {
	case autoscaler.Charged:
		a.checkCharge(action)
	case autoscaler.FromSteward:
		switch order := action.Action.(type) {
		case steward.Recycle:
			a.checkVictim(order)
		case steward.Look:
			a.after(0, func() { // once the lease that it is for has been accepted
				a.claimed(func(t *tenant, halted bool) bool { return !halted && a.justBusy(t, order.Servers) })
			})
		case steward.Wake:
			a.ordered(order.VM)
			a.guest(order.VM).halted = false
		case steward.Tend:
			a.ordered(order.Loan.Name)
		case steward.Notice:
			a.tally[string(order.Kind)]++
			a.noticed(order)
		}
	default:
	}
}

// asked hears of a request that may take effect although no answer comes.
func (a *auditor) asked(request steward.Request) {
	a.sleeper = ""
	switch r := request.(type) {
	case steward.Sleep:
		a.sleeper = r.VM
	case steward.Pin:
		a.guest(r.VM).pinned = a.guest(r.VM).pinned && r.Pinned
	case steward.RemoveWakeup:
		delete(a.wakeups, r.ID)
	case steward.ReleaseLease:
		a.promise(r.ID).released = true
	}
}

func (a *auditor) granted(request steward.Request, id string) {
	a.sleeper = ""
	switch r := request.(type) {
	case steward.Pin:
		if a.guest(r.VM).pinned = r.Pinned; r.Pinned {
			a.claimed(func(t *tenant, halted bool) bool { return t.id == r.VM && (halted || a.guest(t.id).timed) })
		}
	case steward.Rouse:
		a.claimed(func(t *tenant, halted bool) bool { return t.id == r.VM && halted })
	case steward.AddWakeup:
		a.wakeups[id] = true
		a.claimed(func(t *tenant, halted bool) bool { return halted && t.tag == r.Tag })
		for _, t := range a.tenants {
			a.guest(t.id).timed = a.guest(t.id).timed || t.tag == r.Tag
		}
		a.watchStay(r)
	case steward.AskLease:
		a.promised(id, r.Terms)
	case steward.ExtendLease:
		a.extended(a.promise(r.ID), r.By)
	}
}

// watchStay takes it as a claim if a VM is in use as its wakeup's stay ends, or has only just been.
func (a *auditor) watchStay(r steward.AddWakeup) {
	at, err := time.Parse(daily, r.Wakeup.Expression)
	a.must(err)
	const day = 24 * hour
	a.at(dawn-math.Mod(dawn, day)+float64(at.Hour())*hour+float64(at.Minute())*minute+r.Wakeup.Stay-a.skew+surveyEvery, func() {
		a.claimed(func(t *tenant, _ bool) bool { return t.tag == r.Tag && t.habit.busyFor(a.now) > -2*surveyEvery })
	})
}

// justBusy reports whether a VM is among some, and has turned busy too lately for a survey to show it.
func (a *auditor) justBusy(t *tenant, servers []string) bool {
	g, _ := t.Guest()
	busy := t.habit.busyFor(a.now)
	return slices.Contains(servers, g.ID) && busy > 0 && busy < 1.5*surveyEvery
}

// claimed is for owners who want to keep VMs that hold room, and were counted on to go. They come
// before the leases that have been accepted and are not running.
func (a *auditor) claimed(keeps func(t *tenant, halted bool) bool) {
	for _, t := range a.tenants {
		if g, _ := t.Guest(); t.inScope && g.Host != "" && keeps(t, g.State != providers.Active) {
			for _, p := range a.leases {
				p.crossed = p.crossed || p.since == 0 || p.Preemptible
			}
		}
	}
}

// restarted checks that nothing has been forgotten that somebody was told of.
func (a *auditor) restarted(s *steward.Steward) {
	a.lastSurvey = 0
	state := s.State()
	for id := range a.wakeups {
		if !slices.ContainsFunc(state.Wakeups, func(w steward.Wakeup) bool { return w.ID == id }) {
			a.fail("a restart has lost wakeup %s", id)
		}
	}
	for _, p := range a.leases {
		if _, known := s.Lease(p.id); !known && p.accepted > 0 {
			a.fail("a restart has lost lease %s", p.id)
		}
	}
}
