package controller_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

const (
	tag      = "test"
	bootTime = 10 * time.Second
	taskTime = 100 * time.Second
)

// A bed is a real controller and store in virtual time. It plays their cloud and engine itself.
type bed struct {
	t     *testing.T
	store *store.Store
	*controller.Controller

	mu        sync.Mutex
	vms       map[string]bool
	listeners map[string]engines.Listener
	notices   []controller.Notice
	results   map[autoscaler.Attempt]bool // delivered, and whether they have been dropped
	// The next calls fail with these, and the next VMs never join.
	startErrors, stopErrors, listErrors []error
	faults                              []error // of the next VMs to be listed
	room                                int     // for VMs, if more than one
	price                               float64 // of a VM, if it has one
	fuse                                time.Duration
	budget                              *float64 // of a job that is served
	mute                                int
	lasting                             bool
	gauge                               *rating.Gauge
	reruns                              store.JobID
	began                               []string // the VM of each attempt
}

func withBed(t *testing.T, test func(*bed)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bed{t: t, vms: map[string]bool{}, listeners: map[string]engines.Listener{}, results: map[autoscaler.Attempt]bool{}}
		var err error
		b.store, err = store.Open(t.TempDir())
		b.must(err)
		defer b.store.Close()
		test(b)
		time.Sleep(time.Hour) // for what the bed still has under way
	})
}

func (b *bed) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bed) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

func (b *bed) start() {
	only := providers.Type{Name: "one", Resources: jobs.Resources{CPUs: 1}, MIPS: providers.ReferenceMIPS, Max: max(1, b.room), Price: b.price}
	cloud := &providers.Cloud{WAN: math.Inf(1), Pools: []providers.Pool{
		{Name: "lab", Paid: b.price > 0, SelfDestruct: b.fuse.Seconds(), Boot: bootTime.Seconds(), Bandwidth: math.Inf(1), Types: []providers.Type{only}},
	}}
	var err error
	b.Controller, err = controller.Start(b.t.Context(), controller.Config{
		Cloud: cloud, Pools: []controller.Pool{{Provider: b, Engine: b}}, Store: b.store, Tag: tag, Lasting: b.lasting, Gauge: b.gauge,
		Notify: func(n controller.Notice) { b.locked(func() { b.notices = append(b.notices, n) }) },
	})
	b.must(err)
}

func (b *bed) graph(name string) *workflow.Graph {
	graph, err := workflow.Build(&jobs.Job{Name: name, Dir: "/nowhere", Tasks: []jobs.Task{
		{ID: "task", Run: "work", Resources: jobs.Resources{CPUs: 1}, Runtime: taskTime, HasRuntime: true},
	}})
	b.must(err)
	return graph
}

func (b *bed) submit(name string) *controller.Job {
	job, err := b.Submit(b.t.Context(), controller.Submission{Source: name, Graph: b.graph(name)})
	b.must(err)
	return job
}

// finish expects the jobs to be done, and nothing to be left in the cloud or the store.
func (b *bed) finish(all ...*controller.Job) {
	b.t.Helper()
	for _, job := range all {
		select {
		case <-job.Ended():
		case <-time.After(time.Hour):
		}
		if status := b.Status(job); status.State != autoscaler.JobDone {
			b.t.Errorf("the job is %s: %s", status.State, status.Why)
		}
	}
	b.must(b.Close(time.Hour))
	time.Sleep(time.Second)
	listed, _ := b.List(b.t.Context())
	if stored, err := b.store.VMs(tag); err != nil || len(stored)+len(listed) > 0 {
		b.t.Errorf("the store has %v, %v and the cloud has %v", stored, err, listed)
	}
}

func (b *bed) expectLosses(want ...autoscaler.Loss) {
	b.t.Helper()
	var got []autoscaler.Loss
	for _, n := range b.notices {
		if lost, ok := n.(controller.VMLost); ok {
			got = append(got, lost.Cause)
		}
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("VMs were lost to %q, want %q", got, want)
	}
}

func pop(queue *[]error) (err error) {
	if len(*queue) > 0 {
		err, *queue = (*queue)[0], (*queue)[1:]
	}
	return err
}

func (b *bed) Start(_ context.Context, r providers.Request) error {
	if stored, _ := b.store.VMs(tag); !slices.ContainsFunc(stored, func(vm store.VM) bool { return vm.Name == r.Name }) {
		b.t.Errorf("%s was started before its intent was stored", r.Name)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	err := pop(&b.startErrors)
	if !errors.Is(err, providers.ErrNoCapacity) {
		b.vms[r.Name] = true // a call that fails may yet have worked
	}
	if listener := b.listeners[r.Name]; err == nil && b.mute > 0 {
		b.mute--
	} else if err == nil {
		time.AfterFunc(bootTime, func() {
			if listener.Enroll([]byte(r.Name)) == nil {
				listener.Reachable(true)
			}
		})
	}
	return err
}

func (b *bed) Stop(_ context.Context, name string) (err error) {
	b.locked(func() {
		if err = pop(&b.stopErrors); err == nil {
			delete(b.vms, name)
		}
	})
	return err
}

func (b *bed) List(context.Context) (listed []providers.Instance, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := pop(&b.listErrors); err != nil {
		return nil, err
	}
	for name := range b.vms {
		listed = append(listed, providers.Instance{Name: name, Err: pop(&b.faults)})
	}
	return listed, nil
}

func (*bed) Console(context.Context, string) (string, error) { return "", errCloud }

func (b *bed) Admit(vm string, l engines.Listener) providers.Join {
	b.locked(func() { b.listeners[vm] = l })
	return providers.Join{}
}

func (b *bed) Adopt(vm string, _ []byte, l engines.Listener) { b.Admit(vm, l) }

// Rate finds every VM half as fast as the reference.
func (b *bed) Rate(vm string, _ int) { b.locked(func() { go b.listeners[vm].Rated(500) }) }

func (b *bed) Dismiss(vm string) { b.locked(func() { delete(b.listeners, vm) }) }

func (b *bed) Run(vm string, t *engines.Task) {
	b.locked(func() { b.began = append(b.began, vm) })
	time.AfterFunc(taskTime, func() {
		b.locked(func() {
			if l := b.listeners[vm]; l != nil && b.vms[vm] {
				b.results[t.Attempt] = false
				l.Ended(&engines.Result{Attempt: t.Attempt, Elapsed: taskTime})
			}
		})
	})
}

// Drop relies on each job's having one task, and an id that follows from its run's.
func (b *bed) Drop(_ string, a autoscaler.Attempt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, delivered := b.results[a]; delivered {
		stored := false
		if err := b.store.Successes(store.JobID(a.Job)-b.reruns, func(store.Success) { stored = true }); err != nil || !stored {
			b.t.Errorf("the result of %v was dropped before it was stored: %v", a, err)
		}
		b.results[a] = true
	}
}
