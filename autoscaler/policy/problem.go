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

// A problem is what is left of one job, in the arrays that a search reads. They are indexed by node.
type problem struct {
	*site
	view []machine // the site as this job sees it
	job  *plan.Job
	g    *workflow.Graph

	todo     []workflow.Node // the waiting nodes, parents first
	running  []workflow.Node
	depth    []int32   // the most waiting nodes on a path to it
	runtime  []float64 // expected, on a 1000 MIPS core; 0 unless waiting
	quickest []float64 // the same on the fastest VM that suits it
	earliest []float64 // the earliest finish
	tail     []float64 // the longest path after its end, at the fastest and across the WAN
	safety

	work     float64 // core seconds at 1000 MIPS
	smallest jobs.Resources
	useful   []*providers.Offer // those that suit some task, cheapest work first
	// rent is the least that a second of work costs, and privateRate the work done free in a second.
	rent, privateRate float64

	deadline float64 // what is being aimed at, which may be later than the job's
	steps    int     // that a search may take
	broke    bool    // nothing may be rented
}

func newProblem(site *site, job *plan.Job) *problem {
	g := job.Graph
	p := &problem{
		site: site, job: job, g: g,
		runtime: make([]float64, g.Nodes()), quickest: make([]float64, g.Nodes()),
		smallest: jobs.Resources{CPUs: math.MaxInt32, GPUs: math.MaxInt32, Memory: math.MaxInt64},
	}
	suitsSome := make([]bool, len(site.Offers))
	var spec *jobs.Task
	var speed float64
	for _, n := range g.Order() {
		if state := job.Tasks[n].State; state != plan.Waiting {
			if state == plan.Running {
				p.running = append(p.running, n)
			}
			continue
		}
		if p.todo = append(p.todo, n); g.IsBarrier(n) {
			continue
		}
		if g.Spec(n) != spec {
			spec = g.Spec(n)
			speed = p.consider(spec, suitsSome)
		}
		p.runtime[n] = job.Forecast.Runtime(g, n)
		p.quickest[n] = p.runtime[n] / speed
		p.work += p.runtime[n] * float64(spec.CPUs)
	}
	p.useful = slices.DeleteFunc(site.offersBy(workPrice), func(o *providers.Offer) bool { return !suitsSome[o.Index] })
	p.view = site.viewFor(job, suitsSome)
	for i := range p.view {
		if m := &p.view[i]; !m.offer.Pool.Paid && m.seat != nowhere && !m.retired {
			p.privateRate += throughput(m.offer)
		}
	}
	if i := slices.IndexFunc(p.useful, func(o *providers.Offer) bool { return o.Pool.Paid }); i >= 0 {
		p.rent = workPrice(p.useful[i])
	}
	p.measurePaths()
	p.safety = newSafety(p)
	return p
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

// workPrice is the price of one second of stated runtime on a VM that is kept full.
func workPrice(o *providers.Offer) float64 { return o.Price() / 3600 / throughput(o) }

func (p *problem) measurePaths() {
	p.tail = p.g.Tails(p.quickest, p.WAN)
	p.earliest, p.depth = make([]float64, p.g.Nodes()), make([]int32, p.g.Nodes())
	for n, t := range p.job.Tasks {
		p.tail[n] -= p.quickest[n]
		p.earliest[n] = t.End
	}
	booted := p.Now
	for _, o := range p.useful {
		booted = max(booted, p.Now+o.Pool.Boot)
	}
	for _, n := range p.todo {
		start := max(booted, p.arrival(n))
		for _, e := range p.g.Parents(n) {
			start = max(start, p.earliest[e.Node]+e.Bytes/p.WAN)
			p.depth[n] = max(p.depth[n], p.depth[e.Node]+1)
		}
		p.earliest[n] = start + p.quickest[n]
	}
}

func (p *problem) arrival(n workflow.Node) float64 {
	if p.g.IsBarrier(n) {
		return p.Now
	}
	return p.job.Submitted + p.g.Spec(n).Arrival.Seconds()
}

// ordered sorts the waiting nodes by the owner's priorities and then by key, least first, but
// never puts one before a parent.
func (p *problem) ordered(key func(workflow.Node) float64) []workflow.Node {
	type entry struct {
		key                float64
		priority, position int32
	}
	compare := func(a, b entry) int {
		switch {
		case a.priority != b.priority:
			return cmp.Compare(b.priority, a.priority)
		case a.key < b.key:
			return -1
		case a.key > b.key:
			return 1
		default:
			return int(a.position - b.position)
		}
	}
	entries, position := make([]entry, len(p.todo)), make([]int32, p.g.Nodes())
	for i, n := range p.todo {
		e := entry{-never, math.MaxInt32, int32(i)}
		if !p.g.IsBarrier(n) {
			e.key, e.priority = key(n), int32(max(math.MinInt32, min(math.MaxInt32, p.g.Spec(n).Priority)))
		}
		for _, parent := range p.g.Parents(n) {
			if p.job.Tasks[parent.Node].State != plan.Waiting {
				continue
			}
			if before := entries[position[parent.Node]]; compare(e, before) < 0 {
				e.key, e.priority = before.key, before.priority
			}
		}
		entries[i], position[n] = e, int32(i)
	}
	slices.SortFunc(entries, compare)
	order := position[:len(entries)]
	for i, e := range entries {
		order[i] = p.todo[e.position]
	}
	return order
}

// byRank puts first the tasks with the longest way to go, margins included.
func (p *problem) byRank() []workflow.Node {
	return p.ordered(func(n workflow.Node) float64 {
		return p.arrival(n) - p.job.Submitted - p.padded(n, p.quickest[n]) - p.tail[n]
	})
}
