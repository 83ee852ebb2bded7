package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/fingerprint"
	"github.com/spillway/spillway/internal/worker/container"
	"github.com/spillway/spillway/internal/worker/sandbox"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers/gpu"
	"github.com/spillway/spillway/sla"
)

// A runner makes attempts, any number at once.
type runner struct {
	environ  []string
	harmless []string // what staged tasks get of environ
	space    *sandbox.Space
	gpus     *gpu.Set
	sums     fingerprint.Reader
	guard    *guard
	nothing  *os.File // every task's standard input
	linger   time.Duration
}

func newRunner(config Config, client *http.Client) (*runner, error) {
	r := &runner{environ: config.Environ, harmless: harmless(config.Environ), gpus: gpu.NewSet(""), linger: usualLinger}
	for _, entry := range config.Environ {
		if visible, ok := strings.CutPrefix(entry, gpu.Variable+"="); ok {
			r.gpus = gpu.NewSet(visible)
		}
	}
	var err error
	if r.space, err = sandbox.NewSpace(scratch(), config.Join.URL, client); err != nil {
		return nil, err
	}
	if r.nothing, err = os.Open(os.DevNull); err != nil {
		return nil, err
	}
	if r.guard, err = postGuard(config.Sweeper); err != nil {
		return nil, errors.Join(err, r.nothing.Close())
	}
	return r, nil
}

func (r *runner) close() {
	r.space.Close()
	r.guard.dismiss()
	_ = r.nothing.Close()
}

// run makes one attempt. Nothing of it is running when it returns.
func (r *runner) run(ctx context.Context, task *engines.Task) *engines.Result {
	if task.Stage != nil {
		return r.runStaged(ctx, *task)
	}
	result := &engines.Result{Attempt: task.Attempt, ExitCode: -1}
	log := &taskLog{path: task.Log}
	inputs := r.sums.Inputs(&task.Files)
	marks := r.sums.Watch(&task.Files, manifest.Mentions(&jobs.Task{Run: task.Command, Env: task.Env, Image: task.Image}))
	outputs, err := prepareOutputs(&task.Files)
	if err == nil {
		began := time.Now()
		result.ExitCode, err = r.execute(ctx, task, r.environ, log, &result.Usage)
		result.Elapsed = time.Since(began)
	}
	if err = cmp.Or(err, log.close()); err == nil {
		err = outputs.check()
	}
	if err != nil {
		outputs.rollBack()
		result.Failure, result.Tail = err.Error(), log.tail()
		return result
	}
	outputs.commit()
	result.Files, result.Marks = inputs.Plus(r.sums.Outputs(&task.Files)), marks()
	return result
}

// execute runs the command, and notes its usage. Its error completes the sentence "The task ...".
func (r *runner) execute(ctx context.Context, task *engines.Task, environ []string, log *taskLog, usage *sla.Usage) (exitCode int, err error) {
	env := append(slices.Clip(task.Env), jobs.Var{Name: "PWD", Value: task.Files.Dir})
	var devices string
	if task.GPUs > 0 {
		visible, free, ok := r.gpus.Take(int(task.GPUs))
		if !ok {
			return -1, fmt.Errorf("needs %d GPUs, and %s leaves too few free", task.GPUs, gpu.Variable)
		}
		defer free()
		env, devices = append(env, jobs.Var{Name: gpu.Variable, Value: visible}), visible
	}
	if task.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, task.Timeout, fmt.Errorf("timed out after %s", task.Timeout))
		defer cancel()
	}
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	command := task.Command
	if task.Strict {
		command = strictly(command)
	}
	if task.Image == "" {
		return r.supervise(ctx, task, ways(command), overlay(environ, env), log, usage)
	}
	launch, err := container.Prepare(&container.Task{
		Image: task.Image, Command: command, Dir: task.Files.Dir, Mounts: outside(task), Env: env, GPUs: devices,
	})
	if err != nil {
		return -1, err
	}
	if exitCode, err = r.supervise(ctx, task, [][]string{launch.Args}, r.environ, log, usage); err != nil { // the runtime passes none of it on
		launch.Stop()
	}
	usage.Partial = true // a container may be a daemon's child
	return exitCode, err
}

func (r *runner) supervise(ctx context.Context, task *engines.Task, ways [][]string, env []string, log *taskLog, usage *sla.Usage) (exitCode int, err error) {
	p, err := startProcess(ways, task.Files.Dir, env, r.nothing)
	if err != nil {
		return -1, fmt.Errorf("could not be started: %w", err)
	}
	defer r.guard.watch(p.session)()
	status, err := p.wait(ctx, log, r.linger)
	if *usage = p.usage; err != nil {
		return -1, err
	}
	exitCode, err = judge(status)
	return exitCode, cmp.Or(err, checkWhole(&task.Files, p.cutOff))
}

func checkWhole(files *fingerprint.Files, cutOff []fileID) error {
	for _, out := range files.Outputs {
		if len(cutOff) > 0 && slices.Contains(cutOff, identify(files.Abs(out.Path))) {
			return fmt.Errorf("ended while a process in the background was still writing its output %s", out.Path)
		}
	}
	return nil
}

func judge(status syscall.WaitStatus) (exitCode int, err error) {
	switch {
	case status.Signaled():
		return 128 + int(status.Signal()), fmt.Errorf("was ended by signal %d (%s)", status.Signal(), status.Signal())
	case status.ExitStatus() == 128+int(syscall.SIGPIPE):
		return status.ExitStatus(), fmt.Errorf("exited with status %d, as when a program writes to a pipe whose reader has stopped early", status.ExitStatus())
	case status.ExitStatus() != 0:
		return status.ExitStatus(), fmt.Errorf("exited with status %d", status.ExitStatus())
	default:
		return 0, nil
	}
}

// overlay adds vars to an environment. Of two with one name, the later wins.
func overlay(base []string, vars []jobs.Var) []string {
	env := make([]string, 0, len(base)+len(vars))
	set := make(map[string]bool, len(vars))
	for _, v := range slices.Backward(vars) {
		if !set[v.Name] {
			set[v.Name] = true
			env = append(env, v.Name+"="+v.Value)
		}
	}
	for _, entry := range base {
		if name, _, _ := strings.Cut(entry, "="); !set[name] {
			env = append(env, entry)
		}
	}
	return env
}
