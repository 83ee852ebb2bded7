package sla

import "math"

// What is assumed before any task has finished, as standard deviations of log runtime.
const (
	jobBias        = 0.2  // of all a job's estimates together
	kindBias       = 0.2  // of one kind's, on top of that
	statedSpread   = 0.25 // of one task against its estimate
	unstatedSpread = 0.6  // of one task against its siblings
	leastSpread    = 0.03
	noIdea         = 10.0

	spreadWeight = 20 // the samples that the assumed spread is worth
	lessonWeight = 10 // the most that an earlier run is worth, so that this one soon prevails

	overhead = 0.5 // seconds that starting any task may take

	// A running task counts as having run this many times less. Just before a wave of tasks ends,
	// their silence suggests a bias that their results then deny, and VMs rented on it stay rented.
	grace = 1.2

	// With nothing else to go by, a class's tasks are taken to last this many times as long as its
	// running ones have so far.
	outlasting = 1.5

	newtonSteps = 6

	// Instant is the runtime below which tasks are not told apart.
	Instant = 1e-4
)

// A Class is a set of tasks whose runtimes predict each other: those of one kind that all state
// an estimate, or that all state none.
type Class struct {
	Kind   string
	Stated bool
	// Typical is the mean of the stated estimates.
	Typical float64
}

// A Sample is how long a task took, or has taken so far, on a 1000 MIPS core.
type Sample struct {
	Class int
	Base  float64 // its estimate, or 1 if it states none
	Took  float64
}

// An Estimator learns how runtimes relate to estimates. It takes the ratio of the two to be
// log-normal within a class, and lets classes with estimates share what they learn of the bias.
type Estimator struct {
	classes  []Class
	seen     []moments
	worst    []float64 // by class: the largest ratio in this run
	profiles []Profile
	exact    bool
}

// moments are the weighted sums of a class's log ratios.
type moments struct{ weight, sum, squares float64 }

func (m *moments) add(weight, mean, spread float64) {
	m.weight += weight
	m.sum += weight * mean
	m.squares += weight * (mean*mean + spread*spread)
}

func (m moments) scatter() float64 {
	if m.weight == 0 {
		return 0
	}
	return max(0, m.squares-m.sum*m.sum/m.weight)
}

// NewEstimator starts from the lessons of earlier runs. If trust is set, stated estimates are
// taken as exact until one proves wrong.
func NewEstimator(classes []Class, lessons []Lesson, trust bool) *Estimator {
	e := &Estimator{classes: classes, seen: make([]moments, len(classes)), worst: make([]float64, len(classes)), exact: trust}
	e.profiles = make([]Profile, len(classes))
	learned := make(map[Class]Lesson, len(lessons))
	for _, l := range lessons {
		learned[Class{Kind: l.Kind, Stated: l.Stated}] = l
	}
	for i, c := range classes {
		l, ok := learned[Class{Kind: c.Kind, Stated: c.Stated}]
		if e.profiles[i] = l.Profile; ok && (!trust || !c.Stated) {
			e.seen[i].add(min(l.Samples, lessonWeight), l.Mean, l.Spread)
		}
	}
	return e
}

// Exact reports whether the estimates are trusted, and none has yet proved wrong.
func (e *Estimator) Exact() bool { return e.exact }

// Profile returns what a class's tasks have used, to be read or added to.
func (e *Estimator) Profile(class int) *Profile { return &e.profiles[class] }

// Observe learns from a task that has finished.
func (e *Estimator) Observe(s Sample) {
	if e.classes[s.Class].Stated && math.Abs(s.Took-s.Base) > tolerance(s.Base) {
		e.exact = false
	}
	weight := e.weight(s)
	if e.seen[s.Class].add(weight, logRatio(s), 0); weight > 0.5 {
		e.worst[s.Class] = max(e.worst[s.Class], s.Took/s.Base)
	}
}

func tolerance(estimate float64) float64 { return 0.001*estimate + 10*Instant }

func logRatio(s Sample) float64 { return math.Log(max(s.Took, Instant) / s.Base) }

// weight discounts a task that is mostly overhead, and a little one that is far shorter than its siblings.
func (e *Estimator) weight(s Sample) float64 {
	c := e.classes[s.Class]
	if !c.Stated {
		return 1
	}
	weight := s.Base / (s.Base + min(overhead, c.Typical/10))
	if s.Base < c.Typical {
		weight *= math.Exp(0.15 * math.Log(s.Base/c.Typical))
	}
	return weight
}

// Lessons returns what is worth keeping for the next run.
func (e *Estimator) Lessons() []Lesson {
	var lessons []Lesson
	for i, m := range e.seen {
		if c := e.classes[i]; m.weight > 0 {
			lessons = append(lessons, Lesson{c.Kind, c.Stated, m.weight, m.sum / m.weight, math.Sqrt(m.scatter() / m.weight), e.profiles[i]})
		}
	}
	return lessons
}

// Beliefs returns the present belief about each class. The tasks that are still running count
// too: the first to finish are the quick ones, and alone they would make a job look short.
func (e *Estimator) Beliefs(running []Sample) []Belief {
	unfinished := make([][]Sample, len(e.classes))
	for _, s := range running {
		if e.classes[s.Class].Stated && s.Took > s.Base+tolerance(s.Base) {
			e.exact = false
		}
		if s.Took /= grace; s.Took > Instant {
			unfinished[s.Class] = append(unfinished[s.Class], s)
		}
	}
	beliefs, votes := make([]Belief, len(e.classes)), make([]gauss, len(e.classes))
	shared, bias := e.sharedVariance(), gauss{precision: 1 / (jobBias * jobBias)}
	for i, c := range e.classes {
		beliefs[i].Spread = e.spread(i, shared)
		if own := e.finished(i, beliefs[i].Spread); c.Stated && own.precision > 0 {
			votes[i] = own.widened(kindBias)
			bias = bias.times(votes[i])
		}
	}
	for i, c := range e.classes {
		switch {
		case c.Stated && e.exact:
			beliefs[i] = Belief{Scale: 1}
		case c.Stated:
			beliefs[i] = e.infer(i, bias.over(votes[i]).widened(kindBias), beliefs[i].Spread, unfinished[i])
		case e.seen[i].weight > 0:
			beliefs[i] = e.infer(i, gauss{precision: 1 / (noIdea * noIdea)}, beliefs[i].Spread, unfinished[i])
		default:
			beliefs[i] = fromUnfinished(unfinished[i])
		}
	}
	return beliefs
}

// sharedVariance is the scatter of tasks about their estimates, over all classes.
func (e *Estimator) sharedVariance() float64 {
	scatter, weight := spreadWeight*statedSpread*statedSpread, float64(spreadWeight)
	for i, m := range e.seen {
		if e.classes[i].Stated {
			scatter, weight = scatter+m.scatter(), weight+max(0, m.weight-1)
		}
	}
	return scatter / weight
}

func (e *Estimator) spread(class int, assumed float64) float64 {
	if !e.classes[class].Stated {
		assumed = unstatedSpread * unstatedSpread
	}
	m := e.seen[class]
	return max(leastSpread, math.Sqrt((spreadWeight*assumed+m.scatter())/(spreadWeight+max(0, m.weight-1))))
}

// finished is what a class's finished tasks say of the logarithm of its mean ratio.
func (e *Estimator) finished(class int, spread float64) gauss {
	m, variance := e.seen[class], spread*spread
	return gauss{m.weight / variance, (m.sum + m.weight*variance/2) / variance}
}

// infer finds the likeliest mean ratio by Newton's method. An unfinished task pulls it up with
// the hazard of having lasted so long.
func (e *Estimator) infer(class int, prior gauss, spread float64, unfinished []Sample) Belief {
	known := prior.times(e.finished(class, spread))
	mean, precision := known.mean(), known.precision
	for range newtonSteps {
		slope := known.weighted - known.precision*mean
		precision = known.precision
		for _, s := range unfinished {
			z := (logRatio(s) - mean + spread*spread/2) / spread
			h, w := hazard(z), e.weight(s)
			slope += w * h / spread
			precision += w * h * (h - z) / (spread * spread)
		}
		mean += slope / precision
	}
	return Belief{Scale: math.Exp(mean), Spread: spread, Doubt: 1 / math.Sqrt(precision), Worst: e.worst[class] / math.Exp(mean)}
}

// fromUnfinished is all that can be said of a class with no estimate and no result: its tasks
// take longer than the running ones have so far.
func fromUnfinished(unfinished []Sample) Belief {
	b := Belief{Spread: unstatedSpread, Doubt: unstatedSpread, Guessed: true}
	for _, s := range unfinished {
		b.Scale += outlasting * s.Took / float64(len(unfinished))
	}
	return b
}
