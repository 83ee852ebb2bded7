package simulator

import (
	"context"
	"math/rand/v2"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/simulated"
)

// A Private makes one pool a cloud of hosts and people's VMs, with a steward. Its clock is that of
// the simulation, whose zero is taken for the Unix epoch: a Thursday, at midnight in UTC.
type Private struct {
	Site     simulated.Site
	Settings steward.Settings
	// SurveyEvery is the seconds between surveys, and Until the least time for which the simulation runs.
	SurveyEvery, Until float64
	// Script is called once the cloud exists, to fill it and to say what people will do.
	Script func(*Stage)
}

// A Stage is a simulated private cloud, as a script sees it.
type Stage struct {
	Cloud *simulated.Private
	// Steward is only to be read. Requests go through Ask.
	Steward *steward.Steward

	w       *world
	lenders map[int]providers.Lender // by pool
	errands map[string]*errand.Errand
	tending map[string]*steward.Tend
	answer  steward.Answer
}

// pause is how long an errand waits for the cloud, unless that is known to be done sooner.
const pause = 30.0

// A cue is an event for the world rather than for the loop.
type cue struct {
	autoscaler.Tick
	do func(context.Context)
}

func (w *world) setStage(p *Private, cloud *providers.Cloud) {
	clock, rng := func() float64 { return w.now }, rand.New(rand.NewPCG(w.Seed, uint64(len(cloud.Pools))))
	s := &Stage{
		Cloud: simulated.NewPrivate(p.Site, rng, clock), Steward: steward.New(p.Settings),
		w: w, errands: map[string]*errand.Errand{}, tending: map[string]*steward.Tend{},
	}
	s.lenders = map[int]providers.Lender{p.Settings.Pool: s.Cloud}
	for _, m := range p.Settings.Markets {
		s.lenders[m.Index] = simulated.NewMarket(m.Pool, rng, clock)
	}
	w.stage = s
	w.pools[p.Settings.Pool].On(s.Cloud, nil)
	w.scaler.Manage(s.Steward)
	if p.Script != nil {
		p.Script(s)
	}
	s.surveyRegularly(context.Background())
}

// Now is the time in the simulation.
func (s *Stage) Now() float64 { return s.w.now }

// At has something done at a time.
func (s *Stage) At(time float64, do func()) {
	s.w.agenda.add(time, cue{do: func(context.Context) { do() }})
}

// Ask puts a request to the steward. It may be called only from a function given to At.
func (s *Stage) Ask(r steward.Request) steward.Answer {
	s.tell(context.Background(), r)
	return s.answer
}

func (s *Stage) tell(ctx context.Context, e steward.Event) {
	if e != nil {
		s.w.step(ctx, autoscaler.ToSteward{Event: e})
	}
}

func (s *Stage) surveyRegularly(ctx context.Context) {
	s.survey(ctx)
	s.w.agenda.add(s.w.now+s.w.Private.SurveyEvery, cue{do: s.surveyRegularly})
}

func (s *Stage) survey(ctx context.Context) {
	survey, err := s.Cloud.Survey(ctx)
	if err != nil {
		return
	}
	e := steward.Surveyed{Survey: survey, Workers: make(map[string]plan.VMID, len(s.w.vms))}
	e.Usage, _ = s.Cloud.Measure(ctx, survey.Guests) // what is not measured is unknown
	for id := range s.w.vms {
		e.Workers[vmName(id)] = id
	}
	s.tell(ctx, e)
}

func (s *Stage) perform(action steward.Action) {
	const moment = 0.5 // that a look takes
	switch a := action.(type) {
	case steward.Answer:
		s.answer = a
	case steward.Look:
		s.w.agenda.add(s.w.now+moment, cue{do: s.survey})
	case steward.Tend:
		s.tending[a.Loan.Name] = &a
		s.repeat(func(ctx context.Context) (again, waits bool) { return s.tend(ctx, &a), true })
	}
	if vm, ok := errand.For(action); ok {
		if s.errands[vm] == nil {
			s.errands[vm] = &errand.Errand{VM: vm}
		}
		e := s.errands[vm]
		if !e.Busy() {
			s.repeat(func(ctx context.Context) (again, waits bool) { return s.advance(ctx, e) })
		}
		e.Take(action)
	}
}

// repeat takes turns at something, from now until it is done.
func (s *Stage) repeat(turn func(context.Context) (again, waits bool)) {
	var next cue
	next.do = func(ctx context.Context) {
		if again, waits := turn(ctx); again && waits {
			s.w.agenda.add(min(s.w.now+pause, s.Cloud.Next()), next)
		} else if again {
			s.w.agenda.add(s.w.now, next)
		}
	}
	s.w.agenda.add(s.w.now, next)
}

func (s *Stage) advance(ctx context.Context, e *errand.Errand) (again, waits bool) {
	event, _ := e.Advance(ctx, s.Cloud, s.w.Private.Site.Method, s.w.now) // it is tried again
	again = e.Busy()
	s.tell(ctx, event)
	return again, e.Passage.Waiting
}

func (s *Stage) tend(ctx context.Context, order *steward.Tend) (again bool) {
	name := order.Loan.Name
	if s.tending[name] != order {
		return false
	}
	event, _ := errand.Tend(ctx, s.lenders[order.Pool], *order) // it is tried again
	if event != nil {
		delete(s.tending, name)
	}
	s.tell(ctx, event)
	return event == nil
}
