package simulator

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A Quote is what a job is expected to take and to cost.
type Quote struct {
	// Expected is the run in which every task takes what is expected of it.
	Expected     *Result
	Finish, Cost Range
	// Caveat is why the quick or the slow run was not done, if one was not. The ranges then reach
	// only as far as that run came.
	Caveat string
}

// A Range spans the expected run, a quick one and a slow one.
type Range struct {
	Low      float64 `json:"low"`
	Expected float64 `json:"expected"`
	High     float64 `json:"high"`
}

func rangeOf(expected, a, b float64) Range {
	return Range{min(expected, a, b), expected, max(expected, a, b)}
}

const (
	// The quick and slow runs are this many standard deviations out: one job in ten lies beyond each.
	rangeDeviations = 1.28
	// sideEffort is for the runs that only bound or compare.
	// Among very many tasks the first fleet that fits is nearly the best, and largeSideEffort looks no further.
	sideEffort, largeSideEffort = 0.3, 0.05
	// A larger job is quoted by first plans alone, each told its runtimes instead of learning them.
	// Among so many tasks they show early, and the monitor has little to add.
	watchedQuote = 20_000
	// Runs of jobs larger than this take so much memory that only two are made at a time.
	largeJob = 200_000
)

// MakeQuote simulates a job three times: with its runtimes as expected, and with all of them as
// much shorter and longer as their doubt allows, each scattered by its class's spread.
func MakeQuote(ctx context.Context, cloud *providers.Cloud, job Job, options Options) (*Quote, error) {
	foretold := job.Graph.Tasks() > watchedQuote
	options.NoMonitor = options.NoMonitor || foretold
	runs := []func() (*Result, error){func() (*Result, error) { return Run(ctx, cloud, []Job{job}, options) }}
	for _, deviations := range []float64{-rangeDeviations, rangeDeviations} {
		if options.TrustEstimates {
			break
		}
		runs = append(runs, func() (*Result, error) {
			other := job
			if foretold {
				other.Lessons = foretell(job, deviations)
			} else {
				other.Actual = astray(job, deviations, options.Seed)
			}
			return sketch(ctx, cloud, other, options.aside(job))
		})
	}
	results, err := together(job, runs)
	if err != nil {
		return nil, err
	}
	expected, quick, slow := results[0].Jobs[0], results[len(results)/2].Jobs[0], results[len(results)-1].Jobs[0]
	quote := &Quote{Expected: results[0]}
	for _, o := range []*Outcome{&quick, &slow} {
		if o.State != autoscaler.JobDone {
			quote.Caveat = cmp.Or(o.Why, "tasks run into their timeouts")
			o.Finish, o.Spent = max(o.Finish, expected.Finish), max(o.Spent, expected.Spent)
		}
	}
	quote.Finish = rangeOf(expected.Finish, quick.Finish, slow.Finish)
	quote.Cost = rangeOf(expected.Spent, quick.Spent, slow.Spent)
	return quote, nil
}

func (o Options) aside(job Job) Options {
	share := sideEffort
	if job.Graph.Tasks() > watchedQuote {
		share = largeSideEffort
	}
	o.Effort, o.NoTrace, o.Observe = cmp.Or(o.Effort, 1)*share, true, nil
	return o
}

func astray(job Job, deviations float64, seed uint64) []float64 {
	forecast := beliefs(job.Graph, job.Lessons)
	for class := range forecast {
		forecast[class].Scale *= math.Exp(deviations * forecast[class].Doubt)
	}
	actual, rng := runtimes(job.Graph, forecast), rand.New(rand.NewPCG(seed, math.Float64bits(deviations)))
	for n := range actual {
		class, _ := plan.ClassOf(job.Graph, workflow.Node(n))
		actual[n] *= scatter(rng, forecast[class].Spread)
	}
	return actual
}

func foretell(job Job, deviations float64) (lessons []sla.Lesson) {
	classes := plan.Classes(job.Graph)
	forecast, learned := beliefs(job.Graph, job.Lessons), sla.NewEstimator(classes, job.Lessons, false)
	for i, class := range classes {
		b := forecast[i]
		if class.Stated && class.Typical == 0 {
			continue // it has no tasks
		}
		mean := math.Log(b.Scale) + deviations*b.Doubt - b.Spread*b.Spread/2
		lessons = append(lessons, sla.Lesson{Kind: class.Kind, Stated: class.Stated, Samples: math.Inf(1), Mean: mean, Spread: b.Spread, Profile: *learned.Profile(i)})
	}
	return lessons
}

// together makes several runs of one job side by side.
func together(job Job, runs []func() (*Result, error)) ([]*Result, error) {
	var group errgroup.Group
	if group.SetLimit(runtime.GOMAXPROCS(0)); job.Graph.Tasks() > largeJob {
		group.SetLimit(2)
	}
	results := make([]*Result, len(runs))
	for i, run := range runs {
		group.Go(func() (err error) {
			results[i], err = run()
			return err
		})
	}
	return results, group.Wait()
}
