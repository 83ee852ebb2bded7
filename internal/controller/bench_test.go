package controller_test

import (
	"context"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/testbed/bench"
	"github.com/spillway/spillway/workflow"
)

// A rig is a real controller and store in real time, whose VMs join at once and never end a task.
type rig struct {
	*controller.Controller
	engines.Engine // what a rig leaves out is not called
	b              *testing.B
	listeners, vms sync.Map
	running, plans atomic.Int64
}

func newRig(b *testing.B, vms int) *rig {
	r := &rig{b: b}
	state, err := store.Open(b.TempDir())
	r.must(err)
	only := providers.Type{Name: "one", Resources: jobs.Resources{CPUs: 1}, MIPS: providers.ReferenceMIPS, Max: vms}
	r.Controller, err = controller.Start(b.Context(), controller.Config{
		Cloud: &providers.Cloud{WAN: math.Inf(1), Pools: []providers.Pool{{Name: "lab", Bandwidth: math.Inf(1), Types: []providers.Type{only}}}},
		Pools: []controller.Pool{{Provider: r, Engine: r}}, Store: state, Tag: tag,
		Notify: func(n controller.Notice) {
			switch n.(type) {
			case controller.JobAccepted, controller.Replanned:
				r.plans.Add(1)
			}
		},
	})
	r.must(err)
	b.Cleanup(func() {
		r.must(r.Close(time.Minute))
		r.must(state.Close())
	})
	return r
}

func (r *rig) must(err error) {
	if err != nil {
		r.b.Fatal(err)
	}
}

func (r *rig) sweep(tasks int) controller.Submission {
	axis := jobs.Axis{Names: []string{"i"}}
	for i := range tasks {
		axis.Cells = append(axis.Cells, strconv.Itoa(i))
	}
	graph, err := workflow.Build(&jobs.Job{Dir: "/nowhere", Tasks: []jobs.Task{{
		ID: "task", Each: &jobs.Sweep{Axes: []jobs.Axis{axis}}, Run: "work", Resources: jobs.Resources{CPUs: 1}, Runtime: time.Hour, HasRuntime: true,
	}}})
	r.must(err)
	return controller.Submission{Source: "sweep", Fresh: true, Graph: graph}
}

func (r *rig) submit(s controller.Submission) *controller.Job {
	job, err := r.Submit(r.b.Context(), s)
	r.must(err)
	return job
}

func await(count *atomic.Int64, least int64) {
	for count.Load() < least {
		time.Sleep(time.Millisecond)
	}
}

func (r *rig) Start(_ context.Context, request providers.Request) error {
	r.vms.Store(request.Name, true)
	if l, ok := r.listeners.Load(request.Name); ok {
		l.(engines.Listener).Reachable(true)
	}
	return nil
}

func (r *rig) Stop(_ context.Context, name string) error {
	r.vms.Delete(name)
	return nil
}

func (r *rig) List(context.Context) (listed []providers.Instance, _ error) {
	for name := range r.vms.Range {
		listed = append(listed, providers.Instance{Name: name.(string)})
	}
	return listed, nil
}

func (r *rig) Admit(vm string, l engines.Listener) providers.Join {
	r.listeners.Store(vm, l)
	return providers.Join{}
}

func (*rig) Console(context.Context, string) (string, error) { return "", nil }
func (r *rig) Run(string, *engines.Task)                     { r.running.Add(1) }
func (*rig) Drop(string, autoscaler.Attempt)                 {}
func (*rig) Dismiss(string)                                  {}

// BenchmarkStartVMs lasts from a submission until each of n VMs has a task.
func BenchmarkStartVMs(b *testing.B) {
	bench.Sizes(b, 5000, func(b *testing.B, n int) {
		bench.Fresh(b, func() func() {
			r := newRig(b, n)
			job := r.sweep(n)
			return func() { r.submit(job); await(&r.running, int64(n)) }
		})
	})
}

// BenchmarkReconcile compares n VMs with their pool's listing.
func BenchmarkReconcile(b *testing.B) {
	bench.Sizes(b, 5000, func(b *testing.B, n int) {
		r := newRig(b, n)
		r.submit(r.sweep(n))
		await(&r.running, int64(n))
		bench.Loop(b, r.Reconcile)
	})
}

// BenchmarkPause plans n tasks on 100 VMs, and plans them again. It reports the longest that the
// loop left anything waiting during each.
func BenchmarkPause(b *testing.B) {
	bench.Sizes(b, 1_000_000, func(b *testing.B, n int) {
		var first, later time.Duration
		bench.Fresh(b, func() func() {
			r := newRig(b, 100)
			sweep := r.sweep(n)
			return func() {
				var job *controller.Job
				first = max(first, r.longestPause(func() { job = r.submit(sweep); await(&r.running, 100) }))
				later = max(later, r.longestPause(func() {
					plans := r.plans.Load()
					_, err := r.Amend(job, sla.Terms{}, time.Now(), func(float64) error { return nil })
					r.must(err)
					await(&r.plans, plans+1)
				}))
			}
		})
		b.ReportMetric(first.Seconds()*1000, "ms-pause-at-first")
		b.ReportMetric(later.Seconds()*1000, "ms-pause-at-replan")
	})
}

func (r *rig) longestPause(during func()) (longest time.Duration) {
	var over atomic.Bool
	var asking sync.WaitGroup
	asking.Go(func() {
		for ; !over.Load(); time.Sleep(200 * time.Microsecond) {
			began := time.Now()
			r.Trace() // there is none, so it only waits for the loop
			longest = max(longest, time.Since(began))
		}
	})
	during()
	over.Store(true)
	asking.Wait()
	return longest
}
