package cloudgc

import (
	"cmp"
	"slices"
	"sort"

	"github.com/spillway/spillway/jobs"
)

// A Request asks for room for one VM.
type Request struct {
	Need jobs.Resources
	// Hosts are those that the VM may go to. Of two that are equally good, the earlier is chosen.
	Hosts []Room
	// Fits, if set, takes the place of Need and each host's Free. It says whether the VM fits on a
	// host once the given VMs are gone from it. More being gone must never turn its yes into a no.
	// It must not keep or change the slice.
	Fits func(host string, gone []*Candidate) bool
	// Quota is what the victims must also give back to one project.
	Quota Shortfall
}

// A Room is what a host has free, which is negative where it is overbooked.
type Room struct {
	Host string
	Free jobs.Resources
}

// A Shortfall is how much a project's quota lacks. A figure of zero or less lacks nothing.
type Shortfall struct {
	Project string
	Size    jobs.Resources
	Servers int32
}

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
// ahead of it on its host would do. The best host shuts down the fewest running VMs.
func Choose(request Request, queue []Candidate) []Choice {
	onHost := make(map[string][]*Candidate, len(request.Hosts))
	for i := range queue {
		onHost[queue[i].Host] = append(onHost[queue[i].Host], &queue[i])
	}
	var choices []Choice
	for _, room := range request.Hosts {
		enough := func(gone []*Candidate) bool { return request.Quota.coveredBy(gone) && request.fits(room, gone) }
		if candidates := onHost[room.Host]; enough(candidates) {
			choices = append(choices, newChoice(room.Host, fewest(candidates, enough)))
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

func (r *Request) fits(room Room, gone []*Candidate) bool {
	if r.Fits != nil {
		return r.Fits(room.Host, gone)
	}
	short := r.Need.Minus(room.Free) // subtracting keeps a quota with no limit from overflowing
	var freed jobs.Resources
	for _, c := range gone {
		freed = freed.Plus(c.Size)
	}
	return freed.Covers(short)
}

func (s Shortfall) coveredBy(gone []*Candidate) bool {
	var freed jobs.Resources
	var servers int32
	for _, c := range gone {
		if c.Project == s.Project {
			freed, servers = freed.Plus(c.Size), servers+1
		}
	}
	return freed.Covers(s.Size) && servers >= s.Servers
}
