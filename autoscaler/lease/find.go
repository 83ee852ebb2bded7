package lease

import (
	"container/heap"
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

// room returns how many of the gang's nodes fit on a host throughout a stretch.
func (g *gang) room(h *host, from, until tick) int {
	if h.lasts(from, until, g.size) < until {
		return 0
	}
	if g.nodes == 1 {
		return 1
	}
	return Fits(h.free(from, until), g.size)
}

// pick fills the hosts in their order throughout a stretch. It returns nil if they are too full, and
// then each host's room is up to date.
func (s *Scheduler) pick(g *gang, from, until tick) []share {
	missing := g.nodes
	for i, h := range g.hosts {
		h.room = g.room(h, from, until)
		if missing -= h.room; missing <= 0 {
			return fill(g.hosts[:i+1], g.nodes)
		}
	}
	return nil
}

func fill(hosts []*host, nodes int) []share {
	shares := make([]share, 0, min(nodes, len(hosts)))
	for _, h := range hosts {
		if n := min(nodes, h.room); n > 0 {
			shares, nodes = append(shares, share{h, n}), nodes-n
		}
	}
	return shares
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
	if w.from > w.latest {
		return forever, nil
	}
	if shares := s.pick(g, w.from, w.from+w.length); shares != nil {
		return w.from, shares
	}
	return s.sweep(g, w)
}

// sweep goes on from a pick that failed. A host's room cannot grow before its next chance, so the
// sum of the rooms is a bound, and is checked only when it would be enough.
func (s *Scheduler) sweep(g *gang, w window) (tick, []share) {
	total := 0
	s.chances = append(s.chances[:0], g.hosts...)
	for _, h := range g.hosts {
		total += h.room
		h.chance = s.nextChance(g, h, w)
	}
	s.work += seekWork * len(g.hosts)
	heap.Init(&s.chances)
	steps := s.steps() / 8
	for left := steps * len(g.hosts); len(g.hosts) > 0 && s.chances[0].chance < forever; left-- {
		h := s.chances[0]
		if w.from = max(w.from, h.chance); left == 0 {
			for _, h := range g.hosts {
				w.from = max(w.from, h.shortlyBefore(w.latest, steps))
			}
		}
		total += s.review(g, h, w)
		heap.Fix(&s.chances, 0)
		if total < g.nodes || s.chances[0].chance <= w.from {
			continue
		}
		for _, h := range g.hosts {
			if h.room > 0 {
				total += s.review(g, h, w)
			}
		}
		if total >= g.nodes {
			return w.from, fill(g.hosts, g.nodes)
		}
		s.work += len(g.hosts)
		heap.Init(&s.chances)
	}
	return forever, nil
}

// review brings a host's room and chance up to w.from, and returns by how much the room has grown.
func (s *Scheduler) review(g *gang, h *host, w window) int {
	was := h.room
	if h.room = g.room(h, w.from, w.from+w.length); h.room != was || h.chance <= w.from {
		h.chance = s.nextChance(g, h, w)
	}
	return h.room - was
}

func (s *Scheduler) nextChance(g *gang, h *host, w window) tick {
	more := times(g.size, h.room).Plus(g.size)
	if h.room >= g.nodes || !h.Capacity.Covers(more) {
		return forever
	}
	return h.earliest(w, more, s.steps())
}

// byChance is a heap of hosts that never changes in size.
type byChance []*host

func (c byChance) Len() int           { return len(c) }
func (c byChance) Less(i, j int) bool { return c[i].chance < c[j].chance }
func (c byChance) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (byChance) Push(any)             {}
func (byChance) Pop() any             { return nil }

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
