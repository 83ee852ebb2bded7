// Package view lays out a service's answers for a person at a terminal.
package view

import (
	"fmt"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

// Quote describes a job that has just been accepted.
func Quote(job client.Job) *terminal.Page {
	p := new(terminal.Page)
	p.Line(fmt.Sprintf("job %s: %s, %s, by the %s policy", job.ID, job.Name, terminal.Count(job.Tasks.Total, "task"), job.Policy))
	if q := job.Quote; q != nil {
		finish := "in " + span(q.Finish.Sub(job.Submitted)) + ", at " + moment(q.Finish)
		if !job.Deadline.IsZero() {
			finish += ", for a deadline of " + span(job.Deadline.Sub(job.Submitted))
		}
		p.Row("finish", finish)
		p.Row("cost", units.FormatMoney(q.Cost)+withBudget(job.Budget))
		for _, note := range q.Notes {
			p.Row("note", note)
		}
	}
	return p
}

// Job describes a job as it stands, with some of the tasks that have failed.
func Job(job client.Job, failed []client.Task) *terminal.Page {
	p := new(terminal.Page)
	p.Line(fmt.Sprintf("job %s: %s, %s", job.ID, job.Name, state(job)))
	if job.Why != "" && job.Why != string(job.State) {
		p.Row("why", job.Why)
	}
	p.Row("owner", job.Owner)
	p.Row("tasks", tasks(job.Tasks))
	p.Row("submitted", moment(job.Submitted))
	if took := span(job.Finish.Sub(job.Submitted)); job.State.Ended() && !job.Finish.IsZero() {
		p.Row("ended", moment(job.Finish)+", after "+took)
	} else if !job.Finish.IsZero() {
		p.Row("finish", "expected "+moment(job.Finish)+", after "+took)
	}
	if !job.Released.IsZero() {
		p.Row("released", moment(job.Released))
	}
	if !job.Deadline.IsZero() {
		p.Row("deadline", moment(job.Deadline))
	}
	p.Row("cost", bill(job.Spent, job.Expected, job.State.Ended())+withBudget(job.Budget))
	for _, t := range failed {
		p.Row("failed", t.ID+" "+t.Reason)
	}
	if more := job.Tasks.Failed - len(failed); more > 0 && len(failed) > 0 {
		p.Row("failed", fmt.Sprintf("and %d more", more))
	}
	return p
}

// Progress is a live job in one line.
func Progress(job client.Job) string {
	line := tasks(job.Tasks)
	if !job.Finish.IsZero() {
		line += "; expected " + moment(job.Finish)
	}
	if job.AtRisk {
		line += " (at risk)"
	}
	if job.Spent > 0 {
		line += "; " + units.FormatMoney(job.Spent) + " spent"
	}
	return line
}

func state(job client.Job) string {
	switch {
	case job.AtRisk && !job.State.Ended():
		return string(job.State) + ", at risk"
	case job.State == client.JobDone && !job.Deadline.IsZero() && job.Finish.After(job.Deadline):
		return "done " + span(job.Finish.Sub(job.Deadline)) + " late"
	default:
		return string(job.State)
	}
}

func tasks(t client.TaskCounts) string {
	return fmt.Sprintf("%d of %d done", t.Done, t.Total) +
		terminal.IfAny(t.Running, "running") + terminal.IfAny(t.Failed, "failed") + terminal.IfAny(t.Skipped, "skipped")
}

func bill(spent, expected float64, final bool) string {
	if final {
		return units.FormatMoney(spent)
	}
	return units.FormatMoney(spent) + " so far, " + units.FormatMoney(expected) + " expected"
}

func withBudget(budget *float64) string {
	if budget == nil {
		return ""
	}
	return ", for a budget of " + units.FormatMoney(*budget)
}

func span(d time.Duration) string { return units.FormatDuration(d.Seconds()) }

// moment is in the reader's own zone, and in a form that --deadline takes.
func moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// momentIn is in a named zone or, if this machine does not know it, in the one that the service used.
func momentIn(t time.Time, name string) string {
	if t.IsZero() {
		return "-"
	}
	if zone, err := time.LoadLocation(name); err == nil {
		t = t.In(zone)
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}
