package soak

import (
	"errors"
	"fmt"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A job is one that somebody has written.
type job struct {
	simulator.Job
	id                   plan.JobID
	bestEffort, canceled bool
}

func span(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// populate decides what people will ask for. They ask again until they have an answer.
func (w *world) populate() {
	w.settleTenants()
	d := w.rng
	w.often(oneOf(d, 0, 1, 2.0), w.submitJob)
	w.often(oneOf(d, 0, 1, 4.0), w.askLease)
	w.often(oneOf(d, 0, 0, 1.0), w.addWakeup)
	w.often(oneOf(d, 0, 0, 1.0), func() {
		w.ask(func(key steward.Origin) steward.Request {
			return steward.Create{Origin: key, Name: "new" + key.Key, Machine: machineOf(oneOf[int32](d, 1, 2, 4))}
		}, nil)
	})
	w.often(oneOf(d, 0, 0, 0, 1.0), w.discard)
	w.often(oneOf(d, 0, 2, 8.0), func() {
		if len(w.tenants) > 0 {
			vm := oneOf(d, w.tenants...).id
			w.insist(oneOf[steward.Request](d, steward.Sleep{VM: vm}, steward.Rouse{VM: vm}, steward.Rouse{VM: vm}, steward.Pin{VM: vm, Pinned: d.chance(0.6)}), nil)
		}
	})
}

// whenUp calls do once there is a service that has taken over from the last.
func (w *world) whenUp(do func(*service)) {
	if s := w.service; s != nil && s.restored {
		do(s)
	} else {
		w.after(20, func() { w.whenUp(do) })
	}
}

func (w *world) ask(write func(steward.Origin) steward.Request, granted func(id string)) {
	w.insist(write(steward.Origin{Admin: true, Key: fmt.Sprint(w.rng.Uint32())}), granted)
}

func (w *world) insist(r steward.Request, granted func(id string)) {
	answered := false
	w.whenUp(func(s *service) {
		w.after(10, func() {
			if !answered {
				w.insist(r, granted)
			}
		})
		w.audit.asked(r)
		s.tell(r)
		if answered = !errors.Is(s.answer.Err, steward.ErrNotReady); s.answer.Err == nil {
			if w.audit.granted(r, s.answer.ID); granted != nil {
				granted(s.answer.ID)
			}
		}
	})
}

// discard has an owner ask Spillway to delete a VM.
func (w *world) discard() {
	if len(w.tenants) > 0 {
		t := oneOf(w.rng, w.tenants...)
		t.GiveUp()
		t.deleted = true
		w.insist(steward.Delete{VM: t.id}, func(string) { w.tally["VM discarded"]++ })
	}
}

func (w *world) submitJob() {
	graph, err := workflow.Build(drawJob(w.rng))
	w.must(err)
	j := &job{id: plan.JobID(len(w.jobs)), bestEffort: w.rng.chance(0.7)}
	j.Job = simulator.Job{Graph: graph, Owner: oneOf(w.rng, "a", "b", "c"), Actual: simulator.Expected(graph, nil)}
	w.jobs = append(w.jobs, j)
	w.log("job %d of %s has %d tasks, %+v", j.id, j.Owner, graph.Tasks(), graph.Job().Terms.Goal(time.Time{}, 0))
	w.whenUp(func(s *service) {
		if w.rng.chance(0.1) {
			w.after(w.rng.between(0, 20*minute), func() {
				w.whenUp(func(s *service) { j.canceled = true; s.step(autoscaler.Cancel{Job: j.id}) })
			})
		}
		w.disk.jobs[j.id] = &storedJob{submitted: w.wall()}
		w.mayCrash()
		s.step(s.submission(j))
	})
}

func drawJob(d dice) *jobs.Job {
	job := &jobs.Job{Name: "drawn", Limits: map[string]int{"few": 2}}
	job.Terms.Policy = oneOf(d, sla.Cost, sla.Cost, sla.Performance, sla.Workflow)
	job.Terms.Deadline.After = span(oneOf(d, 0, 10*minute, 30*minute, 2*hour))
	job.Terms.Budget = oneOf(d, nil, new(0.0), new(0.03), new(0.1), new(1.0))
	for i := range 1 + d.IntN(20) {
		t := jobs.Task{
			ID: fmt.Sprint("t", i), Runtime: span(oneOf(d, 1.0, 100, 250, 600, 1200)), HasRuntime: true, Resources: sizeOf(oneOf[int32](d, 1, 1, 2, 4)),
			PrivateOnly: d.chance(0.03), Group: oneOf(d, "", "", "", "few"), Retries: oneOf(d, 0, 1, 3),
		}
		if d.chance(0.004) && !t.PrivateOnly {
			t.Resources = sizeOf(8) // which only a budget can buy
		}
		t.Outputs = []jobs.File{{Path: t.ID + ".out", Bytes: oneOf[int64](d, 0, 1e6, 5e7)}}
		for range min(i, oneOf(d, 0, 0, 1, 2)) {
			parent := &job.Tasks[d.IntN(i)]
			t.Needs, t.Inputs = append(t.Needs, parent.ID), append(t.Inputs, parent.Outputs...)
		}
		job.Tasks = append(job.Tasks, t)
	}
	return job
}

func (w *world) askLease() {
	d := w.rng
	terms := steward.Terms{
		Nodes: 1 + d.IntN(3), Machine: machineOf(oneOf[int32](d, 1, 2, 2, 4)), Kind: oneOf(d, lease.Now, lease.Exact, lease.ByDeadline, lease.ByDeadline, lease.BestEffort),
		Duration: d.between(2*minute, hour), Preemptible: d.chance(0.4), Keep: oneOf(d, 0, 10*minute), Budget: oneOf(d, nil, nil, new(0.1), new(1.0)), PublicImage: "public",
	}
	switch wait := d.between(0, oneOf(d, 10*minute, 90*minute)); terms.Kind {
	case lease.Exact:
		terms.When = w.wall() + wait
	case lease.ByDeadline:
		terms.When = w.wall() + wait + terms.Duration
	case lease.Now, lease.BestEffort:
	}
	w.ask(func(key steward.Origin) steward.Request { return steward.AskLease{Origin: key, Terms: terms} }, func(id string) {
		for range d.IntN(3) {
			change := oneOf[steward.Request](d, steward.ExtendLease{ID: id, By: d.between(minute, 20*minute)}, steward.ReleaseLease{ID: id, DeleteDisks: d.chance(0.5)})
			w.after(d.between(0, 2*terms.Duration), func() { w.insist(change, nil) })
		}
	})
}

// daily is the layout of a time as a wakeup's expression.
const daily = "4 15 * * *"

func (w *world) addWakeup() {
	d := w.rng
	at := time.Unix(int64(w.wall()+d.between(0, hour)), 0).UTC()
	r := steward.AddWakeup{Zone: time.UTC, Tag: oneOf(d, "red", "blue"), Wakeup: cloudgc.Wakeup{
		Expression: at.Format(daily), Zone: "UTC", Lead: cloudgc.DefaultLead, Stay: d.between(minute, 30*minute),
	}}
	w.ask(func(key steward.Origin) steward.Request { r.Origin = key; return r }, func(id string) {
		w.at(min(w.now+d.between(0, 4*hour), dawn+w.length), func() { w.insist(steward.RemoveWakeup{ID: id}, nil) })
	})
}
