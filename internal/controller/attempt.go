package controller

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/internal/store/history"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
)

// An attempt is one that the Scaler has started and not yet ended.
type attempt struct {
	task   history.Task
	vm     *vm
	log    string
	files  *staging.Attempt // nil unless it is staged
	result *engines.Result  // nil if it is ended without one
}

func (c *Controller) runTask(run autoscaler.RunTask) {
	j := c.jobs[run.Job]
	a := &attempt{task: j.catalog.Task(run.Task), vm: c.vms[run.VM]}
	a.log = LogFile(j.run.Logs, a.task.ID, run.Attempt)
	c.attempts[run.Attempt] = a
	task := &engines.Task{
		Attempt: run.Attempt, Command: a.task.Run, Strict: j.entry.Graph.Job().Strict, Env: environment(&a.task.Task, run),
		Files: a.task.Files, GPUs: a.task.GPUs, Timeout: a.task.Timeout, Log: a.log, Image: a.task.Image,
		Claim: engines.Claim{
			Owner: j.entry.Owner, Resources: a.task.Resources, VM: a.vm.offer.Type.Resources,
			Hurried: j.entry.Terms.Hurried(), External: a.task.External,
		},
	}
	if files := j.entry.Files; files != nil {
		a.files, task.Stage = files.Begin(run.Task, &a.task.Task, run.Number, a.vm.offer.Pool, a.log, c.payer(run.Attempt))
		task.Files.Dir, task.Log = "", ""
	}
	c.dispatch(j, a, task)
}

func environment(t *jobs.Task, run autoscaler.RunTask) []jobs.Var {
	env := append(slices.Clip(t.Env),
		jobs.Var{Name: "SPILLWAY_TASK", Value: t.ID},
		jobs.Var{Name: "SPILLWAY_ATTEMPT", Value: strconv.Itoa(int(run.Number))},
		jobs.Var{Name: "SPILLWAY_RETRY", Value: strconv.Itoa(run.Failures)},
		jobs.Var{Name: "SPILLWAY_CPUS", Value: strconv.Itoa(int(t.CPUs))})
	if !t.Final {
		return env
	}
	aborted := "0"
	if run.Aborted {
		aborted = "1"
	}
	return append(env,
		jobs.Var{Name: "SPILLWAY_FAILED_TASKS", Value: strconv.Itoa(run.FailedTasks)},
		jobs.Var{Name: "SPILLWAY_ABORTED", Value: aborted})
}

// LogFile is the path of an attempt's log in its run's folder. Its name needs no quoting in a shell,
// and the task's number keeps apart ids that look alike in it.
func LogFile(folder, id string, a autoscaler.Attempt) string {
	const longest = 100
	words := strings.FieldsFunc(id[:min(len(id), longest)], func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	return filepath.Join(folder, fmt.Sprintf("%d-%s.%d.log", a.Task+1, strings.Join(words, "-"), a.Number))
}

func (c *Controller) takeResult(from *vm, result *engines.Result) {
	if a := c.attempts[result.Attempt]; a != nil && a.vm == from {
		a.result = result
		c.config.Gauge.Moved(from.offer, result.Moved)
		ended := autoscaler.TaskEnded{Attempt: result.Attempt, Failed: result.Failure != "", ExitCode: result.ExitCode, Lost: result.Lost, Usage: result.Usage}
		if a.files != nil {
			ended.Took = result.Elapsed.Seconds()
		}
		c.step(ended)
	}
}

func (c *Controller) recordAttempt(ended autoscaler.AttemptEnded) {
	j, a := c.jobs[ended.Job], c.attempts[ended.Attempt]
	delete(c.attempts, ended.Attempt)
	record := &store.Attempt{
		Task: a.task.ID, Node: ended.Task, Again: ended.Again, Number: ended.Number, VM: a.vm.name, Key: a.task.Key, Outcome: ended.Outcome,
		Started: c.epoch.Add(units.Seconds(ended.Start)), Elapsed: units.Seconds(ended.End - ended.Start), ExitCode: -1,
	}
	if r := a.result; r != nil {
		record.Elapsed, record.ExitCode, record.Context = r.Elapsed, r.ExitCode, a.task.Context(r.Files)
		record.Reason, record.Marks = r.Failure, r.Marks
		if a.files != nil {
			record.Context = history.Staged
		}
	}
	if ended.Outcome == trace.Failed || ended.Outcome == trace.Lost && !ended.Again {
		c.tellFailure(a, ended)
	}
	change := store.AddAttempt(&j.run, record)
	if a.files != nil {
		change = a.files.End(ended.Outcome == trace.Done && a.result != nil && a.result.HandedIn, change)
	}
	c.saveResult(j, ended, a, change)
	if ended.Outcome == trace.Done {
		j.pools[a.vm.offer.PoolIndex].Done++
		if j.lessonsDue.IsZero() {
			j.lessonsDue = time.Now().Add(lessonsEvery)
		}
	}
}

func (c *Controller) tellFailure(a *attempt, ended autoscaler.AttemptEnded) {
	r := cmp.Or(a.result, &engines.Result{Failure: "lost its VM too many times", ExitCode: -1})
	failure := TaskFailed{About: c.jobs[ended.Job].about(), Task: a.task.ID, Attempt: ended.Number, Again: ended.Again, Reason: r.Failure, ExitCode: r.ExitCode, Tail: r.Tail}
	if failure.Tail != "" {
		failure.Log = a.log
	}
	c.config.Notify(failure)
}
