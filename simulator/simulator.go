// Package simulator drives the scaling loop in virtual time, against a world that may differ from
// the estimates and may fail. It holds no scheduling logic: what it shows is what a run would do.
package simulator

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/policy"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A Job is one submission. It is accepted whether or not its terms can be met.
type Job struct {
	Graph   *workflow.Graph
	Owner   string
	Arrival float64    // seconds after the start
	Terms   *sla.Terms // nil for the job's own
	Lessons []sla.Lesson
	// Actual gives each task's true runtime on a 1000 MIPS core, which the loop never sees.
	// If it is nil, tasks take what is Expected of them.
	Actual []float64
	// Busy gives the share of its cores that each task truly uses, which the loop sees when it ends.
	// If it is nil, tasks report no usage and never slow each other.
	Busy []float64

	expected plan.Forecast // if Actual is nil
}

func (j *Job) runtime(n workflow.Node) float64 {
	if j.Actual == nil {
		return j.expected.Runtime(j.Graph, n)
	}
	return j.Actual[n]
}

func (j Job) terms() sla.Terms {
	if j.Terms != nil {
		return *j.Terms
	}
	return j.Graph.Job().Terms
}

// Options describe the world. With the zero Options it follows the estimates and never fails.
type Options struct {
	// Start is the date at which virtual time begins, for deadlines that are dates.
	Start  time.Time
	Seed   uint64
	Faults Faults
	// TrustEstimates drops the safety margin, and NoMonitor keeps to the first plan.
	TrustEstimates, NoMonitor bool
	// NoTrace leaves the attempts out of the trace, which saves nearly all of its time and memory.
	NoTrace bool
	// Effort scales the searches for plans. Zero means 1.
	Effort float64
	// Private, if set, gives one pool hosts, people's VMs and a steward.
	Private *Private
	// Observe, if set, is told of every action.
	Observe func(now float64, a autoscaler.Action)
}

// A Result is how a simulation went.
type Result struct {
	Trace *trace.Trace
	// Graphs are those of Trace.Jobs.
	Graphs []*workflow.Graph
	Jobs   []Outcome // in the order given
}

// An Outcome is how one job went.
type Outcome struct {
	autoscaler.JobStatus
	// Unmet is what a real run would have refused the job for, if anything.
	Unmet   *plan.Refusal
	Replans int
	// LateTasks were done after the deadline.
	LateTasks int
	Lessons   []sla.Lesson
}

const rounding = 1e-4 // seconds

// OnTime reports whether the job was done by its deadline.
func (o Outcome) OnTime() bool {
	return o.State == autoscaler.JobDone && o.Finish <= o.Goal.Deadline+rounding
}

// ErrStalled means that a job had not ended and nothing more was going to happen.
var ErrStalled = errors.New("the simulation stalled before every job had ended")

// A world is everything outside the loop.
type world struct {
	Options
	now        float64
	agenda     agenda
	scaler     *autoscaler.Scaler
	recorder   *autoscaler.Recorder
	pools      []*simulated.Provider
	vms        map[plan.VMID]*providers.Offer
	processors map[plan.VMID]*processor
	jobs       []Job
	outcomes   []Outcome
	accepted   []*workflow.Graph
	stage      *Stage // nil without a Private
	open       int    // jobs that have not ended
}

// Run simulates jobs on a cloud until they have ended and every VM is released.
func Run(ctx context.Context, cloud *providers.Cloud, jobs []Job, options Options) (*Result, error) {
	return runUntil(ctx, cloud, jobs, options, (*world).over)
}

func (w *world) over() bool {
	return w.open == 0 && len(w.vms) == 0 && (w.stage == nil || w.now >= w.Private.Until)
}

func runUntil(ctx context.Context, cloud *providers.Cloud, jobs []Job, options Options, enough func(*world) bool) (*Result, error) {
	if err := cloud.Check(); err != nil {
		return nil, err
	}
	w := newWorld(cloud, jobs, options)
	for steps := 0; !enough(w); steps++ {
		if steps%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var event autoscaler.Event = autoscaler.Tick{}
		at := w.scaler.NextWake()
		if next := w.agenda.next(); next <= at && !math.IsInf(next, 1) {
			at, event = w.agenda.pop()
		}
		if math.IsInf(at, 1) || at > horizon || w.stage != nil && at > w.Private.Until+privateHorizon {
			return nil, ErrStalled
		}
		w.now = max(w.now, at)
		w.step(ctx, event)
	}
	for i := range w.outcomes {
		w.outcomes[i].JobStatus, w.outcomes[i].Lessons = w.scaler.Job(plan.JobID(i)), w.scaler.Lessons(plan.JobID(i))
	}
	return &Result{Trace: w.recorder.Trace(), Graphs: w.accepted, Jobs: w.outcomes}, nil
}

func (w *world) step(ctx context.Context, event autoscaler.Event) {
	if c, ok := event.(cue); ok {
		c.do(ctx)
		return
	}
	for _, action := range w.scaler.Step(w.now, event) {
		w.perform(ctx, action)
	}
}

// horizon ends a simulation that would wait for ever, as for a pool that never has room.
// A private cloud is surveyed all the while, so it has a nearer one.
const horizon, privateHorizon = 1e11, 30 * 24 * 3600

func newWorld(cloud *providers.Cloud, jobs []Job, options Options) *world {
	w := &world{
		Options: options, scaler: autoscaler.New(cloud), vms: map[plan.VMID]*providers.Offer{},
		jobs: make([]Job, len(jobs)), outcomes: make([]Outcome, len(jobs)), open: len(jobs), processors: map[plan.VMID]*processor{},
	}
	if w.recorder = autoscaler.NewRecorder(w.scaler, 0); options.Effort > 0 {
		w.scaler.Effort = options.Effort
	}
	for i := range cloud.Pools {
		rng := rand.New(rand.NewPCG(options.Seed, uint64(i)))
		pool := simulated.New(&cloud.Pools[i], options.Faults.Faults, rng, func() float64 { return w.now })
		w.pools = append(w.pools, pool.Provider("simulator"))
	}
	if options.Private != nil {
		w.setStage(options.Private, cloud)
	}
	for i, job := range jobs {
		if job.Actual == nil {
			job.expected = beliefs(job.Graph, job.Lessons)
		}
		w.jobs[i] = job
		submitted := options.Start.Add(units.Seconds(job.Arrival))
		w.outcomes[i].Goal = job.terms().Goal(submitted, job.Arrival)
		w.agenda.add(job.Arrival, autoscaler.Submit{
			Job: plan.JobID(i), Graph: job.Graph, Owner: job.Owner, Goal: w.outcomes[i].Goal,
			BestEffort: true, TrustEstimates: options.TrustEstimates, NoMonitor: options.NoMonitor, Lessons: job.Lessons,
		})
	}
	return w
}

func (w *world) perform(ctx context.Context, action autoscaler.Action) {
	if _, attempt := action.(autoscaler.AttemptEnded); !attempt || !w.NoTrace {
		w.recorder.Record(action)
	}
	if w.Observe != nil {
		w.Observe(w.now, action)
	}
	switch a := action.(type) {
	case autoscaler.MakePlan:
		w.agenda.add(w.now, autoscaler.Planned{Plan: policy.Plan(a.Snapshot)})
	case autoscaler.StartVM:
		w.startVM(ctx, a)
	case autoscaler.StopVM:
		_ = w.pools[w.vms[a.VM].PoolIndex].Stop(ctx, vmName(a.VM)) // a simulated pool always stops
		delete(w.vms, a.VM)
		delete(w.processors, a.VM)
		w.agenda.add(w.now, autoscaler.VMStopped{VM: a.VM})
	case autoscaler.RunTask:
		if took, ended := w.Faults.Attempt(w.Seed, &w.jobs[a.Job], a.Attempt, w.vms[a.VM].Speed()); w.jobs[a.Job].Busy != nil {
			w.compute(a, took, ended)
		} else {
			w.agenda.add(w.now+took, ended)
		}
	case autoscaler.KillTask:
		w.kill(a)
	case autoscaler.Accepted:
		w.outcomes[a.Job].Unmet, w.accepted = a.Unmet, append(w.accepted, w.jobs[a.Job].Graph)
	case autoscaler.AttemptEnded:
		if o := &w.outcomes[a.Job]; a.Outcome == trace.Done && a.End > o.Goal.Deadline+rounding {
			o.LateTasks++
		}
	case autoscaler.Replanned:
		w.outcomes[a.Job].Replans++
	case autoscaler.FromSteward:
		w.stage.perform(a.Action)
	case autoscaler.JobEnded:
		if w.open--; w.open == 0 {
			w.agenda.add(w.now, autoscaler.Shutdown{})
		}
	default:
	}
}

func vmName(id plan.VMID) string { return strconv.Itoa(int(id)) }

func (w *world) startVM(ctx context.Context, a autoscaler.StartVM) {
	pool, name := w.pools[a.Offer.PoolIndex], vmName(a.VM)
	w.vms[a.VM] = a.Offer
	if err := pool.Start(ctx, providers.Request{Name: name, Type: *a.Offer.Type, Spot: a.Offer.Spot, Host: a.Host}); err != nil {
		w.agenda.add(w.now, autoscaler.VMLost{VM: a.VM, Cause: autoscaler.NoCapacity})
		return
	}
	fate, cause := pool.Fate(name), autoscaler.Vanished
	switch {
	case fate.Reclaimed:
		cause = autoscaler.Reclaimed
	case fate.Joins > fate.Ends:
		cause = autoscaler.BootFailed
	}
	w.agenda.add(fate.Joins, autoscaler.VMJoined{VM: a.VM})
	w.agenda.add(fate.Ends, autoscaler.VMLost{VM: a.VM, Cause: cause})
}
