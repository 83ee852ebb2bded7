package cloudgc

import (
	"cmp"
	"slices"
	"sort"

	"github.com/spillway/spillway/jobs"
)

// Fits says whether a VM fits on a host once the given VMs are gone from it. More being gone must
// never turn its yes into a no. It must not keep or change the slice.
type Fits func(host string, gone []*Candidate) bool

// A Choice is a host and the VMs to recycle there, in the queue's order. It has no victims if the
// room is there already.
type Choice struct {
	Host    string
	Victims []*Candidate // they point into the queue

	running int
	risk    float64
	size    jobs.Resources
	newest  float64
}

// Choose returns a Choice for each host on which room can be made, best first (the paper's
// Algorithm 2). The queue is a Monitor's. No victim is superfluous, and none is taken if those
// ahead of it on its host would do. The best host shuts down the fewest running VMs, and of two that are
// equally good it is the earlier.
func Choose(hosts []string, queue []Candidate, fits Fits) []Choice {
	onHost := make(map[string][]*Candidate, len(hosts))
	for i := range queue {
		onHost[queue[i].Host] = append(onHost[queue[i].Host], &queue[i])
	}
	var choices []Choice
	for _, host := range hosts {
		enough := func(gone []*Candidate) bool { return fits(host, gone) }
		if candidates := onHost[host]; enough(candidates) {
			choices = append(choices, newChoice(host, fewest(candidates, enough)))
		}
	}
	slices.SortStableFunc(choices, func(a, b Choice) int {
		return cmp.Or(cmp.Compare(a.running, b.running), cmp.Compare(a.risk, b.risk),
			cmp.Compare(len(a.Victims), len(b.Victims)), cmp.Compare(a.newest, b.newest),
			cmp.Compare(a.size.Memory, b.size.Memory), cmp.Compare(a.size.CPUs, b.size.CPUs))
	})
	return choices
}

// fewest finds the shortest head of candidates that is enough. Its last member cannot be spared, so
// that one is taken, and the search is repeated among those ahead of it.
func fewest(candidates []*Candidate, enough func([]*Candidate) bool) []*Candidate {
	var victims, trial []*Candidate
	for {
		head := sort.Search(len(candidates), func(n int) bool {
			trial = append(append(trial[:0], candidates[:n]...), victims...)
			return enough(trial)
		})
		if head == 0 {
			return victims
		}
		victims, candidates = slices.Insert(victims, 0, candidates[head-1]), candidates[:head-1]
	}
}

func newChoice(host string, victims []*Candidate) Choice {
	choice := Choice{Host: host, Victims: victims}
	for _, victim := range victims {
		choice.running += victim.running()
		choice.risk += victim.Risk
		choice.size = choice.size.Plus(victim.Size)
		choice.newest = max(choice.newest, victim.IdleSince)
	}
	return choice
}
