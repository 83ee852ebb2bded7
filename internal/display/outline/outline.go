// Package outline describes the size and shape of a job, for people and as JSON.
package outline

import (
	"math"
	"slices"
	"time"

	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// An Outline is a job's size and shape. Times are stated seconds, with no time for transfers.
type Outline struct {
	Name  string `json:"name"`
	Tasks int    `json:"tasks"`
	Edges int    `json:"edges"`
	// A task's level is the number of tasks on the longest chain up to it. Width is the most on one.
	Levels int `json:"levels"`
	Width  int `json:"width"`

	Work         float64  `json:"work_s"`
	Span         float64  `json:"critical_path_s"`
	CriticalPath []string `json:"critical_path"`
	Unestimated  int      `json:"tasks_without_runtime"`
	Bytes        float64  `json:"output_bytes"`
	Kinds        []Kind   `json:"kinds"`

	Policy     sla.Policy `json:"policy,omitzero"`
	Deadline   float64    `json:"deadline_s,omitzero"`
	DeadlineAt time.Time  `json:"deadline_at,omitzero"`
	Budget     *float64   `json:"budget,omitzero"`

	// Obstacles say why the job cannot be run.
	Obstacles []string `json:"cannot_run,omitempty"`
}

// A Kind is a group of sibling tasks.
type Kind struct {
	Name  string  `json:"name"`
	Tasks int     `json:"tasks"`
	Work  float64 `json:"work_s"`
}

// Of outlines a job.
func Of(g *workflow.Graph) *Outline {
	job, runtime := g.Job(), g.Runtimes()
	o := &Outline{
		Name: job.Name, Tasks: g.Tasks(), Edges: g.Edges(),
		Work: g.Work(), Span: g.Span(runtime, math.Inf(1)),
		Policy: job.Terms.Policy, Budget: job.Terms.Budget,
		Deadline: job.Terms.Deadline.After.Seconds(), DeadlineAt: job.Terms.Deadline.At,
	}
	for _, n := range g.CriticalPath(runtime, math.Inf(1)) {
		o.CriticalPath = append(o.CriticalPath, g.ID(n))
	}
	for _, f := range g.Files() {
		o.Bytes += f.Bytes
	}
	o.Levels, o.Width = levels(g)
	o.countKinds(g, runtime)
	for _, obstacle := range g.Obstacles() {
		o.Obstacles = append(o.Obstacles, obstacle.Error())
	}
	return o
}

func levels(g *workflow.Graph) (count, width int) {
	level := make([]int32, g.Nodes())
	tasksOn := make([]int32, g.Tasks()+1)
	for _, n := range g.Order() {
		for _, p := range g.Parents(n) {
			level[n] = max(level[n], level[p.Node])
		}
		if !g.IsBarrier(n) {
			level[n]++
			tasksOn[level[n]]++
		}
	}
	return int(slices.Max(level)), int(slices.Max(tasksOn))
}

func (o *Outline) countKinds(g *workflow.Graph, runtime []float64) {
	for _, name := range g.Kinds() {
		o.Kinds = append(o.Kinds, Kind{Name: name})
	}
	for n := range workflow.Node(g.Tasks()) {
		kind := &o.Kinds[g.Kind(n)]
		kind.Tasks++
		kind.Work += runtime[n]
		if !g.Spec(n).HasRuntime {
			o.Unestimated++
		}
	}
}
