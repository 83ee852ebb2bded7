package worker

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers/gpu"
)

// inherited are the variables that a staged task gets from its worker, along with those of the locale.
// Any other might be a token or a cloud's credential.
var inherited = []string{"PATH", "LD_LIBRARY_PATH", "LANG", "TZ", "TMPDIR", "USER", "LOGNAME", gpu.Variable}

// harmless returns those entries of an environment that staged tasks may see.
func harmless(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(inherited, name) && !strings.HasPrefix(name, "LC_")
	})
}

// scratch avoids /tmp, which is often kept in memory.
func scratch() string { return cmp.Or(os.Getenv("TMPDIR"), "/var/tmp") }

// runStaged makes an attempt in a fresh directory. It succeeds only once its outputs are stored.
func (r *runner) runStaged(ctx context.Context, task engines.Task) *engines.Result {
	result := &engines.Result{Attempt: task.Attempt, ExitCode: -1}
	box, err := r.space.Open(ctx, task.Stage, &task.Files)
	if err != nil {
		result.Failure = err.Error()
		return result
	}
	defer box.Close()
	task.Files.Dir = box.Dir
	log, finishLog := &taskLog{path: box.Log}, box.Relay(ctx)
	began := time.Now()
	result.ExitCode, err = r.execute(ctx, &task, overlay(r.harmless, []jobs.Var{{Name: "HOME", Value: r.space.Home()}}), log, &result.Usage)
	result.Elapsed = time.Since(began)
	if err != nil {
		box.Traces(log)
	}
	if err = cmp.Or(err, log.close(), finishLog()); err == nil {
		result.HandedIn, err = box.HandIn(ctx)
	}
	result.Moved = box.Traffic()
	if err != nil {
		result.Failure, result.Tail = err.Error(), log.tail()
	}
	return result
}

// outside lists what a container must be shown for a task to reach its declared files: those that
// are not in its directory, or that are links out of it.
func outside(task *engines.Task) (paths []string) {
	files := &task.Files
	show := func(path string) {
		for strings.ContainsAny(path, "*?[") {
			path = filepath.Dir(path)
		}
		target, err := filepath.EvalSymlinks(path)
		for _, p := range []string{path, target} {
			if err == nil && p != "/" && !strings.HasPrefix(p+"/", files.Dir+"/") {
				paths = append(paths, p)
			}
		}
	}
	for _, in := range files.Inputs {
		show(files.Abs(in))
	}
	for _, out := range files.Outputs {
		show(filepath.Dir(files.Abs(out.Path)))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
