package soak

import (
	"math"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

const penny = 1e-4

type jobsAudit struct {
	tasks  map[taskKey]*taskRecord
	bills  map[string]*bill   // by worker
	egress map[string]float64 // by owner
	// failedBoots may be so many that a job is given up.
	failedBoots int
}

type taskKey struct {
	job  plan.JobID
	task workflow.Node
}

type taskRecord struct {
	succeeded bool // on some machine
	failures  int  // on record
	lastEnded int32
	settled   trace.Outcome // its last word on record
}

// A bill is for a VM from its request until it is off, or the service has asked for that.
type bill struct {
	owner    string
	offer    *providers.Offer
	from, to float64
}

func (a *auditor) task(job plan.JobID, n workflow.Node) *taskRecord {
	key := taskKey{job, n}
	if a.tasks[key] == nil {
		a.tasks[key] = new(taskRecord)
	}
	return a.tasks[key]
}

func (a *auditor) taskStarted(m *machine, attempt autoscaler.Attempt) {
	j := a.jobs[attempt.Job]
	spec := j.Graph.Spec(attempt.Task)
	if t := a.task(j.id, attempt.Task); t.settled != "" && attempt.Number > t.lastEnded {
		a.fail("%+v starts, though its task is %s", attempt, t.settled)
	}
	for _, parent := range j.Graph.Parents(attempt.Task) {
		if a.task(j.id, parent.Node).settled != trace.Done {
			a.fail("%+v starts before its parent %d is done", attempt, parent.Node)
		}
	}
	used := spec.Resources
	for _, other := range m.held {
		if !other.ended {
			used = used.Plus(a.jobs[other.Job].Graph.Spec(other.Task).Resources)
		}
	}
	if !m.offer.Type.Covers(used) || m.owner != j.Owner || spec.PrivateOnly && m.offer.Pool.Paid {
		a.fail("%+v may not run on %s, which is %s's and would hold %+v", attempt, m.name, m.owner, used)
	}
}

func (a *auditor) taskRan(e autoscaler.TaskEnded) {
	t := a.task(e.Job, e.Task)
	t.succeeded = t.succeeded || !e.Failed
}

func (a *auditor) recorded(job plan.JobID, e autoscaler.Ending) {
	t := a.task(job, e.Task)
	if t.settled != "" || e.Number <= t.lastEnded {
		a.fail("task %d of job %d counts twice: %+v after %+v", e.Task, job, e, *t)
	}
	if t.lastEnded = e.Number; e.Outcome == trace.Failed {
		t.failures++
	}
	if !e.Again && e.Outcome != trace.Canceled {
		t.settled = e.Outcome
	}
	retries := a.jobs[job].Graph.Spec(e.Task).Retries
	if e.Outcome == trace.Done && !t.succeeded || e.Outcome == trace.Failed && e.Again != (t.failures <= retries) {
		a.fail("task %d of job %d, with %d retries, is recorded as %+v after %+v", e.Task, job, retries, e, *t)
	}
}

// jobEnded checks that a job which is not done has a reason.
func (a *auditor) jobEnded(j *job, status autoscaler.JobStatus) {
	a.tally["job "+string(status.State)]++
	done, failed := 0, 0
	for n := range workflow.Node(j.Graph.Tasks()) {
		switch a.task(j.id, n).settled {
		case trace.Done:
			done++
		case trace.Failed, trace.Lost:
			failed++
		}
	}
	justified := map[autoscaler.JobState]bool{
		autoscaler.JobDone:       done == j.Graph.Tasks(),
		autoscaler.JobFailed:     failed > 0 || a.failedBoots >= 8,
		autoscaler.JobCanceled:   j.canceled,
		autoscaler.JobRefused:    !j.bestEffort && !a.disk.jobs[j.id].accepted,
		autoscaler.JobOverBudget: j.Graph.Job().Terms.Budget != nil,
	}
	if !justified[status.State] {
		a.fail("job %d has ended %s (%s), with %d of %d tasks done", j.id, status.State, status.Why, done, j.Graph.Tasks())
	}
}

func (a *auditor) checkCharge(c autoscaler.Charged) {
	if budget := a.jobs[c.Job].Graph.Job().Terms.Budget; budget != nil && c.Total > *budget+penny {
		a.fail("job %d is charged %v, over its budget of %v", c.Job, c.Total, *budget)
	}
}

func (a *auditor) booted(m *machine) {
	a.tally["worker in "+m.offer.Pool.Name]++
	if m.offer.Pool.Paid {
		a.bills[m.name] = &bill{m.owner, m.offer, a.now, math.Inf(1)}
	} else {
		a.checkHosts(m.name, m.name)
	}
}

func (a *auditor) unbilled(worker string) {
	if b := a.bills[worker]; b != nil {
		b.to = min(b.to, a.now)
	}
}

// jumped forgives the time by which the clock is set back, since the next service cannot know of it.
func (a *auditor) jumped(by float64) {
	for _, b := range a.bills {
		if b.to > a.now && by < 0 {
			b.from -= by
		}
	}
}

// checkBills compares what the cloud would charge with the budgets. A VM serves one owner's jobs.
func (a *auditor) checkBills() {
	budgets, costs := map[string]float64{}, map[string]float64{}
	for _, j := range a.jobs {
		if budget := j.Graph.Job().Terms.Budget; budget != nil {
			budgets[j.Owner] += *budget
		} else {
			budgets[j.Owner] = math.Inf(1)
		}
	}
	for _, b := range a.bills {
		costs[b.owner] += b.offer.Bill(b.to - b.from)
	}
	for _, j := range a.jobs {
		if cost := costs[j.Owner] + a.egress[j.Owner]; cost > budgets[j.Owner]+penny {
			a.fail("the jobs of %s cost %.4f, over their budgets of %v", j.Owner, cost, budgets[j.Owner])
		}
	}
}
