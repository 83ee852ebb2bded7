// Package outlook puts the simulator's results into words and JSON. Times are seconds from
// submission.
package outlook

import (
	"fmt"
	"io"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/simulator"
)

// A Simulation is what `spillway simulate` prints.
type Simulation struct {
	Cost     float64 `json:"cost"`
	Makespan float64 `json:"makespan"`
	OnTime   bool    `json:"on_time"`
	Jobs     []Job   `json:"jobs"`
	Fleet    []Use   `json:"fleet"`
}

// A Job is how one job ended.
type Job struct {
	Name     string              `json:"name"`
	State    autoscaler.JobState `json:"state"`
	Why      string              `json:"why,omitempty"`
	Tasks    int                 `json:"tasks"`
	Done     int                 `json:"done"`
	Failed   int                 `json:"failed"`
	Skipped  int                 `json:"skipped"`
	Finish   float64             `json:"finish"`
	Deadline *float64            `json:"deadline,omitempty"`
	OnTime   bool                `json:"on_time"`
	// LateTasks were done after the deadline.
	LateTasks int      `json:"late_tasks"`
	Cost      float64  `json:"cost"`
	Egress    float64  `json:"egress"`
	Budget    *float64 `json:"budget,omitempty"`
	Replans   int      `json:"replans"`
	// Refusal is why `run` would not have started the job.
	Refusal string `json:"refusal,omitempty"`
}

// OfSimulation sums up a result. names are those of the jobs, in the order given.
func OfSimulation(r *simulator.Result, names []string) Simulation {
	s := Simulation{Cost: r.Trace.Cost, Makespan: r.Trace.Makespan, OnTime: true, Fleet: fleetOf(r.Trace)}
	for i, o := range r.Jobs {
		s.Jobs, s.OnTime = append(s.Jobs, jobOf(names[i], o)), s.OnTime && o.OnTime()
	}
	return s
}

func jobOf(name string, o simulator.Outcome) Job {
	j := Job{
		Name: name, State: o.State, Why: o.Why, Tasks: o.Tasks, Done: o.Done, Failed: o.Failed, Skipped: o.Skipped,
		Finish: o.Finish - o.Submitted, OnTime: o.OnTime(), LateTasks: o.LateTasks,
		Cost: o.Spent, Egress: o.Egress, Replans: o.Replans,
	}
	if o.Goal.HasDeadline() {
		j.Deadline = new(o.Goal.Deadline - o.Submitted)
	}
	if o.Goal.HasBudget() {
		j.Budget = new(o.Goal.Budget)
	}
	if o.Unmet != nil {
		j.Refusal = o.Unmet.Error()
	}
	return j
}

// Print writes the simulation for a person.
func (s Simulation) Print(w io.Writer) error {
	var p page
	p.Row("job", "tasks", "finish", "deadline", "cost", "replans", "result")
	for _, j := range s.Jobs {
		deadline := "none"
		if j.Deadline != nil {
			deadline = units.FormatDuration(*j.Deadline)
		}
		p.Row(j.Name, fmt.Sprint(j.Tasks), units.FormatDuration(j.Finish), deadline, units.FormatMoney(j.Cost), fmt.Sprint(j.Replans), j.result())
	}
	p.fleet(s.Fleet, s.Makespan)
	return p.Print(w)
}

func (j Job) result() string {
	switch {
	case j.State == autoscaler.JobFailed && j.Failed > 0:
		return fmt.Sprintf("failed: %d tasks failed, %d skipped", j.Failed, j.Skipped)
	case j.State != autoscaler.JobDone:
		return fmt.Sprintf("%s: %s", j.State, j.Why)
	case j.Deadline == nil:
		return "done"
	case j.OnTime:
		return "on time"
	default:
		return fmt.Sprintf("%s late, %d tasks after the deadline", units.FormatDuration(j.Finish-*j.Deadline), j.LateTasks)
	}
}
