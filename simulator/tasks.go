package simulator

import (
	"math"
	"math/rand/v2"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// Assumed is the runtime, in seconds, of a task of which nothing at all is known.
const Assumed = 60

// beliefs returns what is believed of each class of a job's tasks before any has run.
func beliefs(g *workflow.Graph, lessons []sla.Lesson) plan.Forecast {
	forecast := plan.Forecast(sla.NewEstimator(plan.Classes(g), lessons, false).Beliefs(nil))
	for class := range forecast {
		if forecast[class].Guessed {
			forecast[class].Scale = Assumed
		}
	}
	return forecast
}

// Expected returns each task's estimate as earlier runs have corrected it, or else Assumed.
func Expected(g *workflow.Graph, lessons []sla.Lesson) []float64 {
	return runtimes(g, beliefs(g, lessons))
}

func runtimes(g *workflow.Graph, forecast plan.Forecast) []float64 {
	runtime := make([]float64, g.Tasks())
	for n := range runtime {
		runtime[n] = forecast.Runtime(g, workflow.Node(n))
	}
	return runtime
}

// Actual returns the runtimes that one job states for the tasks of another, matched by id.
func Actual(g, actual *workflow.Graph) ([]float64, error) {
	stated := make(map[string]float64, actual.Tasks())
	for n := range workflow.Node(actual.Tasks()) {
		if spec := actual.Spec(n); spec.HasRuntime {
			stated[actual.ID(n)] = spec.Runtime.Seconds()
		}
	}
	runtime := make([]float64, g.Tasks())
	for n := range workflow.Node(g.Tasks()) {
		var found bool
		if runtime[n], found = stated[g.ID(n)]; !found {
			return nil, g.Task(n).At.Errorf("%s gives no actual runtime for the task %q", actual.Spec(0).At.File, g.ID(n))
		}
	}
	return runtime, nil
}

// Unknown counts the tasks whose runtime has to be Assumed.
func Unknown(g *workflow.Graph, lessons []sla.Lesson) (count int) {
	forecast := beliefs(g, lessons)
	for n := range workflow.Node(g.Tasks()) {
		if class, _ := plan.ClassOf(g, n); forecast[class].Guessed {
			count++
		}
	}
	return count
}

// Attempt decides how long an attempt takes and how it ends. Its luck depends on the seed and on
// which attempt it is, not on the schedule, so that policies are compared in the same world.
func (f *Faults) Attempt(seed uint64, job *Job, a autoscaler.Attempt, speed float64) (float64, autoscaler.TaskEnded) {
	took, ended := job.runtime(a.Task)/speed, autoscaler.TaskEnded{Attempt: a}
	if f.Noise > 0 || f.Straggler > 0 || f.TaskFailure > 0 {
		rng := rand.New(rand.NewPCG(seed<<20+uint64(a.Number), uint64(a.Job)<<32|uint64(a.Task)))
		took *= scatter(rng, f.Noise)
		if rng.Float64() < f.Straggler {
			took *= 2 + 2*rng.Float64()
		}
		if rng.Float64() < f.TaskFailure {
			took, ended.Failed, ended.ExitCode = took*rng.Float64(), true, 1
		}
	}
	if limit := job.Graph.Shape(a.Task).Timeout.Seconds(); limit > 0 && took > limit {
		took, ended.Failed, ended.ExitCode = limit, true, -1
	}
	return took, ended
}

// scatter draws a log-normal factor whose mean is 1.
func scatter(rng *rand.Rand, spread float64) float64 {
	return math.Exp(spread*rng.NormFloat64() - spread*spread/2)
}
