package controller

import (
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/history"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// lessonsEvery bounds how much learning a crash can lose.
const lessonsEvery = 5 * time.Second

// A Submission is a job to run.
type Submission struct {
	// Source names the job in the store. An unfinished job from it is resumed, unless Fresh is set.
	Source     string
	Fresh      bool
	Graph      *workflow.Graph
	BestEffort bool
}

// A Job is a submitted job.
type Job struct {
	id      plan.JobID
	name    string
	catalog *history.Catalog
	run     store.Run
	kept    int // tasks done by earlier runs
	ended   chan struct{}

	// The rest is the loop's.
	stale      []int64
	pools      []PoolStatus
	refusal    *plan.Refusal
	lessonsDue time.Time // zero if nothing has been learned since they were saved
}

// Ended is closed when the job will run nothing more, and that is on disk.
func (j *Job) Ended() <-chan struct{} { return j.ended }

// Submit starts or resumes a job. It reads the store and the job's files on the caller's
// goroutine, and must not be called after Close.
func (c *Controller) Submit(ctx context.Context, s Submission) (*Job, error) {
	run, err := c.config.Store.BeginRun(s.Source, s.Fresh)
	if err != nil {
		return nil, err
	}
	j := &Job{
		id: plan.JobID(run.ID), name: s.Graph.Job().Name, catalog: history.NewCatalog(s.Graph), run: run,
		ended: make(chan struct{}), pools: make([]PoolStatus, len(c.config.Pools)),
	}
	resumed, err := j.catalog.Resume(ctx, c.config.Store, run.Job)
	if err != nil {
		return nil, err
	}
	j.kept, j.stale = len(resumed.Done), resumed.Stale
	lessons, err := c.config.Store.Lessons(j.name)
	if err != nil {
		return nil, err
	}
	c.ask(func() {
		if err = c.err; err == nil {
			c.admit(j, autoscaler.Submit{
				Job: j.id, Graph: s.Graph, BestEffort: s.BestEffort, Lessons: lessons, Done: resumed.Done, Spent: run.Spent,
			})
		}
	})
	return j, err
}

// admit starts a job's clock: a deadline that is a span counts from here, in every run.
func (c *Controller) admit(j *Job, submit autoscaler.Submit) {
	now := c.now()
	if c.config.Record && c.recorder == nil {
		c.recorder = autoscaler.NewRecorder(c.scaler, now)
	}
	c.jobs[j.id], submit.Goal = j, submit.Graph.Job().Terms.Goal(time.Now(), now)
	c.stepAt(now, submit)
}

// accept revokes stale results only now, so that a job which is refused loses nothing.
func (c *Controller) accept(j *Job, unmet *plan.Refusal) {
	c.config.Notify(JobAccepted{Status: c.status(j), Redone: len(j.stale), Unmet: unmet})
	c.save(store.Revoke(j.stale))
	j.stale = nil
}

func (c *Controller) refuse(j *Job, refusal *plan.Refusal) {
	j.refusal = refusal
	c.end(j)
}

func (c *Controller) end(j *Job) {
	j.lessonsDue = time.Time{}
	status := c.scaler.Job(j.id)
	if status.State == autoscaler.JobDone && status.Failed == 0 {
		c.save(store.Finish(j.run.Job, status.Tasks, time.Now()))
	}
	lessons := c.lessons(j)
	c.errand(func() func() {
		c.check(c.config.Store.Commit(lessons))
		return func() { close(j.ended) }
	})
}

func (c *Controller) lessons(j *Job) store.Change {
	return store.SetLessons(j.name, slices.Clone(c.scaler.Lessons(j.id)))
}

func (c *Controller) saveLessons() {
	for _, j := range c.jobs {
		if !j.lessonsDue.IsZero() && time.Now().After(j.lessonsDue) {
			j.lessonsDue = time.Time{}
			c.save(c.lessons(j))
		}
	}
}
