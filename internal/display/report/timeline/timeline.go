// Package timeline turns a trace into the JSON document that the charts draw.
package timeline

import (
	"fmt"
	"math"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// A Timeline is a trace laid out for drawing. Times are seconds from the first submission.
type Timeline struct {
	Finish   float64  `json:"finish"` // when the last job ended
	End      float64  `json:"end"`    // when the last VM had gone too
	Cost     float64  `json:"cost"`
	Jobs     []Job    `json:"jobs"`
	Pools    []Pool   `json:"pools"`
	VMs      []VM     `json:"vms"`   // by pool, then in order of request
	Kinds    []string `json:"kinds"` // of tasks
	Attempts Attempts `json:"attempts"`
	// Critical is the chain of attempts that determined the finish, from first to last.
	Critical []Link `json:"critical"`
	// Spending is what had been billed at even steps from 0 to End. The last is Cost.
	Spending []float64 `json:"spending"`
}

// A Job is a job's terms and result.
type Job struct {
	trace.Job
	Tasks int `json:"tasks"`
}

// A Pool is a pool of the cloud, used or not.
type Pool struct {
	Name string `json:"name"`
	Paid bool   `json:"paid"`
}

// A VM is drawn as one lane for each core, and more if its attempts need them.
type VM struct {
	trace.VM
	PoolIndex int     `json:"pool_index"`
	CPUs      int     `json:"cpus"`
	Lanes     int     `json:"lanes"`
	Busy      float64 `json:"busy"` // core-seconds
	// Its attempts are Count in a row, from index First.
	First int `json:"first"`
	Count int `json:"count"`
}

// Attempts holds one column for each field, which keeps a million of them small. They are sorted
// by VM and then by start. Job, Kind and VM are indexes in the Timeline's lists.
type Attempts struct {
	Task    []string        `json:"task"`
	Job     []int           `json:"job"`
	Kind    []int           `json:"kind"`
	VM      []int           `json:"vm"`
	Lane    []int           `json:"lane"` // the first of CPUs lanes
	CPUs    []int           `json:"cpus"`
	Start   []float64       `json:"start"`
	End     []float64       `json:"end"`
	Outcome []trace.Outcome `json:"outcome"`
}

// Running is the outcome of an attempt that has none yet. Its end is the present.
const Running trace.Outcome = "running"

// A builder holds what a Timeline is made from. A run is an index in the trace's Runs.
type builder struct {
	*Timeline
	trace   *trace.Trace
	graphs  []*workflow.Graph
	cloud   *providers.Cloud
	vmOf    []int   // by run
	indexOf []int   // by run, its index in Attempts
	endings [][]int // by VM, its runs in order of ending
}

// Of lays out a trace. It needs the graph of each of the trace's jobs, and the cloud that they ran on.
func Of(t *trace.Trace, graphs []*workflow.Graph, cloud *providers.Cloud) (*Timeline, error) {
	if len(graphs) != len(t.Jobs) {
		return nil, fmt.Errorf("the trace has %d jobs, but there are %d graphs", len(t.Jobs), len(graphs))
	}
	b := builder{
		Timeline: &Timeline{Finish: t.Makespan, End: t.Makespan, Cost: t.Cost, Jobs: []Job{}, Kinds: []string{}},
		trace:    t, graphs: graphs, cloud: cloud,
	}
	for i, job := range t.Jobs {
		b.Jobs = append(b.Jobs, Job{Job: job, Tasks: graphs[i].Tasks()})
	}
	if err := b.listVMs(); err != nil {
		return nil, err
	}
	if err := b.groupRuns(); err != nil {
		return nil, err
	}
	b.listAttempts()
	b.Critical, b.Spending = b.criticalPath(), b.spending()
	return b.Timeline, nil
}

func (b *builder) listVMs() error {
	b.VMs = make([]VM, 0, len(b.trace.VMs))
	b.Pools = make([]Pool, len(b.cloud.Pools))
	for p, pool := range b.cloud.Pools {
		b.Pools[p] = Pool{pool.Name, pool.Paid}
		cpus := map[string]int{}
		for _, t := range pool.Types {
			cpus[t.Name] = int(t.CPUs)
		}
		for _, vm := range b.trace.VMs {
			if vm.Pool == pool.Name {
				b.VMs = append(b.VMs, VM{VM: vm, PoolIndex: p, CPUs: max(1, cpus[vm.Type])})
				b.End = max(b.End, vm.Released)
			}
		}
	}
	if strays := len(b.trace.VMs) - len(b.VMs); strays > 0 {
		return fmt.Errorf("%d of the trace's VMs are in no pool of the cloud", strays)
	}
	return nil
}

func (b *builder) pool(vm int) *providers.Pool { return &b.cloud.Pools[b.VMs[vm].PoolIndex] }

// millis rounds a time to what is worth its digits.
func millis(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }
