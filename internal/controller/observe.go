package controller

import (
	"math"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/workflow"
)

// calm is how long a deadline must look safe before it counts as safe again, so that a forecast
// which hovers around it raises one alarm.
const calm = 30 * time.Second

// A VM is one that has been requested and not yet released.
type VM struct {
	autoscaler.VMStatus
	Label string
}

// A Task is the state of one task of a live job.
type Task struct {
	autoscaler.TaskStatus
	Label string // of its VM, if that exists
}

type riskWatch struct {
	raised   bool
	lastSeen time.Time
}

// Time returns the moment for a time in a Status, or the zero time for never.
func (c *Controller) Time(t float64) time.Time {
	const century = 100 * 365 * 24 * 3600
	if math.IsNaN(t) || math.Abs(t) > century {
		return time.Time{}
	}
	return c.epoch.Add(units.Seconds(t))
}

// Seconds is the inverse of Time.
func (c *Controller) Seconds(t time.Time) float64 { return t.Sub(c.epoch).Seconds() }

// Progress returns how a lasting controller's job stood a round ago at most, or nil before its
// admission. It does not wait for the loop, however busy that is.
func (j *Job) Progress() *autoscaler.JobStatus { return j.progress.Load() }

// VMs is to a lasting controller's VMs as Job.Progress is to its jobs.
func (c *Controller) VMs() []VM {
	if fleet := c.fleet.Load(); fleet != nil {
		return *fleet
	}
	return nil
}

func (c *Controller) publish() {
	for _, j := range c.jobs {
		if j.leaving || c.closing {
			continue
		}
		if status := c.scaler.Job(j.id); status.State == autoscaler.JobRunning {
			j.progress.Store(&status)
			c.watchRisk(j, status.AtRisk)
		}
	}
	var fleet []VM
	for _, status := range c.scaler.VMs() {
		fleet = append(fleet, VM{status, c.vms[status.ID].label})
	}
	c.fleet.Store(&fleet)
}

func (c *Controller) watchRisk(j *Job, atRisk bool) {
	if atRisk {
		j.risk.lastSeen = time.Now()
	}
	if atRisk != j.risk.raised && (atRisk || time.Since(j.risk.lastSeen) > calm) {
		j.risk.raised = atRisk
		c.config.Notify(RiskChanged{c.status(j)})
	}
}

// Tasks returns the tasks from one node up to another, or nil if the job is not live.
func (c *Controller) Tasks(j *Job, from, to workflow.Node) (tasks []Task) {
	c.askAbout(j, func() {
		tasks = make([]Task, to-from)
		for i := range tasks {
			t := &tasks[i]
			t.TaskStatus = c.scaler.Task(j.id, from+workflow.Node(i))
			if v := c.vms[t.VM]; v != nil {
				t.Label = v.label
			}
		}
	})
	return tasks
}

// Why explains a task or, given workflow.None, the job. It returns nothing if the job is not live.
func (c *Controller) Why(j *Job, n workflow.Node) (lines []string) {
	c.askAbout(j, func() {
		if n == workflow.None {
			lines = c.scaler.WhyJob(j.id)
		} else {
			lines = []string{c.scaler.WhyTask(j.id, n)}
		}
		for pool := range c.health {
			if fault := c.health[pool].fault; fault != nil && (pool >= len(j.entry.Barred) || !j.entry.Barred[pool]) {
				lines = append(lines, "Pool "+c.config.Cloud.Pools[pool].Name+" cannot start VMs: "+fault.Error()+".")
			}
		}
	})
	return lines
}

// askAbout runs f on the loop if the job is live.
func (c *Controller) askAbout(j *Job, f func()) {
	c.ask(func() {
		if !j.leaving && c.scaler.Job(j.id).State != "" {
			f()
		}
	})
}
