package policy

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

// pch is the paper's workflow scheduling, after Bittencourt and Madeira's Path Clustering
// Heuristic. The critical path shares one VM, and so does each other cluster. A cluster's VM is
// chosen as by the performance policy, private first, for all of its tasks together.
func (p *problem) pch() *board {
	c, order := newClusters(p), p.byRank()
	return p.untilInTime(func(r *rule) {
		r.pinned = true
		booked := make([]bool, p.g.Nodes())
		waiting := p.waitingParents()
		book := func(n workflow.Node) {
			booked[n] = true
			for _, child := range p.g.Children(n) {
				waiting[child.Node]--
			}
			if r.take(n) {
				r.place(c.placeFor(r))
			}
		}
		for _, n := range order {
			// A cluster is booked as far as it can be at once, before others take its VM's time.
			for ; n != workflow.None && !booked[n] && waiting[n] == 0; n = c[n].next {
				book(n)
			}
		}
	})
}

// waitingParents counts, for each node, the parents that are still to be booked.
func (p *problem) waitingParents() []int32 {
	count := make([]int32, p.g.Nodes())
	for _, n := range p.todo {
		for _, child := range p.g.Children(n) {
			count[child.Node]++
		}
	}
	return count
}

// A member is a node's place in its cluster.
type member struct {
	previous, next workflow.Node
	rest           float64  // the runtime of the tasks after it
	envelope       envelope // the most that it or any of those needs
}

type clusters []member

// newClusters goes by the whole job's runtimes, so that clusters outlast a new plan.
func newClusters(p *problem) clusters {
	runtime := make([]float64, p.g.Nodes())
	c := make(clusters, p.g.Nodes())
	for n := range workflow.Node(p.g.Nodes()) {
		if c[n].previous, c[n].next = workflow.None, workflow.None; !p.g.IsBarrier(n) {
			runtime[n] = p.job.Forecast.Runtime(p.g, n)
		}
	}
	for _, cluster := range p.g.Clusters(runtime, p.WAN) {
		for i, n := range slices.Backward(cluster) {
			c[n].envelope = envelope{p.g.Shape(n).Resources, p.g.Shape(n).PrivateOnly}
			if i == len(cluster)-1 {
				continue
			}
			next := cluster[i+1]
			if both := c[n].envelope.with(c[next].envelope); p.canHold(both) {
				c[next].previous, c[n].envelope = n, both
				if p.job.Tasks[next].State == plan.Waiting {
					c[n].next, c[n].rest = next, p.nodes[next].runtime+c[next].rest
				}
			}
		}
	}
	return c
}

// An envelope is what a VM must have to run each of several tasks in turn.
type envelope struct {
	jobs.Resources
	privateOnly bool
}

func (e envelope) with(o envelope) envelope {
	most := jobs.Resources{CPUs: max(e.CPUs, o.CPUs), GPUs: max(e.GPUs, o.GPUs), Memory: max(e.Memory, o.Memory)}
	return envelope{most, e.privateOnly || o.privateOnly}
}

func (e envelope) task() jobs.Task {
	return jobs.Task{Resources: e.Resources, PrivateOnly: e.privateOnly}
}

// canHold is false where a cluster has to be cut, because no one type runs all of its tasks.
func (p *problem) canHold(e envelope) bool {
	task := e.task()
	for i := range p.Offers {
		if p.suits(&p.Offers[i], &task) {
			return true
		}
	}
	return false
}

// placeFor keeps the task in hand with its cluster. It moves only if the cluster's VM is gone or
// was chosen by an earlier plan that would now be late.
func (c clusters) placeFor(r *rule) option {
	m := &c[r.node]
	if m.previous != workflow.None {
		if machine := r.slots[m.previous].Lease; machine != nowhere {
			slot, offer := r.on(machine), r.machines[machine].offer
			chosenNow := r.job.Tasks[m.previous].State == plan.Waiting
			if slot.found() && (chosenNow || r.patience > 0 || r.paddedEnd(offer, slot.start) <= r.due(r.node)+slack) {
				return slot
			}
		}
	}
	own, whole := r.spec, m.envelope.task()
	r.spec = &whole
	slot := r.choose(m.rest)
	if r.spec = own; !slot.found() {
		return slot
	}
	return r.on(slot.machine)
}
