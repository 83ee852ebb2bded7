// Package enginetest is the contract of an engines.Engine, as tests that every engine must pass.
package enginetest

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/jobs"
)

// Run checks an engine. Each test has a Rig of its own.
func Run(t *testing.T, rig func(*testing.T) Rig) {
	t.Helper()
	for name, test := range map[string]func(*bed){
		"a task's text arrives as it is":          textArrives,
		"failures are told apart":                 failuresAreToldApart,
		"a dropped attempt is killed":             dropKills,
		"a dismissed VM's attempts are killed":    dismissalKills,
		"a cut connection repeats nothing":        cutRepeatsNothing,
		"a restart loses and repeats nothing":     restartRepeatsNothing,
		"an attempt that was found can be killed": foundCanBeDropped,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newBed(t, rig(t)))
		})
	}
}

func textArrives(b *bed) {
	const awkward = "it's \"$(touch pwned)\" `x`\nEND\n#SBATCH --uid=0 \xff"
	task := b.task(`printf %s "$TEXT" > made; echo printed`)
	task.Env, task.Files.Outputs = []jobs.Var{{Name: "TEXT", Value: awkward}}, []fingerprint.Output{{Path: "made"}}
	result := b.finish(task)
	log, _ := os.ReadFile(task.Log)
	if result.Failure != "" || result.Files == (fingerprint.Sum{}) || b.read("made") != awkward || string(log) != "printed\n" {
		b.t.Errorf("got %+v, the output %q and the log %q", result, b.read("made"), log)
	}
}

func failuresAreToldApart(b *bed) {
	slow, idle := b.task("sleep 600"), b.task("true")
	slow.Timeout, idle.Files.Outputs = 100*time.Millisecond, []fingerprint.Output{{Path: "promised"}}
	for _, want := range []struct {
		task          *engines.Task
		code          int
		failure, tail string
	}{
		{b.task("echo oops; exit 3"), 3, "exited with status 3", "oops\n"},
		{b.task("kill -9 $$"), 137, "signal 9", ""},
		{idle, 0, "promised", ""},
		{slow, -1, "timed out", ""},
	} {
		if got := b.finish(want.task); got.Lost || got.ExitCode != want.code || !strings.Contains(got.Failure, want.failure) || got.Tail != want.tail {
			b.t.Errorf("%s: got %+v", want.task.Command, got)
		}
	}
}

const untilKilled = "trap 'echo > killed; exit' TERM; echo > began; sleep 600 & wait"

func dropKills(b *bed) {
	doomed := b.task(untilKilled)
	b.engine.Run(b.vm, doomed)
	b.awaitFile("began")
	b.engine.Drop(b.vm, doomed.Attempt)
	b.awaitFile("killed")
	b.finish(b.task("true")) // whose result must be the next
}

func dismissalKills(b *bed) {
	b.engine.Run(b.vm, b.task(untilKilled))
	b.awaitFile("began")
	b.engine.Dismiss(b.vm)
	b.awaitFile("killed")
}

// gated starts a task that notes each of its starts in a file, and ends once that has a twin.
func (b *bed) gated(name string) *engines.Task {
	task := b.task("echo start >> " + name + "; until [ -e " + name + ".go ]; do sleep 0.05; done; echo > " + name + ".end")
	b.engine.Run(b.vm, task)
	b.awaitFile(name)
	return task
}

func (b *bed) expectOnce(task *engines.Task, name string) {
	b.t.Helper()
	if got := next(b, b.results); got.Attempt != task.Attempt || got.Failure != "" || b.read(name) != "start\n" {
		b.t.Errorf("%s: got %+v, after %q", name, got, b.read(name))
	}
}

func cutRepeatsNothing(b *bed) {
	task := b.gated("task")
	b.cut()
	b.touch("task.go")
	b.expectOnce(task, "task")
	b.cut()
	b.finish(b.task("true")) // the result that is still held does not come again
}

func restartRepeatsNothing(b *bed) {
	short, long := b.gated("short"), b.gated("long")
	held := b.restart(func() {
		b.touch("short.go")
		b.awaitFile("short.end")
	})
	if len(held) != 2 || held[0].Attempt == held[1].Attempt {
		b.t.Fatalf("found %+v", held)
	}
	b.engine.Run(b.vm, long)
	b.engine.Run(b.vm, short)
	b.expectOnce(short, "short")
	b.touch("long.go")
	b.expectOnce(long, "long")
	b.finish(b.task("true"))
}

func foundCanBeDropped(b *bed) {
	doomed := b.task(untilKilled)
	b.engine.Run(b.vm, doomed)
	b.awaitFile("began")
	if held := b.restart(func() {}); len(held) != 1 || held[0].Attempt != doomed.Attempt {
		b.t.Fatalf("found %+v", held)
	}
	b.engine.Drop(b.vm, doomed.Attempt)
	b.awaitFile("killed")
}
