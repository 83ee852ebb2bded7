//go:build ordeal && linux

package ordeal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

// A run is what the diary says of one execution of a task. The service has no hand in the diary.
type run struct {
	id, worker   int
	began, ended int     // line numbers, and 0 if it did not end
	from, until  float64 // seconds
	given        string
}

func readDiary(l *lab.Lab) map[string][]run {
	runs := map[string][]run{}
	for i, line := range l.Lines("diary") {
		var what, task string
		r := run{began: i + 1, given: line[strings.LastIndexByte(line, ',')+1:]}
		_, err := fmt.Sscan(strings.ReplaceAll(line, ",", " "), &what, &task, &r.id, &r.worker, &r.from)
		if l.Must(err); what == "began" {
			runs[task] = append(runs[task], r)
			continue
		}
		same := &runs[task][slices.IndexFunc(runs[task], func(other run) bool { return other.id == r.id })]
		same.ended, same.until = r.began, r.from
	}
	return runs
}

// An auditor compares the service's record with the diary.
type auditor struct {
	*lab.Lab
	runs   map[string][]run
	killed map[int]int
	// paidWork is, by worker, from the start of its first paid task to the end of its last.
	paidWork map[int][2]float64

	tasks, repeats, overBudget int
	spent                      float64
}

func audit(l *lab.Lab, orders []order, killed map[int]int) {
	a := &auditor{Lab: l, runs: readDiary(l), killed: killed, paidWork: map[int][2]float64{}}
	all, err := l.Jobs(l.Ctx, client.JobQuery{Paging: client.Paging{Limit: client.MaxLimit}})
	if l.Must(err); len(all.Items) != len(orders) {
		l.T.Errorf("%d jobs were acknowledged, and there are %d", len(orders), len(all.Items))
	}
	for _, o := range orders {
		a.checkJob(o)
	}
	worked := 0.0
	for _, span := range a.paidWork {
		worked += span[1] - span[0]
	}
	if worked > a.spent {
		l.T.Error("paid VMs have worked for longer than they were charged for")
	}
	l.T.Logf("%d rounds killed %d workers; %d jobs, of which %d were stopped by their budgets; %d tasks, and %d repeats; %.0f s of paid work, and %.0f charged",
		*rounds, len(killed), len(orders), a.overBudget, a.tasks, a.repeats, worked, a.spent)
}

func (a *auditor) checkJob(o order) {
	job, err := a.Job(a.Ctx, o.id)
	a.Must(err)
	o.expectWithinBudget(a.Lab, job)
	a.spent += job.Spent
	stopped := o.budget == tightBudget && (job.State == client.JobOverBudget || job.State == client.JobRefused)
	if stopped {
		a.overBudget++
	} else if job.State != client.JobDone || job.Name != o.name || job.Tasks.Done != len(o.tasks) {
		a.T.Errorf("job %s is %+v", o.name, job)
	}
	attempts, err := a.Attempts(a.Ctx, o.id, client.AttemptQuery{Paging: client.Paging{Limit: client.MaxLimit}})
	a.Must(err)
	results := map[string]int{}
	for _, attempt := range attempts.Items {
		switch attempt.Outcome {
		case "done":
			results[attempt.Task]++
		case "failed":
			a.T.Errorf("an attempt failed: %+v", attempt)
		}
	}
	if len(results) > 0 {
		_, err = a.Fetch(a.Ctx, o.id, a.Dir, client.FetchOptions{All: true})
		a.Must(err)
	}
	for _, t := range o.tasks {
		if count := results[t.id]; count > 1 || count == 0 && !stopped {
			a.T.Errorf("task %s has %d results", t.id, count)
		}
		a.checkRuns(o, t, results[t.id] > 0)
	}
}

func (a *auditor) checkRuns(o order, t task, done bool) {
	runs := a.runs[t.id]
	a.tasks, a.repeats = a.tasks+1, a.repeats+max(0, len(runs)-1)
	for i, r := range runs {
		// A VM that no budget covers is stopped, and is then lost as well.
		if at, killed := a.killed[r.worker]; i < len(runs)-1 && (!killed || at >= runs[i+1].began) && o.budget != tightBudget {
			a.T.Errorf("task %s ran again although its worker %d had not been killed: %+v", t.id, r.worker, runs)
		}
		a.checkParents(o, t, r)
		if t.paid && r.ended > 0 {
			span, known := a.paidWork[r.worker]
			if !known {
				span[0] = r.from
			}
			a.paidWork[r.worker] = [2]float64{min(span[0], r.from), max(span[1], r.until)}
		}
	}
	if !done {
		return
	}
	if len(runs) == 0 || runs[len(runs)-1].ended == 0 || t.output && a.result(t) != fmt.Sprint(runs[len(runs)-1].id) {
		a.T.Errorf("the result %q of task %s is not that of the last of its runs: %+v", a.result(t), t.id, runs)
	}
}

// checkParents expects a run to have followed its parents, and been given the outputs that count.
func (a *auditor) checkParents(o order, t task, r run) {
	want := ""
	for _, p := range t.parents {
		parent := o.tasks[p]
		if !slices.ContainsFunc(a.runs[parent.id], func(before run) bool { return before.ended > 0 && before.ended < r.began }) {
			a.T.Errorf("task %s began before %s had ended", t.id, parent.id)
		}
		if parent.output {
			want += parent.id + "=" + a.result(parent) + "+"
		}
	}
	if r.given != want {
		a.T.Errorf("task %s was given %q, and the results that count are %q", t.id, r.given, want)
	}
}

func (a *auditor) result(t task) string { return strings.TrimSpace(a.Read(t.id)) }
