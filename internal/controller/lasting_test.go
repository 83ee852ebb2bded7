package controller_test

import (
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// serve starts a lasting controller on a job that is new or, the second time, unfinished.
func (b *bed) serve(g *workflow.Graph) *controller.Job {
	b.lasting = true
	b.start()
	run, err := b.store.BeginRun("job", false)
	b.must(err)
	b.locked(func() { b.reruns = store.JobID(run.ID) - run.Job })
	job, err := b.Prepare(controller.Entry{Run: run, Graph: g, Terms: sla.Terms{Budget: b.budget}})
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

func TestTheWaitForASilentVMKeepsToTheBudget(t *testing.T) {
	const fuse, quiet = 20 * time.Second, "spillway-test-9-99"
	for budget, kept := range map[float64]bool{170: false, 1000: true} {
		withBed(t, func(b *bed) {
			b.price, b.fuse, b.budget, b.room = 3600, fuse, &budget, 2
			began := time.Now()
			b.serve(b.graph("job"))
			time.Sleep(taskTime)
			b.Leave()
			other := store.VM{Name: quiet, Pool: "lab", Type: "one", Requested: time.Now()}
			b.must(b.store.Commit(store.Together(
				store.AddVM(tag, other), store.AddRental(store.Rental{VM: other, Serial: 99, Job: 1}), store.SetBadge(quiet, []byte(quiet), time.Now()))))
			b.locked(func() { b.vms[quiet] = true })
			time.Sleep(fuse / 2)
			job := b.serve(b.graph("job"))
			b.locked(func() {
				b.listeners[b.began[0]].Found([]engines.Held{{Attempt: autoscaler.Attempt{Job: plan.JobID(1 + b.reruns), Number: 1}}})
				b.listeners[b.began[0]].Reachable(true)
			})

			time.Sleep(50 * time.Second)
			run, err := b.store.BeginRun("job", false)
			b.must(err)
			b.locked(func() {
				if due := (time.Since(began) + fuse).Seconds(); b.vms[b.began[0]] != kept || run.Spent > budget || kept && run.Spent < due {
					t.Errorf("of %v, %v is charged, where a self-destruct would cost %v, and the VMs are %v", budget, run.Spent, due, b.vms)
				}
			})
			<-job.Ended()
			b.finish()
		})
	}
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
