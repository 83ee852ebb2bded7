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
	// mostStrikes is how many plans in a row may get a job nowhere before it is given up.
	mostStrikes = 3
)

// A watch is what the SLA monitor keeps about a job: its last plan, and how it has gone since.
type watch struct {
	estimator *sla.Estimator
	left      []float64     // by class: the bases of the tasks that may still run
	forecast  plan.Forecast // that the plan was made with
	hints     plan.Hints
	pinned    bool
	unwatched bool

	finish, cost   float64 // as planned
	paying         bool
	onTime, atRisk bool
	behind, ahead  float64

	wantsPlan string // why, if it does
	// A starved job has a task that the budget cannot start, and a stranded one a task that the
	// plan has no place for.
	starved, stranded bool
	strikes           int
	alarm             alarm
}

func (j *job) startWatch(lessons []sla.Lesson, unwatched bool) {
	classes := plan.Classes(j.graph)
	j.estimator, j.left = sla.NewEstimator(classes, lessons, j.trust), make([]float64, len(classes))
	j.alarm.job, j.unwatched = j, unwatched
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
	r := s.reading(j)
	switch verdict := r.Check(); {
	case j.starved:
		s.replan(j, "the budget is running out")
	case j.stranded:
		s.replan(j, "some tasks have no VM")
	case verdict != sla.OnTrack && !j.unwatched:
		s.replan(j, string(verdict))
	}
	s.alarms.set(&j.alarm, r.Next())
}

func (s *Scaler) replan(j *job, why string) {
	if s.stale = true; j.wantsPlan == "" {
		j.wantsPlan = why
	}
}

func (s *Scaler) reading(j *job) sla.Reading {
	r := sla.Reading{
		Now: s.now, Submitted: j.submitted, Deadline: j.goal.Deadline, Finish: j.finish,
		Behind: j.behind, Ahead: j.ahead, Paying: j.paying, Growth: 1, Margin: 1,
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
	work, margin := j.outlook(s.forecast(j))
	if plannedWork, plannedMargin := j.outlook(j.forecast); plannedWork > 0 {
		if r.Growth = work / plannedWork; plannedMargin > 0 && !j.trust {
			r.Margin = margin / plannedMargin
		}
	}
	return r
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
	for _, v := range s.fleet {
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
	if !j.starved && j.live() && j.strikes == 0 {
		s.replan(j, "the budget is running out")
	}
	j.starved = true
}

// giveUpIfStuck ends a job that plan after plan has brought no nearer its end.
func (s *Scaler) giveUpIfStuck(j *job) {
	if !j.starved && !j.stranded {
		return
	}
	if j.strikes++; j.strikes <= mostStrikes || j.count[plan.Running] > 0 || s.hasPlacedWork(j) {
		return
	}
	if j.starved {
		s.end(j, JobOverBudget, "the budget cannot pay for the tasks that are left")
	} else {
		s.end(j, JobFailed, "no VM that can run the tasks that are left would start")
	}
}

// hasPlacedWork reports whether some task of j is waiting only for its turn.
func (s *Scaler) hasPlacedWork(j *job) bool {
	return slices.ContainsFunc(s.fleet, func(v *vm) bool {
		return (!j.starved || !v.offer.Pool.Paid) && slices.ContainsFunc(v.queue.all(), func(e entry) bool {
			return e.job == j && e.waiting() && j.awaiting[e.node] == 0 && s.fetchCost(e, v.offer.PoolIndex) <= j.unspent()
		})
	})
}
