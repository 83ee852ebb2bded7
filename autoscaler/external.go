package autoscaler

import (
	"slices"

	"github.com/spillway/spillway/sla"
)

// An external task is never stopped, and the budget is a hard cap. Both hold because such a task
// starts on a paid VM only with its whole timeout funded, and that money stays taken until it has ended.

// bound is how long a task must be funded for if it starts at a time, whatever is expected of it.
func (e entry) bound(start float64) float64 {
	if spec := e.shape(); spec.External {
		return start + spec.Timeout.Seconds()
	}
	return 0
}

// bound is the time until which v may have to stay for external tasks.
func (v *vm) bound() float64 {
	until := v.owed
	for _, r := range v.running {
		until = max(until, r.bound)
	}
	return until
}

// deny is for a task that its budget cannot start. An external one is given up, since plans go by
// runtimes and would only propose it again.
func (s *Scaler) deny(e entry) {
	if !e.shape().External {
		s.starve(e.job)
	} else if s.skip(e.job, e.node) {
		e.job.why = "the budget cannot cover the time limits of the tasks that are left"
		s.endIfSettled(e.job)
	}
}

// withdraw counts the tasks that still wait as done.
func (s *Scaler) withdraw(e Withdraw) {
	j := s.jobs[e.Job]
	if !j.live() {
		return
	}
	for _, n := range e.Tasks {
		if (entry{j, n}).waiting() {
			s.touch(s.vms[j.tasks[n].VM])
			s.complete(j, n)
			s.replan(j, "some of its tasks were withdrawn")
		}
	}
	s.endIfSettled(j)
}

// A purse is a budget that several jobs spend from. A nil one has no other job.
type purse struct {
	jobs      []*job
	forgotten float64 // what the jobs that have left it spent
}

func (s *Scaler) joinPurse(j *job, name string) {
	if name == "" {
		return
	}
	if s.purses[name] == nil {
		s.purses[name] = new(purse)
	}
	j.purse = s.purses[name]
	j.purse.jobs = append(j.purse.jobs, j)
}

func (p *purse) leave(j *job) {
	if p != nil && slices.Contains(p.jobs, j) {
		p.forgotten += j.committed()
		p.jobs = slices.DeleteFunc(p.jobs, func(other *job) bool { return other == j })
	}
}

// ownGoal is j's goal, with the budget that the other jobs of its purse have left it.
func (j *job) ownGoal() sla.Goal {
	goal := j.goal
	if j.purse == nil {
		return goal
	}
	goal.Budget -= j.purse.forgotten
	for _, other := range j.purse.jobs {
		if other != j {
			goal.Budget -= other.committed()
		}
	}
	goal.Budget = max(0, goal.Budget)
	return goal
}
