package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// trace is the part of `spillway simulate --trace` that the referee reads.
type trace struct {
	Cost float64 `json:"cost"`
	VMs  []struct {
		ID        string  `json:"id"`
		Pool      string  `json:"pool"`
		Type      string  `json:"type"`
		Requested float64 `json:"requested"`
		Released  float64 `json:"released"`
	} `json:"vms"`
	Runs []struct {
		Task    string  `json:"task"`
		VM      string  `json:"vm"`
		Start   float64 `json:"start"`
		End     float64 `json:"end"`
		Outcome string  `json:"outcome"`
	} `json:"runs"`
}

// A product is a spillway binary and the policy to ask it for.
type product struct{ bin, policy, dir string }

// simulate runs the product on a case and returns its schedule once that has passed every check.
func (p product) simulate(k Case) (*Schedule, error) {
	job, actual := filepath.Join(p.dir, "job.json"), filepath.Join(p.dir, "actual.json")
	config, out := filepath.Join(p.dir, "spillway.yaml"), filepath.Join(p.dir, "trace.json")
	args := []string{"simulate", job, "-c", config, "--policy", p.policy, "--trace", out,
		"--deadline", fmt.Sprintf("%.0fs", k.Deadline), "--actual", actual}
	if k.Exact {
		args = append(args, "--trust-estimates")
	}
	_ = os.Remove(out)
	if err := errors.Join(k.Estimate.write(job), k.Actual.write(actual), os.WriteFile(config, []byte(k.Cloud.config()), 0o644)); err != nil {
		return nil, err
	}
	said, runErr := exec.Command(p.bin, args...).CombinedOutput()
	data, err := os.ReadFile(out)
	if err != nil {
		return nil, fmt.Errorf("no trace (%w): %.300s", cmp.Or(runErr, err), strings.TrimSpace(string(said)))
	}
	var t trace
	if err := json.Unmarshal(data, &t); err != nil {
		return nil, err
	}
	return t.judge(k)
}

// judge returns the schedule in a trace, if that keeps the model's rules and states its true cost.
func (t *trace) judge(k Case) (*Schedule, error) {
	s, err := t.schedule(k.Actual, k.Cloud)
	if err != nil {
		return nil, err
	}
	if cost := s.cost(k.Actual, k.Cloud); math.Abs(cost-t.Cost) > 0.005+0.01*cost {
		return nil, fmt.Errorf("the trace says $%.4f, its VMs and files cost $%.4f", t.Cost, cost)
	}
	return s, s.check(k.Actual, k.Cloud)
}

func (t *trace) schedule(w *Workload, c *Cloud) (*Schedule, error) {
	s := &Schedule{Runs: make([]Run, len(w.Tasks))}
	vms, tasks := map[string]int{}, map[string]int{}
	for v, vm := range t.VMs {
		k := slices.IndexFunc(c.Types, func(t Type) bool { return t.Name == vm.Type && t.pool() == vm.Pool })
		if k < 0 {
			return nil, fmt.Errorf("no type %s in pool %s", vm.Type, vm.Pool)
		}
		vms[vm.ID], s.VMs = v, append(s.VMs, VM{c.Types[k], vm.Requested, vm.Released})
	}
	for i, task := range w.Tasks {
		tasks[task.ID] = i
	}
	for _, r := range t.Runs {
		if r.Outcome != "done" {
			continue
		}
		i, pending := tasks[r.Task]
		v, known := vms[r.VM]
		if !pending || !known {
			return nil, fmt.Errorf("run of %s on %s: unknown, or done twice", r.Task, r.VM)
		}
		s.Runs[i] = Run{v, r.Start, r.End}
		delete(tasks, r.Task)
	}
	if len(tasks) > 0 {
		return nil, fmt.Errorf("%d tasks never finish", len(tasks))
	}
	return s, nil
}

// blind checks that the product cannot see actual runtimes ahead: when the tasks that were
// running half-way through take longer, nothing before that moment may change.
func (p product) blind(k Case, first *Schedule) error {
	cut := first.makespan() / 2
	k.Actual = k.Actual.clone()
	for i, r := range first.Runs {
		if r.End > cut {
			k.Actual.Tasks[i].Runtime *= 1.5
		}
	}
	second, err := p.simulate(k)
	if err != nil {
		return err
	}
	past := func(s *Schedule) (times []float64) {
		for _, vm := range s.VMs {
			times = append(times, vm.Request)
		}
		for _, r := range s.Runs {
			times = append(times, r.Start)
		}
		return slices.Sorted(slices.Values(slices.DeleteFunc(times, func(t float64) bool { return t >= cut })))
	}
	if !slices.Equal(past(first), past(second)) {
		return fmt.Errorf("decisions before %.0f s depend on what happens after it", cut)
	}
	return nil
}
