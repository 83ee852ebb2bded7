// Package workflow links a job's tasks into a DAG, validates it, and answers questions about
// its shape: ranks, the critical path and PCH clusters.
package workflow

import (
	"strings"

	"github.com/spillway/spillway/jobs"
)

// A Node is a task, with sweeps expanded, or a barrier. Tasks come first, in the job's order.
// A barrier joins N tasks to M others with N + M edges. It takes no time and runs nowhere.
type Node = int32

// None stands where there is no node.
const None Node = -1

// An Edge leads to a parent or a child. Bytes is the largest file that crosses it, since files
// move side by side. An edge out of a barrier carries none: its edges in do.
type Edge struct {
	Node  Node
	Bytes float64
}

// A File is data of a known, positive size that one task makes.
type File struct {
	Bytes  float64
	Writer Node
	// Result marks a file that no task reads, or that is read through a barrier. It goes home.
	Result bool
}

// A Graph is a valid job as a DAG. It never changes, so it may be shared freely.
type Graph struct {
	job      *jobs.Job
	tasks    int
	entries  []int32 // by task: its index in job.Tasks; nil if that is its own number
	first    []Node  // by entry: its first task
	gists    []gist  // by entry
	kinds    []string
	order    []Node
	parents  table[Edge]
	children table[Edge]
	files    []File
	reads    table[int32]
	writes   table[int32]
	inputs   []float64 // by task: its largest file from outside the job; nil if none has any
	final    Node
	ordering int // the edges that only keep the final task last
}

// Job returns the job that g was built from.
func (g *Graph) Job() *jobs.Job { return g.job }

// Obstacles says why the job cannot be run: the reasons that its reader gave, or else the first
// task that has no command.
func (g *Graph) Obstacles() []*jobs.Error {
	if len(g.job.Obstacles) > 0 {
		return g.job.Obstacles
	}
	for e := range g.job.Tasks {
		if t := &g.job.Tasks[e]; strings.TrimSpace(t.Run) == "" && strings.TrimSpace(t.Instance(0).Run) == "" {
			return []*jobs.Error{t.At.Errorf("task %q has no command to run, so the job can only be inspected, planned and simulated", t.ID)}
		}
	}
	return nil
}

// Tasks is the number of tasks. They are the nodes from 0 up to it.
func (g *Graph) Tasks() int { return g.tasks }

// Nodes is the number of tasks and barriers.
func (g *Graph) Nodes() int { return len(g.order) }

// IsBarrier reports whether n is a barrier rather than a task.
func (g *Graph) IsBarrier(n Node) bool { return int(n) >= g.tasks }

// Order lists every node after its parents.
func (g *Graph) Order() []Node { return g.order }

// Parents lists the distinct nodes that n waits for.
func (g *Graph) Parents(n Node) []Edge { return g.parents.row(n) }

// Children lists the distinct nodes that wait for n.
func (g *Graph) Children(n Node) []Edge { return g.children.row(n) }

// Spec returns task n as it was written. All tasks of a sweep share one.
func (g *Graph) Spec(n Node) *jobs.Task { return &g.job.Tasks[g.entry(n)] }

// Task returns task n, ready to run.
func (g *Graph) Task(n Node) jobs.Task { return g.Spec(n).Instance(g.instance(n)) }

// ID returns the id of task n.
func (g *Graph) ID(n Node) string { return g.Spec(n).InstanceID(g.instance(n)) }

func (g *Graph) entry(n Node) int32 {
	if g.entries == nil {
		return n
	}
	return g.entries[n]
}

func (g *Graph) instance(n Node) int { return int(n - g.first[g.entry(n)]) }

// Kinds names the groups of sibling tasks.
func (g *Graph) Kinds() []string { return g.kinds }

// Kind returns the index in Kinds of task n's group.
func (g *Graph) Kind(n Node) int { return int(g.gists[g.entry(n)].kind) }

// Final returns the task that runs last whatever happens, or None. Every other task precedes it.
func (g *Graph) Final() Node { return g.final }

// Files lists the files that cost time and money to move.
func (g *Graph) Files() []File { return g.files }

// Reads lists, as indexes in Files, what task n takes from its parents.
func (g *Graph) Reads(n Node) []int32 { return g.reads.row(n) }

// Writes lists, as indexes in Files, what task n makes.
func (g *Graph) Writes(n Node) []int32 { return g.writes.row(n) }

// InputBytes is the size of the largest file that task n reads from outside the job.
func (g *Graph) InputBytes(n Node) float64 {
	if g.inputs == nil {
		return 0
	}
	return g.inputs[n]
}
