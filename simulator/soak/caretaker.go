package soak

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/providers"
)

const surveyEvery, keepKnowledgeEvery = minute, 10 * minute

// A runner takes turns at one VM's errand.
type runner struct {
	errand.Errand
	orders  []steward.Action
	calling bool
	pauses  int // a new order cuts the last one short
}

func (s *service) resumeSteward() {
	state := decode[*steward.State](s.world, encode(s.world, s.disk.state))
	var err error
	s.steward, err = steward.Restore(s.wall(), s.settings, state, s.disk.knowledge, time.LoadLocation)
	s.must(err)
	s.scaler.Manage(s.steward)
	s.audit.restarted(s.steward)
	for _, vm := range slices.Sorted(maps.Keys(s.disk.errands)) {
		r := &runner{Errand: decode[errand.Errand](s.world, s.disk.errands[vm])}
		r.Resume(state)
		s.errands[vm] = r
		s.pause(r, 0)
	}
	s.tell(steward.Tick{})
	s.every(surveyEvery, func() { s.survey(func(providers.Guest) bool { return true }) })
	s.every(keepKnowledgeEvery, func() { s.disk.knowledge = s.steward.Knowledge() })
	s.post(0, func() { s.survey(nil) })
}

func (s *service) every(seconds float64, do func()) {
	s.post(seconds, func() {
		s.every(seconds, do)
		do()
	})
}

func (s *service) tell(e steward.Event) { s.step(autoscaler.ToSteward{Event: e}) }

func (s *service) report(e steward.Event) {
	if e == nil {
		return
	}
	if s.tell(e); s.duplicates() {
		s.tell(e)
	}
}

// survey measures the guests that are wanted, and puts all times on the service's clock.
func (s *service) survey(wanted func(providers.Guest) bool) {
	found, err := s.private.Survey(context.Background())
	if err != nil {
		return
	}
	survey, e := *found, steward.Surveyed{Workers: map[string]plan.VMID{}}
	survey.At, survey.Guests, e.Survey = survey.At+s.skew, slices.Clone(survey.Guests), &survey
	for i := range survey.Guests {
		survey.Guests[i].Since += s.skew
	}
	if wanted != nil {
		guests := slices.DeleteFunc(slices.Clone(survey.Guests), func(g providers.Guest) bool { return !wanted(g) })
		e.Usage, _ = s.private.Measure(context.Background(), guests) // what is not measured is unknown
	}
	for i := range e.Usage {
		e.Usage[i].From, e.Usage[i].To = e.Usage[i].From+s.skew, e.Usage[i].To+s.skew
	}
	s.post(s.latency(), func() {
		for _, v := range s.workers {
			e.Workers[v.name] = v.id
		}
		s.audit.surveyed(found.At)
		s.report(e)
	})
}

func (s *service) obey(action steward.Action) {
	switch a := action.(type) {
	case steward.Save:
		s.disk.state = a.State
	case steward.Answer:
		s.answer = a
	case steward.Look:
		s.post(0.5, func() { s.survey(func(g providers.Guest) bool { return slices.Contains(a.Servers, g.ID) }) })
	case steward.Tend:
		if s.loans[a.Loan.Name] == nil {
			s.post(0, func() { s.tend(a.Loan.Name) })
		}
		s.loans[a.Loan.Name] = &a
	}
	if vm, ok := errand.For(action); ok {
		if s.errands[vm] == nil {
			s.errands[vm] = &runner{Errand: errand.Errand{VM: vm}}
		}
		r := s.errands[vm]
		if r.orders = append(r.orders, action); !r.calling {
			s.pause(r, 0)
		}
	}
}

// respite is how long to wait for a cloud, unless that is known to be done sooner.
func (s *service) respite() float64 {
	return min(10, s.private.Next()-s.now, s.market.Next()-s.now)
}

func (s *service) pause(r *runner, seconds float64) {
	r.pauses++
	pause := r.pauses
	s.post(seconds, func() {
		if r.pauses == pause {
			s.advance(r)
		}
	})
}

func (s *service) advance(r *runner) {
	for _, order := range r.orders {
		r.Take(order)
	}
	if r.orders = nil; !r.Busy() {
		if r.Spent() {
			delete(s.errands, r.VM)
			delete(s.disk.errands, r.VM)
		}
		return
	}
	r.calling = true
	event, err := r.Advance(context.Background(), watchedCloud{s.private, s.audit}, s.site.Method, s.wall())
	s.log("errand %s: to %s, %s, error %v", r.VM, r.Passage.Goal, r.Passage.Step, err)
	s.audit.checkDisks()
	s.post(s.latency(), func() {
		s.mayCrash()
		s.disk.errands[r.VM] = encode(s.world, r.Errand)
		s.mayCrash()
		s.report(event)
		if r.calling = false; r.Busy() && r.Passage.Waiting && r.orders == nil {
			s.pause(r, s.respite())
		} else {
			s.pause(r, 0)
		}
	})
}

// tend follows the latest order for a loan.
func (s *service) tend(name string) {
	order := s.loans[name]
	event, _ := errand.Tend(context.Background(), s.lender(order.Pool), *order) // it is tried again
	s.post(s.latency(), func() {
		s.mayCrash()
		switch s.report(event); {
		case event == nil:
			s.post(s.respite(), func() { s.tend(name) })
		case s.loans[name] == order:
			delete(s.loans, name)
		default:
			s.tend(name)
		}
	})
}
