package plan

import (
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A Snapshot is all that a policy may know. The loop does not change it after handing it over.
type Snapshot struct {
	Now    float64
	Cloud  *providers.Cloud
	Offers []providers.Offer
	// Available gives, by offer, the time before which no VM can be requested.
	Available []float64
	// Floor is nil unless a private pool's hosts are known. That pool then has only the room in it.
	Floor *Floor
	VMs   []VM
	Jobs  []Job // in the order of the last plan, newcomers last
	// Effort scales the steps that a search may take. 1 is the usual.
	Effort float64
}

// A VM is one that exists, or that the last plan meant to request.
type VM struct {
	ID     VMID
	Offer  int
	Owner  string
	Exists bool
	// Requested and Ready are past or expected times.
	Requested, Ready float64
	// Funded is how long it has been paid for, and Until how long the last plan wanted it.
	Funded, Until float64
	// Berth is set if it has its place on the Floor, which then does not show that room.
	Berth *Berth
}

// A Job is a job as it stands.
type Job struct {
	ID    JobID
	Graph *workflow.Graph
	Goal  sla.Goal
	Rights
	Submitted float64
	Work      float64 // that is left, in seconds at 1000 MIPS
	Served    float64 // core seconds on private VMs so far
	Committed float64 // the part of the budget that is gone
	// Accepted is false for a newcomer. OnTime tells whether the last plan met the deadline.
	Accepted, OnTime bool
	// Promised is set if any plan has met its present terms.
	Promised bool
	// HasPlan is set if Tasks and Hints hold a plan for the present terms.
	HasPlan bool
	// Starved counts the plans in a row in which the budget has refused something.
	Starved        int
	BestEffort     bool
	TrustEstimates bool

	Tasks    []Task // by node
	Shipped  []bool // by file: its egress has been paid
	Forecast Forecast
	Demands  Demands
	Hints    Hints
}

// Rights say whose a job is, and which pools it may not use.
type Rights struct {
	Owner  string
	Barred []bool // by pool; may be short
}

// Allow reports whether the job may use an offer.
func (r Rights) Allow(o *providers.Offer) bool {
	return o.PoolIndex >= len(r.Barred) || !r.Barred[o.PoolIndex]
}

// A State is how far a task has come.
type State uint8

// A Skipped task descends from a failed one.
const (
	Waiting State = iota
	Running
	Done
	Failed
	Skipped
)

// A Task is where a task ran, runs, or is meant to run.
type Task struct {
	// Start and End are as planned while it waits. End is as expected while it runs.
	Start, End float64
	VM         VMID
	Pool       int16 // Home if it is on no VM
	State      State
}

// A Forecast holds a belief for each class of a job's tasks.
type Forecast []sla.Belief

// ClassOf gives the class of task n, and the figure that its class's Scale multiplies.
func ClassOf(g *workflow.Graph, n workflow.Node) (class int, base float64) {
	if runtime, stated := g.Runtime(n); stated {
		return 2*g.Kind(n) + 1, max(runtime, sla.Instant)
	}
	return 2 * g.Kind(n), 1
}

// KindOf names the kind of a class's tasks.
func KindOf(g *workflow.Graph, class int) string { return g.Kinds()[class/2] }

// Classes lists the classes that ClassOf counts by.
func Classes(g *workflow.Graph) []sla.Class {
	classes, sizes := make([]sla.Class, 2*len(g.Kinds())), make([]float64, 2*len(g.Kinds()))
	for i := range classes {
		classes[i] = sla.Class{Kind: KindOf(g, i), Stated: i%2 == 1}
	}
	for n := range workflow.Node(g.Tasks()) {
		if class, base := ClassOf(g, n); classes[class].Stated {
			sizes[class]++
			classes[class].Typical += base
		}
	}
	for i, size := range sizes {
		classes[i].Typical /= max(size, 1)
	}
	return classes
}

// Runtime is the expected runtime of task n on a 1000 MIPS core.
func (f Forecast) Runtime(g *workflow.Graph, n workflow.Node) float64 {
	class, base := ClassOf(g, n)
	return max(base*f[class].Scale, sla.Instant)
}
