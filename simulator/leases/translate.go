package leases

import (
	"math"
	"strconv"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/haizea"
)

const memoryRate = 32 << 20 // bytes a second

// hostsFor returns the site's hosts. If each has room for the same number of nodes whichever leases
// they belong to, it does not matter where a node goes, and the site is pooled as one host with
// a CPU for each node.
func hostsFor(w *haizea.Workload) (hosts []lease.Host, pooled bool) {
	if slots, ok := slotsOf(w); ok {
		return []lease.Host{{Name: "site", Capacity: jobs.Resources{CPUs: int32(slots)}}}, true
	}
	for _, set := range w.Site {
		for range set.Nodes {
			hosts = append(hosts, lease.Host{Name: strconv.Itoa(len(hosts) + 1), Capacity: set.Size})
		}
	}
	return hosts, false
}

func slotsOf(w *haizea.Workload) (slots int, ok bool) {
	if len(w.Leases) == 0 {
		return 0, true
	}
	least, most := w.Leases[0].Size, w.Leases[0].Size
	for i := range w.Leases {
		s := w.Leases[i].Size
		least = jobs.Resources{CPUs: min(least.CPUs, s.CPUs), GPUs: min(least.GPUs, s.GPUs), Memory: min(least.Memory, s.Memory)}
		most = jobs.Resources{CPUs: max(most.CPUs, s.CPUs), GPUs: max(most.GPUs, s.GPUs), Memory: max(most.Memory, s.Memory)}
	}
	for _, set := range w.Site {
		each := lease.Fits(set.Size, most)
		if each != lease.Fits(set.Size, least) {
			return 0, false
		}
		slots += set.Nodes * each
	}
	return slots, slots <= math.MaxInt32
}

// requested is the duration to ask for. One of nothing still needs its nodes for an instant.
func requested(l *haizea.Lease) float64 { return max(l.Duration, 1e-6) }

func (r *run) request(i int) lease.Request {
	l := &r.leases[i]
	suspend := float64(l.Size.Memory) / memoryRate
	if r.options.Suspend != nil {
		suspend = *r.options.Suspend
	}
	request := lease.Request{
		ID: strconv.Itoa(i), Kind: r.kind(l), Nodes: l.Nodes, Size: l.Size, Duration: requested(l), Start: l.At,
		Preemptible: l.Preemptible, Overheads: lease.Overheads{Boot: r.options.Boot, Suspend: suspend, Resume: suspend},
	}
	if request.Kind == lease.ByDeadline {
		request.Deadline = l.Deadline
	}
	if r.pooled {
		request.Size = jobs.Resources{CPUs: 1}
	}
	return request
}

// kind holds a lease to its deadline whatever its start says.
func (r *run) kind(l *haizea.Lease) lease.Kind {
	switch {
	case l.Start == haizea.Now && l.Arrival+r.options.Boot+l.Duration <= l.Deadline:
		return lease.Now
	case !math.IsInf(l.Deadline, 1):
		return lease.ByDeadline
	case l.Start == haizea.Exact:
		return lease.Exact
	}
	return lease.BestEffort
}
