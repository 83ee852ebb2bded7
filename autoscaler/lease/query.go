package lease

import "github.com/spillway/spillway/jobs"

// Hosts returns the hosts in their order.
func (s *Scheduler) Hosts() []Host {
	hosts := make([]Host, len(s.hosts))
	for i, h := range s.hosts {
		hosts[i] = h.Host
	}
	return hosts
}

// Free returns the hosts, each with what is free on it throughout a stretch as its capacity.
func (s *Scheduler) Free(from, until float64) []Host {
	hosts := s.Hosts()
	for i, h := range s.hosts {
		free := h.free(max(ticks(from), s.now), ticks(until))
		hosts[i].Capacity = jobs.Resources{CPUs: max(free.CPUs, 0), GPUs: max(free.GPUs, 0), Memory: max(free.Memory, 0)}
	}
	return hosts
}

// Earliest returns the first time, from one on, at which a size fits for a length with nothing moved,
// and on which host; or +Inf. The length may be +Inf. If hosts are named, only they count.
func (s *Scheduler) Earliest(from, length float64, size jobs.Resources, hosts ...string) (at float64, host string) {
	if validSize(size) {
		g := s.gang(&Request{Nodes: 1, Size: size, Hosts: hosts})
		if at, shares := s.find(&g, window{max(ticks(from), s.now), forever, max(ticks(length), 1)}); shares != nil {
			return at.seconds(), shares[0].host.Name
		}
	}
	return forever.seconds(), ""
}

// Until returns how long a size could stay on a host with nothing moved: from itself if it does not
// fit then, and +Inf if nothing is ever in its way.
func (s *Scheduler) Until(host string, from float64, size jobs.Resources) float64 {
	h, at := s.byName[host], max(ticks(from), s.now)
	if h == nil {
		return from
	}
	if until := h.lasts(at, forever, size); until > at {
		return until.seconds()
	}
	return from
}
