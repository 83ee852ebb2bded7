package controller

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/store/history"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// lessonsEvery bounds how much learning a crash can lose.
const lessonsEvery = 5 * time.Second

// A Submission is a job to run from its own directory.
type Submission struct {
	// Source names the job in the store. An unfinished job from it is resumed, unless Fresh is set.
	Source     string
	Fresh      bool
	Graph      *workflow.Graph
	BestEffort bool
	// Depot, if set, has every attempt staged. The caller then delivers the job's Folder, and only
	// after that records the job as finished.
	Depot *staging.Depot
}

// An Entry is a job whose run is in the store.
type Entry struct {
	Run   store.Run
	Graph *workflow.Graph
	Past  autoscaler.Past
	Terms sla.Terms
	// Egress is the part of Run.Spent that moved files.
	Egress float64
	// Submitted is when a deadline that is a span counts from. If zero, that is the job's admission.
	Submitted  time.Time
	BestEffort bool
	// Accepted is set if an earlier controller accepted the run.
	Accepted bool
	Owner    string
	Purse    string // see autoscaler.Submit
	Barred   []bool // by pool
	// Files, from Depot.Job, has every attempt staged. Without it tasks run in the job's directory.
	Files *staging.Job
}

// A Job is one run of a job.
type Job struct {
	id       plan.JobID
	name     string
	run      store.Run
	kept     int // tasks done by earlier runs
	learned  []sla.Lesson
	folder   *staging.Folder
	ended    chan struct{}
	progress atomic.Pointer[autoscaler.JobStatus]

	// The rest is the loop's.
	entry      Entry
	catalog    *history.Catalog
	underWay   bool    // it needs no acceptance
	charged    float64 // as last stored
	leaving    bool    // the Scaler has been told to forget it
	stale      []int64
	pools      []PoolStatus
	refusal    *plan.Refusal
	lessonsDue time.Time // zero if nothing has been learned since they were saved
	unsaved    unsaved
	risk       riskWatch
}

// Ended is closed when the job will run nothing more, and that is on disk.
func (j *Job) Ended() <-chan struct{} { return j.ended }

// Lessons returns what had been learned of its runtimes when the job was prepared.
func (j *Job) Lessons() []sla.Lesson { return j.learned }

// Submit starts or resumes a job. It reads the store and the job's files on the caller's
// goroutine, and must not be called after Close.
func (c *Controller) Submit(ctx context.Context, s Submission) (*Job, error) {
	run, err := c.config.Store.BeginRun(s.Source, s.Fresh)
	if err != nil {
		return nil, err
	}
	j, err := c.Prepare(Entry{Run: run, Graph: s.Graph, Terms: s.Graph.Job().Terms, BestEffort: s.BestEffort})
	if err != nil {
		return nil, err
	}
	resumed, err := c.resume(ctx, j, s.Depot)
	if err != nil {
		return nil, err
	}
	j.entry.Past.Done, j.kept, j.stale = resumed.Done, len(resumed.Done), resumed.Stale
	c.ask(func() {
		if err = c.err; err == nil {
			c.admit(j)
		}
	})
	return j, err
}

func (c *Controller) resume(ctx context.Context, j *Job, depot *staging.Depot) (r history.Resumption, err error) {
	if depot == nil {
		return j.catalog.Resume(ctx, c.config.Store, j.run.Job, j.catalog.InPlace())
	}
	if j.folder, err = depot.Folder(ctx, j.run.Job, c.config.Tag, j.entry.Graph); err != nil {
		return r, err
	}
	r, err = j.catalog.Resume(ctx, c.config.Store, j.run.Job, func(n workflow.Node, t *history.Task, was history.Result) bool {
		return was.Context == history.Staged && j.folder.Stands(n, was.Node, &t.Task)
	})
	j.entry.Files = j.folder.Resume(r.Done)
	return r, err
}

// Folder returns the files of a job that was submitted with a Depot.
func (j *Job) Folder() *staging.Folder { return j.folder }

// Prepare makes a job ready for Admit or Restore.
func (c *Controller) Prepare(e Entry) (j *Job, err error) {
	j = &Job{
		id: plan.JobID(e.Run.ID), name: e.Graph.Job().Name, run: e.Run, kept: len(e.Past.Done), ended: make(chan struct{}),
		entry: e, catalog: history.NewCatalog(e.Graph), underWay: e.Accepted, charged: e.Run.Spent,
		unsaved: unsaved{}, pools: make([]PoolStatus, len(c.config.Pools)),
	}
	j.learned, err = c.config.Store.Lessons(j.subject())
	return j, err
}

// subject names the job among lessons, so that one user's runtimes never correct another's.
func (j *Job) subject() string {
	if j.entry.Owner == "" {
		return j.name
	}
	return j.entry.Owner + "/" + j.name
}

// Admit has a job planned. The answer is the notice JobAccepted or JobEnded.
func (c *Controller) Admit(j *Job) { c.inbox.Put(func() { c.admit(j) }) }

// Cancel stops a job, and returns when the notice of its end has been given.
func (c *Controller) Cancel(j *Job) {
	c.post(autoscaler.Cancel{Job: j.id})
	c.ask(func() {}) // the step is over, and has posted the notice
	c.ask(func() {})
}

// Withdraw takes those of some tasks that still wait out of a job.
func (c *Controller) Withdraw(j *Job, tasks []workflow.Node) {
	c.post(autoscaler.Withdraw{Job: j.id, Tasks: tasks})
}

func (c *Controller) admit(j *Job) {
	if c.closing {
		return
	}
	now := c.now()
	if c.config.Record && c.recorder == nil {
		c.recorder = autoscaler.NewRecorder(c.scaler, now)
	}
	c.jobs[j.id] = j
	c.stepAt(now, j.submission(c.Time(now), now))
}

// submission hands over what only the Scaler needs. The moment at is now on its clock.
func (j *Job) submission(at time.Time, now float64) autoscaler.Submit {
	e, age := j.entry, time.Duration(0)
	if !e.Submitted.IsZero() {
		age = at.Sub(e.Submitted)
	}
	j.entry.Past = autoscaler.Past{}
	return autoscaler.Submit{
		Job: j.id, Graph: e.Graph, Goal: e.Terms.Goal(at.Add(-age), now-age.Seconds()), Age: age.Seconds(),
		Owner: e.Owner, Purse: e.Purse, Barred: e.Barred, BestEffort: e.BestEffort, Lessons: j.learned,
		Done: e.Past.Done, Failed: e.Past.Failed, Tries: e.Past.Tries, AbortedBy: e.Past.AbortedBy,
		Spent: e.Run.Spent, Egress: e.Egress,
	}
}

// accept revokes stale results only now, so that a job which is refused loses nothing.
func (c *Controller) accept(j *Job, unmet *plan.Refusal) {
	status := c.status(j)
	j.progress.Store(&status.JobStatus)
	c.config.Notify(JobAccepted{Status: status, Redone: len(j.stale), Unmet: unmet})
	revoke := store.Revoke(j.stale)
	if j.folder != nil {
		revoke = j.folder.Accept(revoke)
	}
	c.save(revoke)
	j.stale = nil
}

func (c *Controller) charge(a autoscaler.Charged) {
	j := c.jobs[a.Job]
	change := store.Charge(j.run.Job, a.Total-j.charged)
	j.charged = a.Total
	if v := c.vms[a.VM]; v != nil && c.config.Lasting {
		change = store.Together(change, store.ChargeRental(v.name, j.run.ID, a.OfVM))
	} else if a.VM != plan.NoVM {
		c.deposits[a.VM] = a.OfVM
	}
	c.save(change)
}

func (c *Controller) refuse(j *Job, refusal *plan.Refusal) {
	j.refusal = refusal
	c.end(j)
}

func (c *Controller) end(j *Job) {
	j.lessonsDue = time.Time{}
	status := c.scaler.Job(j.id)
	if c.config.Lasting {
		c.retire(j, status)
	} else if status.State == autoscaler.JobDone && status.Failed == 0 && j.folder == nil {
		c.save(store.Finish(j.run.Job, status.Tasks, time.Now()))
	}
	lessons := c.lessons(j)
	c.errand(func() func() {
		c.check(c.config.Store.Commit(lessons))
		return func() { close(j.ended) }
	})
}

// retire tells of a job's end once the step is over, and its idle VMs are settled. A job that is
// canceled because the controller is closing has not ended: the next one takes it up.
func (c *Controller) retire(j *Job, status autoscaler.JobStatus) {
	if c.closing && status.State == autoscaler.JobCanceled {
		return
	}
	c.errands++
	c.inbox.Put(func() {
		c.errands--
		c.config.Notify(JobEnded{c.status(j)})
		c.answer(func(a *Amendment) bool { return a.job == j })
		j.leaving, j.catalog, j.entry.Graph, j.entry.Files = true, nil, nil, nil
		c.step(autoscaler.Forget{Job: j.id})
	})
}

// dropForgotten lets go of the jobs that the Scaler has.
func (c *Controller) dropForgotten() {
	maps.DeleteFunc(c.jobs, func(id plan.JobID, j *Job) bool { return j.leaving && c.scaler.Job(id).State == "" })
}

func (c *Controller) lessons(j *Job) store.Change {
	return store.SetLessons(j.subject(), slices.Clone(c.scaler.Lessons(j.id)))
}

func (c *Controller) saveLessons() {
	for _, j := range c.jobs {
		if !j.lessonsDue.IsZero() && time.Now().After(j.lessonsDue) {
			j.lessonsDue = time.Time{}
			c.save(c.lessons(j))
		}
	}
}
