package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// A problem is what is left of one job, in the form that a search reads.
type problem struct {
	*site
	view []machine // the site as this job sees it
	job  *plan.Job
	g    *workflow.Graph

	nodes   []node
	todo    []workflow.Node // the waiting nodes, parents first
	running []workflow.Node
	safety

	work     float64 // core seconds at 1000 MIPS
	edges    int     // into the waiting nodes
	lastEnd  float64 // before which some task cannot end, on whatever VM and after whichever others
	smallest jobs.Resources
	useful   []*providers.Offer // those that suit some task, cheapest work first
	outsized string             // a private type that would, but fits no host
	// Where cores are shared, the work takes only sharedWork, and no task fewer parts of them than fewestParts.
	sharedWork  float64
	fewestParts int32
	// rent is the least that a second of work costs, and privateRate the work done free in a second.
	rent, privateRate float64

	deadline float64 // what is being aimed at, which may be later than the job's
	steps    int     // that a search may take
	broke    bool    // nothing may be rented
}

// A node is all that a search asks about a waiting task. Searches visit tasks in no useful order,
// so it is kept to one cache line.
type node struct {
	shape    *jobs.Task // it, or an earlier task that needs the same
	runtime  float64    // expected, on a 1000 MIPS core
	quickest float64    // the same on the fastest VM that suits it
	arrival  float64
	earliest float64 // finish
	tail     float64 // the longest path after its end, at the fastest and across the WAN
	after    float64 // the variance of the most dangerous such path
	class    int32
	depth    int32 // the most waiting nodes on a path to it
}

func newProblem(site *site, job *plan.Job) *problem {
	p := &problem{
		site: site, job: job, g: job.Graph, nodes: make([]node, job.Graph.Nodes()),
		smallest: jobs.Resources{CPUs: math.MaxInt32, GPUs: math.MaxInt32, Memory: math.MaxInt64}, fewestParts: math.MaxInt32,
	}
	suitsSome := p.gather()
	p.dropOutsized(suitsSome)
	p.useful = slices.DeleteFunc(site.offersBy(workPrice), func(o *providers.Offer) bool { return !suitsSome[o.Index] })
	p.view = site.viewFor(job, suitsSome)
	for i := range p.view {
		if m := &p.view[i]; !m.offer.Pool.Paid && m.seat != nowhere && !m.retired {
			p.privateRate += p.rate(m.offer)
		}
	}
	if i := slices.IndexFunc(p.useful, func(o *providers.Offer) bool { return o.Pool.Paid }); i >= 0 {
		p.rent = workPrice(p.useful[i])
	}
	p.measurePaths()
	p.safety = newSafety(p)
	return p
}

// gather lists the job's unfinished nodes, and tells by offer whether it suits any of them.
func (p *problem) gather() (suitsSome []bool) {
	suitsSome, p.todo = make([]bool, len(p.Offers)), make([]workflow.Node, 0, p.g.Nodes())
	var shape *jobs.Task
	var speed float64
	for _, n := range p.g.Order() {
		if state := p.job.Tasks[n].State; state != plan.Waiting {
			if state == plan.Running {
				p.running = append(p.running, n)
			}
			continue
		}
		if p.todo, p.edges = append(p.todo, n), p.edges+len(p.g.Parents(n)); p.g.IsBarrier(n) {
			continue
		}
		spec := p.g.Shape(n)
		if shape == nil || spec.Resources != shape.Resources || spec.PrivateOnly != shape.PrivateOnly || spec.Group != shape.Group {
			shape, speed = spec, p.consider(spec, suitsSome)
		}
		class, _ := plan.ClassOf(p.g, n)
		runtime := p.job.Forecast.Runtime(p.g, n)
		p.nodes[n] = node{
			shape: shape, runtime: runtime, quickest: runtime / speed, class: int32(class),
			arrival: p.job.Submitted + spec.Arrival.Seconds(),
		}
		p.lastEnd = greater(p.lastEnd, greater(p.Now, p.nodes[n].arrival)+runtime/speed)
		if p.work += runtime * float64(spec.CPUs); p.job.Demands != nil {
			parts := spec.CPUs * p.job.Demands[class].Parts
			p.sharedWork, p.fewestParts = p.sharedWork+runtime*float64(parts)/plan.CoreParts, min(p.fewestParts, parts)
		}
	}
	return suitsSome
}

// consider notes what a task needs and which offers suit it, and returns the best speed among them.
func (p *problem) consider(t *jobs.Task, suitsSome []bool) (speed float64) {
	s := p.smallest
	p.smallest = jobs.Resources{CPUs: min(s.CPUs, t.CPUs), GPUs: min(s.GPUs, t.GPUs), Memory: min(s.Memory, t.Memory)}
	for i := range p.Offers {
		if o := &p.Offers[i]; p.suits(o, t) {
			suitsSome[i], speed = true, max(speed, o.Speed())
		}
	}
	return cmp.Or(speed, 1)
}

func (p *problem) suits(o *providers.Offer, t *jobs.Task) bool {
	return o.Suits(t, p.job.Goal.MinMIPS) && p.job.Allow(o) && (!p.broke || !o.Pool.Paid)
}

// rate is the throughput of a VM for this job, which is higher if its tasks share cores there.
func (p *problem) rate(o *providers.Offer) float64 {
	if o.Pool.SharesCores && p.sharedWork > 0 {
		return throughput(o) * p.work / p.sharedWork
	}
	return throughput(o)
}

// workPrice is the price of one second of stated runtime on a VM that is kept full.
func workPrice(o *providers.Offer) float64 { return o.Price() / 3600 / throughput(o) }

func (p *problem) measurePaths() {
	for _, n := range slices.Backward(p.g.Order()) {
		this := &p.nodes[n]
		this.earliest = p.job.Tasks[n].End
		for _, e := range p.g.Children(n) {
			this.tail = greater(this.tail, e.Bytes/p.WAN+p.nodes[e.Node].quickest+p.nodes[e.Node].tail)
		}
	}
	booted := p.Now
	for _, o := range p.useful {
		booted = max(booted, p.Now+o.Pool.Boot)
	}
	for _, n := range p.todo {
		this := &p.nodes[n]
		start := greater(booted, this.arrival)
		for _, e := range p.g.Parents(n) {
			start = greater(start, p.nodes[e.Node].earliest+e.Bytes/p.WAN)
			this.depth = max(this.depth, p.nodes[e.Node].depth+1)
		}
		this.earliest = start + this.quickest
	}
}
