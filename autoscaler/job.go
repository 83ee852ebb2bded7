package autoscaler

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A job is the state of one submission.
type job struct {
	id               plan.JobID
	graph            *workflow.Graph
	goal             sla.Goal
	purse            *purse
	rights           plan.Rights
	submitted, ended float64
	bestEffort       bool
	state            JobState
	why              string
	short            string // why it starts nothing more: the egress that it could not pay

	tasks    []plan.Task // by node
	awaiting []int32     // by node: the parents that are not done
	shipped  []bool      // by file
	tries    map[workflow.Node]Tries
	count    [plan.Skipped + 1]int // tasks by state
	inGroup  map[string]int        // running tasks
	turned   []*vm                 // away from a task whose group was full
	abort    *bool                 // set by an abort, to whether it counts as success

	account
	watch
}

func (j *job) live() bool { return j != nil && (j.state == JobPlanning || j.state == JobRunning) }

func (j *job) mayUse(o *providers.Offer, t *jobs.Task) bool {
	return o.Suits(t, j.goal.MinMIPS) && j.rights.Allow(o)
}

func (j *job) move(n workflow.Node, to plan.State) {
	t := &j.tasks[n]
	if !j.graph.IsBarrier(n) {
		j.count[t.State]--
		j.count[to]++
		if to >= plan.Done {
			class, base := plan.ClassOf(j.graph, n)
			j.left[class] = max(0, j.left[class]-base)
		}
	}
	t.State = to
}

// complete marks a task done, and frees those that waited only for it.
func (s *Scaler) complete(j *job, n workflow.Node) {
	j.move(n, plan.Done)
	t := &j.tasks[n]
	t.End = max(t.End, s.now)
	for _, e := range j.graph.Children(n) {
		child, barrier := &j.tasks[e.Node], j.graph.IsBarrier(e.Node)
		if barrier {
			child.End = max(child.End, t.End+s.net.Leaving(int(t.Pool), e.Bytes))
		}
		if j.awaiting[e.Node]--; j.awaiting[e.Node] > 0 || child.State != plan.Waiting {
			continue
		}
		if barrier {
			s.complete(j, e.Node)
		} else {
			s.touch(s.vms[child.VM])
		}
	}
}

// skipBelow gives up the descendants of a failed task, but for the final one.
func (s *Scaler) skipBelow(j *job, failed workflow.Node) {
	for stack := []workflow.Node{failed}; len(stack) > 0; {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, e := range j.graph.Children(n) {
			if s.skip(j, e.Node) {
				stack = append(stack, e.Node)
			}
		}
	}
}

func (s *Scaler) skip(j *job, n workflow.Node) bool {
	if j.tasks[n].State != plan.Waiting || n == j.graph.Final() {
		return false
	}
	j.move(n, plan.Skipped)
	j.tasks[n].End = s.now
	s.touch(s.vms[j.tasks[n].VM])
	return true
}

// abortJob stops everything but the final task.
func (s *Scaler) abortJob(j *job, by workflow.Node, success bool) {
	j.abort, j.why = &success, "aborted by "+j.graph.ID(by)
	s.killAll(j)
	for n := range j.tasks {
		s.skip(j, workflow.Node(n))
	}
}

// unsettled counts the tasks that may still run.
func (j *job) unsettled() int { return j.count[plan.Waiting] + j.count[plan.Running] }

func (s *Scaler) endIfSettled(j *job) {
	final := j.graph.Final()
	if j.short != "" {
		if j.count[plan.Running] == 0 {
			s.end(j, JobOverBudget, j.short)
		}
		return
	}
	if j.unsettled() > 0 {
		if j.stranded() {
			s.replan(j, "some tasks have no VM")
		}
		if final != workflow.None && j.unsettled() == 1 {
			s.touch(s.vms[j.tasks[final].VM])
		}
		return
	}
	done := j.count[plan.Done] == j.graph.Tasks()
	switch {
	case final != workflow.None:
		done = j.tasks[final].State == plan.Done
	case j.abort != nil:
		done = *j.abort
	}
	if done {
		s.end(j, JobDone, j.why)
	} else {
		s.end(j, JobFailed, j.why)
	}
}

func (s *Scaler) cancel(j *job) {
	if j.live() {
		s.end(j, JobCanceled, "canceled")
	}
}

func (s *Scaler) end(j *job, state JobState, why string) {
	s.killAll(j)
	s.retire(j, state, why)
	s.emit(JobEnded{j.id})
	s.touchAll()
	// The capacity that it would have used may make the others cheaper.
	s.stale = s.stale || state != JobDone || s.contested(j) && !s.putsOff(j)
}

// retire takes a job out of the loop, and lets go of all that grows with its size.
func (s *Scaler) retire(j *job, state JobState, why string) {
	j.state, j.why, j.ended = state, why, s.now
	j.awaiting, j.shipped, j.tries, j.hints = nil, nil, nil, plan.Hints{}
	s.active = without(s.active, j)
	s.latecomers = without(s.latecomers, j)
	s.countPatient(j, -1)
	s.alarms.set(&j.alarm, never)
}

func without(list []*job, j *job) []*job {
	if i := slices.Index(list, j); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

func (s *Scaler) killAll(j *job) {
	for _, v := range s.fleet {
		for i := len(v.running) - 1; i >= 0 && j.count[plan.Running] > 0; i-- {
			if r := v.running[i]; r.job == j {
				s.emit(KillTask{r.Attempt, v.id})
				v.owed = max(v.owed, r.bound)
				s.endAttempt(v, i, trace.Canceled, false)
				j.move(r.Task, plan.Waiting)
			}
		}
	}
}
