package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/embedded"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

const (
	// The trial's task sleeps so that the VM is still there when its rating is done.
	trialCommand = `echo "$(uname -sm) as $(id -un)" > ` + trialOutput + "; sleep 2"
	trialOutput  = "system.txt"
	// A trial's budget covers a boot this many times too long, and this many seconds more.
	slowBoot, spare = 4, 600
	consoleLines    = 30
)

// BootOptions say which VMs to try.
type BootOptions struct {
	State string   // the state directory, whose VMs they are
	Types []string // with none, each pool's cheapest is tried
	Tell  func(string)
}

// Boot runs a job of one task on one VM of each cloud pool that has passed its checks. The job is a
// real one, so its VM is tagged, fused and released like any other.
func (r *Report) Boot(ctx context.Context, cfg *config.Config, o BootOptions) error {
	untried := slices.Clone(o.Types)
	for _, pool := range cfg.Remotes() {
		p := &r.Pools[pool]
		for _, t := range chosen(cfg.Cloud.Pools[pool].Types, o.Types) {
			untried = slices.DeleteFunc(untried, func(name string) bool { return name == t.Name })
			if p.failures() > 0 || ctx.Err() != nil {
				p.add("boot", Warning, t.Name+" was not tried")
				continue
			}
			p.boot(ctx, alone(cfg, pool, t), o)
		}
	}
	if len(untried) > 0 && r.Failures() == 0 {
		return jobs.Position{}.Errorf("--type: no cloud's pool has the type %q", untried[0])
	}
	return nil
}

func chosen(types []providers.Type, names []string) []providers.Type {
	if len(names) > 0 || len(types) == 0 {
		return slices.DeleteFunc(slices.Clone(types), func(t providers.Type) bool { return !slices.Contains(names, t.Name) })
	}
	return []providers.Type{slices.MinFunc(types, func(a, b providers.Type) int {
		return cmp.Or(cmp.Compare(a.Price, b.Price), cmp.Compare(a.CPUs, b.CPUs))
	})}
}

// alone returns a configuration in which there is just one VM to be had, on demand.
func alone(cfg *config.Config, pool int, t providers.Type) *config.Config {
	one, only := *cfg, cfg.Cloud.Pools[pool]
	t.Max, t.SpotPrice = 1, 0
	only.MaxVMs, only.Types = 1, []providers.Type{t}
	one.Cloud.Pools, one.Backends = []providers.Pool{only}, cfg.Backends[pool:pool+1]
	return &one
}

func (p *Pool) boot(ctx context.Context, cfg *config.Config, o BootOptions) {
	offer := &cfg.Cloud.Offers()[0]
	budget := offer.Bill(slowBoot*rating.Open(cfg).LongestBoot(offer) + offer.Pool.SelfDestruct + spare)
	news := fmt.Sprintf("pool %s: starting one %s", p.Name, offer.Type.Name)
	if offer.Pool.Paid {
		news += ", for at most " + units.FormatMoney(budget)
	}
	o.Tell(news)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := &trial{stop: stop, tell: o.Tell}
	detail, err := t.run(ctx, cfg, o.State, budget)
	if speed := rating.Open(cfg).Speed(0, offer.Type.Name); speed > 0 {
		detail += fmt.Sprintf("; rated at %.0f MIPS", speed)
	}
	p.note("boot", offer.Type.Name+" "+detail, err)
	lines := slices.Collect(strings.Lines(t.console))
	p.Console = strings.Join(lines[max(0, len(lines)-consoleLines):], "")
}

// A trial watches a job, and stops it at the first setback, where a real one would try again.
type trial struct {
	stop context.CancelCauseFunc
	tell func(string)

	mu      sync.Mutex
	console string
}

func (t *trial) run(ctx context.Context, cfg *config.Config, state string, budget float64) (string, error) {
	dir, err := os.MkdirTemp("", "spillway-doctor-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	graph, err := workflow.Build(&jobs.Job{
		Name: "doctor", Dir: dir, Terms: sla.Terms{Policy: sla.Performance, Budget: &budget},
		Tasks: []jobs.Task{{ID: "trial", Run: trialCommand, Resources: jobs.Resources{CPUs: 1}, Outputs: []jobs.File{{Path: trialOutput}}}},
	})
	if err != nil {
		return "", err
	}
	result, err := embedded.Run(ctx, embedded.Options{Config: cfg, Graph: graph, File: cfg.Path, State: state, Fresh: true, Record: true, Watcher: t})
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return "", err
	}
	if s := &result.Status; s.State != autoscaler.JobDone {
		return "", errors.New(cmp.Or(s.Why, "the job ended as "+string(s.State)))
	}
	system, err := os.ReadFile(filepath.Join(dir, trialOutput))
	detail := fmt.Sprintf("joined after %s, ran a task on %.80s, sent its output and was removed",
		units.FormatDuration(result.Trace.VMs[0].Ready-result.Trace.VMs[0].Requested), strings.TrimSpace(string(system)))
	if cfg.Cloud.Pools[0].Paid {
		detail += "; it cost " + units.FormatMoney(result.Trace.Cost)
	}
	return detail, err
}

// Watch implements embedded.Watcher.
func (*trial) Watch(func() controller.Status) {}

// Notify implements embedded.Watcher.
func (t *trial) Notify(notice controller.Notice) {
	switch n := notice.(type) {
	case controller.VMLost:
		t.mu.Lock()
		defer t.mu.Unlock()
		t.console = cmp.Or(t.console, n.Console)
		t.stop(fmt.Errorf("%s: %s: %s", n.Offer.Type.Name, n.Cause, n.Detail))
	case controller.TaskFailed:
		t.stop(fmt.Errorf("the VM joined, but its task %s %s", n.Reason, n.Tail))
	case controller.Warning:
		if n != embedded.Interrupted { // which is how a trial is stopped
			t.tell(string(n))
		}
	}
}
