package autoscaler

import (
	"fmt"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/jobs/units"
)

// Where workers really move files, the egress that a task's stated sizes predict is only a deposit.
// Real bytes draw on it and then on the budget, and the rest goes back when the attempt ends.

// A Shortfall is egress that a budget cannot cover.
type Shortfall struct {
	Cargo  Cargo
	Cost   float64
	Budget float64 // the least that would cover it
}

func (s *Shortfall) Error() string {
	return fmt.Sprintf("moving %s out of a paid pool costs %s, which needs a budget of at least %s",
		s.Cargo, units.FormatMoney(s.Cost), units.FormatMoney(math.Ceil(s.Budget*100-moneySlack)/100))
}

func (s *Scaler) egress(e Egress) {
	j := s.jobs[e.Job]
	if !j.live() {
		return
	}
	r := new(run) // a fetch has no deposit
	v, i := s.find(e.Attempt)
	if v != nil {
		r = &v.running[i]
	} else if e.Cargo != Fetched {
		return
	}
	drawn := min(e.Cost, r.deposit)
	covered := func() bool { return e.Cost-drawn <= j.unspent()+moneySlack }
	if !covered() && (e.Cargo == Outputs || e.Cargo == Results) {
		s.shorten(v, max(s.now, v.busyWithout(i))) // its command has ended, perhaps early
	}
	if covered() {
		r.deposit, j.deposit = r.deposit-drawn, j.deposit-drawn
		r.moved, j.egress = r.moved+e.Cost, j.egress+e.Cost
		s.report(j, nil)
		s.emit(EgressDecided{})
		return
	}
	short := &Shortfall{e.Cargo, e.Cost, j.committed() + e.Cost - drawn}
	s.emit(EgressDecided{short})
	if e.Cargo != Log && e.Cargo != Fetched {
		s.windDown(v, i, short)
	}
}

// busyWithout is when v's runs, but for one, are expected to have ended.
func (v *vm) busyWithout(i int) (until float64) {
	for other, r := range v.running {
		if other != i {
			until = max(until, r.job.tasks[r.Task].End)
		}
	}
	return until
}

// windDown has a job start nothing more, since v's i-th run cannot move its files. That is not the
// task's failure. The other runs may finish, and so may this one if its files are safe where they are.
func (s *Scaler) windDown(v *vm, i int, short *Shortfall) {
	r := v.running[i]
	j := r.job
	j.short = "task " + j.graph.ID(r.Task) + ": " + short.Error()
	if short.Cargo != Results {
		s.emit(KillTask{r.Attempt, v.id})
		s.endAttempt(v, i, trace.Canceled, true)
		s.requeue(j, r.Task, Tries{})
	}
	s.touchAll()
	s.endIfSettled(j)
}

// find returns an attempt's VM and its place among the runs there, or nil if it is not under way.
func (s *Scaler) find(a Attempt) (*vm, int) {
	if j := s.jobs[a.Job]; j.live() {
		if v := s.vms[j.tasks[a.Task].VM]; v != nil {
			if i := slices.IndexFunc(v.running, func(r run) bool { return r.Attempt == a }); i >= 0 {
				return v, i
			}
		}
	}
	return nil, 0
}
