package autoscaler

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

const (
	// Tasks of which nothing is known are taken to be short: a second at most, and together at
	// most this share of the time left. So a job starts on free capacity, and rents on evidence.
	guessShare = 0.1

	// A budget is tight if the plan needs more than this share of it.
	tightBudget = 0.7

	shortestTurn = 10.0 // seconds
	bootsInTurn  = 10
)

// A watch is what the SLA monitor keeps about a job: its last plan, and how it has gone since.
type watch struct {
	estimator *sla.Estimator
	left      []float64     // by class: the bases of the tasks that may still run
	forecast  plan.Forecast // that the plan was made with
	work      float64       // that was left by it
	demands   plan.Demands
	hints     plan.Hints
	pinned    bool
	unwatched bool
	hasPlan   bool // for its present terms
	promised  bool // some plan has met them

	planned       float64 // when
	finish, cost  float64 // as planned
	needs         float64 // the budget that the plan takes, self-destruct delays included
	alone         float64 // how long the private pool would take over the plan's work
	paying        bool
	unmet         *plan.Refusal // why the plan does not meet the terms, if it does not
	atRisk        bool
	behind, ahead float64

	served    float64 // core seconds on private VMs
	lastStart float64

	wantsPlan string // why, if it does
	unplaced  int    // tasks that the plan has no place for
	// starved is set if the budget has refused something under this plan.
	starved      bool
	starvedPlans int // since the last paid task was done
	alarm        alarm
}

func (j *job) startWatch(now float64, e Submit) {
	classes := plan.Classes(j.graph)
	j.estimator, j.left = sla.NewEstimator(classes, e.Lessons, e.TrustEstimates), make([]float64, len(classes))
	j.alarm.job, j.unwatched, j.finish, j.lastStart = j, e.NoMonitor, now, now
	for n := range workflow.Node(j.graph.Tasks()) {
		class, base := plan.ClassOf(j.graph, n)
		j.left[class] += base
	}
}

// compare notes how far an actual time is from the planned one.
func (w *watch) compare(actual, planned float64) {
	w.behind, w.ahead = max(w.behind, actual-planned), max(w.ahead, planned-actual)
}

// monitor is the periodic check of one job.
func (s *Scaler) monitor(j *job) {
	r := s.timing(j)
	if !j.unwatched {
		s.addEstimates(&r, j)
	}
	if j.needs > tightBudget*j.goal.Budget {
		// With no money for precautions, a plan made on suspicion could only give up the deadline.
		// So this one stands until a task has really strayed from it.
		r.Growth, r.Margin = 1, 1
	}
	switch verdict := r.Check(); {
	case j.unplaced > 0:
		s.replan(j, "some tasks have no VM")
	case s.awaitsTurn(j):
		s.suggestPlan(j, "it is its turn on the private pool")
	case verdict != sla.OnTrack && !j.unwatched:
		s.suggestPlan(j, string(verdict))
	}
	s.alarms.set(&j.alarm, r.Next())
}

// awaitsTurn is for a private pool with fewer VMs than owners, who then take turns. A turn lasts
// long enough for the boot that it takes to be a small part of it. A plan that does not bring
// the turn stands for as long as a boot.
func (s *Scaler) awaitsTurn(j *job) bool {
	turn := shortestTurn
	for i := range s.net.Pools {
		turn = max(turn, bootsInTurn*s.net.Pools[i].Boot)
	}
	busy := func(v *vm) bool { return len(v.running) > 0 && v.owner == j.rights.Owner && !v.offer.Pool.Paid }
	overdue := s.now-j.lastStart > turn && s.now-j.planned > turn/bootsInTurn
	return overdue && !j.goal.HasDeadline() && j.count[plan.Running] == 0 && s.contested(j) && !slices.ContainsFunc(s.fleet, busy)
}

func (s *Scaler) replan(j *job, why string) {
	if s.stale = true; j.wantsPlan == "" {
		j.wantsPlan = why
	}
}

func (s *Scaler) suggestPlan(j *job, why string) {
	if !s.putsOff(j) {
		s.replan(j, why)
	}
}

func (s *Scaler) reading(j *job) sla.Reading {
	r := s.timing(j)
	s.addEstimates(&r, j)
	return r
}

func (s *Scaler) timing(j *job) sla.Reading {
	r := sla.Reading{
		Now: s.now, Submitted: j.submitted, Deadline: j.goal.Deadline, Finish: j.finish,
		Behind: j.behind, Ahead: j.ahead, Paying: j.paying, Growth: 1, Margin: 1,
		Planned: j.planned, Waiting: j.count[plan.Waiting],
	}
	for _, v := range s.fleet {
		for _, run := range v.running {
			if run.job == j {
				r.Behind = max(r.Behind, s.now-run.due)
			}
		}
		if e, ok := v.queue.at(0); ok && e.job == j {
			r.Behind = max(r.Behind, s.now-e.task().Start)
		}
	}
	return r
}

// addEstimates is the costly part of a reading, since every running task bears on them.
func (s *Scaler) addEstimates(r *sla.Reading, j *job) {
	work, margin := j.outlook(s.forecast(j))
	if plannedWork, plannedMargin := j.outlook(j.forecast); plannedWork > 0 {
		if r.Growth = work / plannedWork; plannedMargin > 0 && !j.estimator.Exact() {
			r.Margin = margin / plannedMargin
		}
	}
}

// outlook sums the work that is left, and the uncertainty about it.
func (j *job) outlook(f plan.Forecast) (work, uncertainty float64) {
	for class, b := range f {
		work += j.left[class] * b.Scale
		uncertainty += j.left[class] * b.Scale * (b.Spread + b.Doubt)
	}
	return work, uncertainty
}

// forecast is what is believed now of j's runtimes.
func (s *Scaler) forecast(j *job) plan.Forecast {
	var running []sla.Sample
	for i := 0; i < len(s.fleet) && len(running) < j.count[plan.Running]; i++ {
		v := s.fleet[i]
		for _, r := range v.running {
			if r.job == j {
				running = append(running, s.sample(v, r))
			}
		}
	}
	f, unknown := j.estimator.Beliefs(running), 0.0
	for class, b := range f {
		if b.Guessed {
			unknown += j.left[class]
		}
	}
	guess := min(1, guessShare*math.Abs(j.goal.Deadline-s.now)/max(unknown, 1))
	for class := range f {
		if b := &f[class]; b.Guessed {
			b.Scale = max(b.Scale, guess, sla.Instant)
		}
	}
	return f
}

// starve notes that j's budget has refused something. A new plan may find a cheaper way.
func (s *Scaler) starve(j *job) {
	if !j.starved && j.live() {
		j.starved = true
		j.starvedPlans++
		s.replan(j, "the budget is running out")
	}
}

// stranded reports whether all that j has left are tasks that its plan has no place for.
func (j *job) stranded() bool {
	return j.unplaced > 0 && j.count[plan.Running] == 0 && j.count[plan.Waiting] <= j.unplaced
}
