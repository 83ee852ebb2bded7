package timeline

import (
	"slices"
	"sort"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/workflow"
)

// A Link is an attempt on the critical path.
type Link struct {
	Attempt int     `json:"attempt"` // index in Attempts
	Cause   Cause   `json:"cause"`
	Wait    float64 `json:"wait"` // since the link before it ended, or since its job was submitted
}

// A Cause is the last thing that an attempt waited for.
type Cause string

// A Parent's files count as part of it.
const (
	Submission Cause = "submission"
	Parent     Cause = "parent"
	Retry      Cause = "retry"
	Core       Cause = "core"
	Boot       Cause = "boot"
)

const (
	none  = -1
	slack = 1e-6
	// A core or a VM takes the blame only if it came this much later than the task was ready.
	dispatchDelay = 0.02
)

// A hold is something that kept a run from starting until a time.
type hold struct {
	cause Cause
	run   int // or none
	until float64
}

// An input is a run that another needs, and the bytes that pass between them.
type input struct {
	run   int
	bytes float64
}

type jobNode struct {
	job  int
	node workflow.Node
}

// A tracer walks back from the last attempt. Each step is to a run that ended earlier.
type tracer struct {
	*builder
	last     [][]int // by job and task, its last run
	previous []int   // by run, the run of the same task before it
	barriers map[jobNode]input
}

func (b *builder) criticalPath() []Link {
	t := tracer{builder: b, previous: make([]int, len(b.trace.Runs)), barriers: map[jobNode]input{}}
	for _, g := range b.graphs {
		t.last = append(t.last, slices.Repeat([]int{none}, g.Tasks()))
	}
	at := none
	for r, run := range b.trace.Runs {
		t.previous[r], t.last[run.Job][run.Node] = t.last[run.Job][run.Node], r
		if at == none || b.byEnd(at, r) < 0 {
			at = r
		}
	}
	path := []Link{}
	for at != none {
		run, h := &b.trace.Runs[at], t.lastHold(at)
		since := b.Jobs[run.Job].Submitted
		if h.run != none {
			since = b.trace.Runs[h.run].End
		}
		path, at = append(path, Link{b.indexOf[at], h.cause, millis(max(0, run.Start-since))}), h.run
	}
	slices.Reverse(path)
	return path
}

func (t *tracer) lastHold(r int) hold {
	run, vm := &t.trace.Runs[r], t.vmOf[r]
	g := t.graphs[run.Job]
	h := hold{Submission, none, t.Jobs[run.Job].Submitted + g.Spec(run.Node).Arrival.Seconds()}
	if in := t.lastInput(jobNode{run.Job, run.Node}, vm); t.precedes(in.run, r) && t.atHand(in, vm) >= h.until {
		h = hold{Parent, in.run, t.atHand(in, vm)}
	}
	if before := t.previous[r]; t.precedes(before, r) {
		h = hold{Retry, before, t.trace.Runs[before].End}
	}
	if before := t.lastToLeave(r); before != none && t.trace.Runs[before].End > h.until+dispatchDelay {
		return hold{Core, before, t.trace.Runs[before].End}
	}
	if ready := t.VMs[vm].Ready; ready > h.until+dispatchDelay {
		return hold{Boot, h.run, ready}
	}
	return h
}

func (t *tracer) precedes(before, r int) bool { return before != none && t.byEnd(before, r) < 0 }

// lastToLeave returns the last run to end on r's VM before r started.
func (t *tracer) lastToLeave(r int) int {
	endings := t.endings[t.vmOf[r]]
	n := sort.Search(len(endings), func(i int) bool {
		return !t.precedes(endings[i], r) || t.trace.Runs[endings[i]].End > t.trace.Runs[r].Start+slack
	})
	if n == 0 {
		return none
	}
	return endings[n-1]
}

// lastInput returns the parent whose result reached a VM last.
func (t *tracer) lastInput(n jobNode, vm int) input {
	last := input{run: none}
	for _, edge := range t.graphs[n.job].Parents(n.node) {
		in := t.inputFrom(jobNode{n.job, edge.Node}, edge.Bytes, vm)
		if in.run != none && (last.run == none || t.atHand(in, vm) > t.atHand(last, vm)) {
			last = in
		}
	}
	return last
}

// inputFrom sees through a barrier, once, since the path may pass a million of its children.
func (t *tracer) inputFrom(parent jobNode, bytes float64, vm int) input {
	if !t.graphs[parent.job].IsBarrier(parent.node) {
		return input{t.last[parent.job][parent.node], bytes}
	}
	if _, known := t.barriers[parent]; !known {
		t.barriers[parent] = t.lastInput(parent, vm)
	}
	return t.barriers[parent]
}

// atHand is when an input reaches a VM, at the cloud's stated bandwidths.
func (t *tracer) atHand(in input, vm int) float64 {
	run, from := &t.trace.Runs[in.run], t.vmOf[in.run]
	switch {
	case from == vm || in.bytes == 0 || run.Outcome != trace.Done:
		return run.End
	case t.pool(from) == t.pool(vm):
		return run.End + in.bytes/t.pool(vm).Bandwidth
	default:
		return run.End + in.bytes/t.cloud.WAN
	}
}
