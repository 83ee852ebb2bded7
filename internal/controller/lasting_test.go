package controller_test

import (
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// serve starts a lasting controller on a job that is new or, the second time, unfinished.
func (b *bed) serve(g *workflow.Graph) *controller.Job {
	b.lasting = true
	b.start()
	run, err := b.store.BeginRun("job", false)
	b.must(err)
	b.locked(func() { b.reruns = store.JobID(run.ID) - run.Job })
	job, err := b.Prepare(controller.Entry{Run: run, Graph: g})
	b.must(err)
	b.Restore([]*controller.Job{job})
	return job
}

// expectDone also expects the job's one task to have had a single result, from the last VM that began it.
func (b *bed) expectDone(job *controller.Job) {
	b.t.Helper()
	<-job.Ended()
	b.finish()
	var results []string
	b.must(b.store.Successes(1, func(s store.Success) { results = append(results, s.VM) }))
	if !slices.Equal(results, b.began[len(b.began)-1:]) {
		b.t.Errorf("the task began on %q, and has results from %q", b.began, results)
	}
}

func TestALastingControllerOutlivesABadPool(t *testing.T) {
	withBed(t, func(b *bed) {
		b.startErrors = []error{providers.ErrConfig, providers.ErrConfig}
		job := b.serve(b.graph("job"))
		time.Sleep(time.Second)
		if why := b.Why(job, workflow.None); !slices.Contains(why, "Pool lab cannot start VMs: bad configuration.") {
			b.t.Errorf("the explanation is %q", why)
		}
		b.expectDone(job)
	})
}

func TestTheLateResultOfAVanishedVMIsIgnored(t *testing.T) {
	withBed(t, func(b *bed) {
		job := b.serve(b.graph("job"))
		time.Sleep(2 * bootTime)
		var first engines.Listener
		b.locked(func() { first = b.listeners[b.began[0]] })
		first.Reachable(false)
		time.Sleep(taskTime)
		first.Reachable(true)
		for number := range int32(2) {
			first.Ended(&engines.Result{Attempt: autoscaler.Attempt{Job: 1, Number: number + 1}})
		}
		b.expectDone(job)
		b.expectLosses(autoscaler.Vanished)
	})
}

func TestARestartWaitsForASilentVMAndThenGivesItUp(t *testing.T) {
	withBed(t, func(b *bed) {
		b.serve(b.graph("job"))
		time.Sleep(2 * bootTime)
		b.Leave()
		restarted, job := time.Now(), b.serve(b.graph("job"))
		if <-b.Restored(); time.Since(restarted) < time.Minute {
			b.t.Errorf("dispatch began after %s", time.Since(restarted))
		}
		b.expectDone(job)
		b.expectLosses(autoscaler.Vanished)
	})
}

func TestARestartStopsTheVMsThatNeverJoined(t *testing.T) {
	withBed(t, func(b *bed) {
		b.mute = 1
		b.serve(b.graph("job"))
		time.Sleep(bootTime)
		b.Leave()
		b.expectDone(b.serve(b.graph("job")))
		b.expectLosses()
	})
}

func TestAnEndedJobLeavesMemory(t *testing.T) {
	withBed(t, func(b *bed) {
		g := b.graph("job")
		trace := weak.Make(g)
		job := b.serve(g)
		<-job.Ended()
		time.Sleep(time.Second)
		if runtime.GC(); trace.Value() != nil {
			b.t.Error("its graph is still held")
		}
		b.expectDone(job)
	})
}
