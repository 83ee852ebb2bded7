package lease

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/jobs"
)

// A gang is nodes that are to be found room for together.
type gang struct {
	nodes int
	size  jobs.Resources
	hosts []*host
}

func (s *Scheduler) gang(r *Request) gang {
	g := gang{r.Nodes, r.Size, s.hosts}
	if len(r.Hosts) > 0 {
		g.hosts = slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return !slices.Contains(r.Hosts, h.Name) })
	}
	return g
}

// spare returns how many more nodes than the gang has would fit on its hosts if they were empty.
func (g *gang) spare() int {
	n := -g.nodes
	for _, h := range g.hosts {
		n += Fits(h.Capacity, g.size)
	}
	return n
}

// pick fills the hosts in their order throughout a stretch. It returns nil if they are too full.
func (s *Scheduler) pick(g *gang, from, until tick) []share {
	shares, missing := s.picked[:0], g.nodes
	for _, h := range g.hosts {
		if h.lasts(from, until, g.size) < until {
			continue
		}
		n := 1
		if missing > 1 {
			n = min(missing, Fits(h.free(from, until), g.size))
		}
		shares = append(shares, share{h, n})
		if missing -= n; missing == 0 {
			s.picked = shares
			return slices.Clone(shares)
		}
	}
	s.picked = shares
	return nil
}

// find returns the first time in w at which the gang fits, and where; or no shares.
func (s *Scheduler) find(g *gang, w window) (tick, []share) {
	w.latest = min(w.latest, forever/2)
	if len(g.hosts) == 1 && g.spare() >= 0 {
		h := g.hosts[0]
		if at := h.earliest(w, times(g.size, g.nodes), s.steps()); at < forever {
			return at, []share{{h, g.nodes}}
		}
		return forever, nil
	}
	for tries := 1; w.from <= w.latest; tries++ {
		if shares := s.pick(g, w.from, w.from+w.length); shares != nil {
			return w.from, shares
		}
		w.from = s.nextChance(g, w)
		if tries == s.options.Reach {
			for _, h := range g.hosts {
				w.from = max(w.from, h.shortlyBefore(w.latest, s.options.Reach))
			}
		}
	}
	return forever, nil
}

// A chance is the time before which a host has no more room than it had, and how much more it
// might have then.
type chance struct {
	at    tick
	nodes int
}

// nextChance returns a time before which the gang cannot fit, after pick has failed at w.from.
func (s *Scheduler) nextChance(g *gang, w window) tick {
	spare, missing, picked := g.spare(), g.nodes, s.picked
	if spare < 0 {
		return forever
	}
	s.chances = s.chances[:0]
	for _, h := range g.hosts {
		has := 0
		if len(picked) > 0 && picked[0].host == h {
			has, picked = picked[0].nodes, picked[1:]
		}
		missing -= has
		if most := Fits(h.Capacity, g.size); most > has {
			more := times(g.size, max(has+1, most-spare))
			s.chances = append(s.chances, chance{h.earliest(w, more, s.steps()), most - has})
		}
	}
	byTime := func(a, b chance) int { return cmp.Compare(a.at, b.at) }
	if first := slices.MinFunc(s.chances, byTime); first.nodes >= missing {
		return first.at
	}
	slices.SortFunc(s.chances, byTime)
	for _, c := range s.chances {
		if missing -= c.nodes; missing <= 0 {
			return c.at
		}
	}
	return forever
}

// lasts returns until when nodes can stay where they are, looking no further than limit.
func lasts(shares []share, size jobs.Resources, from, limit tick) tick {
	for _, sh := range shares {
		limit = sh.host.lasts(from, limit, times(size, sh.nodes))
	}
	return limit
}

// longest returns the hosts on which the gang can stay longest from a time on, given some on
// which it can start, and until when.
func (s *Scheduler) longest(g *gang, shares []share, from, limit tick) ([]share, tick) {
	for {
		until := lasts(shares, g.size, from, limit)
		if until == limit || len(g.hosts) == 1 {
			return shares, until
		}
		better := s.pick(g, from, until+1)
		if better == nil {
			return shares, until
		}
		shares = better
	}
}
