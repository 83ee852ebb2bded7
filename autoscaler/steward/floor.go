package steward

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

// A Post is how a worker VM that has its room stands.
type Post struct {
	VM    plan.VMID
	Berth *plan.Berth
	// Leaves is when it must be gone, even if tasks are running, or +Inf. Why says so, or why its berth is closed.
	Leaves float64
	Why    string
	// Slowdown is how many times as long its tasks take, since its host is overloaded.
	Slowdown float64
}

// Floor returns the room for more worker VMs, and how those stand that have theirs. Its Shape is in
// VMs of a unit size. The Steward must be Ready.
func (s *Steward) Floor(now float64, unit jobs.Resources) (*plan.Floor, []Post) {
	s.now, s.lobby = max(s.now, now), nil
	s.countOccupants()
	h := s.newHall(s.now)
	h.expect(&need{until: never, worker: true})
	workers, theirs, theirQuota := map[string][]*worker{}, map[string]jobs.Resources{}, plan.Allowance{}
	for _, w := range s.workers.all() {
		if o, present := s.occupants[w.key]; present && !o.leaving {
			workers[o.host], theirs[o.host], theirQuota = append(workers[o.host], w), theirs[o.host].Plus(w.Size), theirQuota.Plus(plan.ForOne(w.Size))
		}
	}
	floor := &plan.Floor{Pool: s.settings.Pool, Quota: h.quota(s.estate.project), Recycling: s.recycling}
	for _, host := range s.estate.hosts {
		bay := h.bayFor(host.Name, theirs[host.Name])
		bay.Physical = host.Physical
		floor.Hosts, floor.Shape = append(floor.Hosts, bay), floor.Shape*31+shapeOf(&bay, footprint(unit))
		h.addQuota(floor, host.Name)
	}
	if s.rationed() {
		quota := floor.Quota.Plus(theirQuota)
		floor.Shape = floor.Shape*31 + uint64(min(lease.Fits(quota.Resources, footprint(unit)), int(quota.Servers)))
		s.ration(floor.Hosts, theirs, quota, unit)
	}
	return floor, s.posts(floor.Hosts, workers)
}

// posts takes the room of the workers on each host out of its bay.
func (s *Steward) posts(bays []plan.Bay, workers map[string][]*worker) (posts []Post) {
	for i, bay := range bays {
		// The first to lose its room is one that has been told so, and else the quickest to give it up.
		slices.SortStableFunc(workers[bay.Host], func(a, b *worker) int {
			return cmp.Or(cmp.Compare(b.leaves, a.leaves), cmp.Compare(b.ends(true), a.ends(true)))
		})
		for _, w := range workers[bay.Host] {
			posts = append(posts, s.post(w, &bays[i]))
		}
	}
	for _, w := range s.workers.all() {
		if w.ousted != "" && !w.Stopping {
			posts = append(posts, Post{w.VM, closed(w.host, s.now), s.now, w.ousted, w.slowdown})
		}
	}
	return posts
}

// addQuota counts what recycling a host's VMs would give back to Spillway's project.
func (h *hall) addQuota(floor *plan.Floor, host string) {
	for _, c := range h.bays[host].queue {
		switch k := h.classes[c.ID]; {
		case !h.settings.Snapshots || c.Project != h.estate.project:
		case k == unused:
			floor.Quota = floor.Quota.Plus(plan.ForOne(c.Size))
		case k == idle:
			floor.ReserveQuota = floor.ReserveQuota.Plus(plan.ForOne(c.Size))
		}
	}
}

func shapeOf(bay *plan.Bay, unit jobs.Resources) (shape uint64) {
	last := -1
	for i, level := range bay.Room {
		if fit := lease.Fits(level.Free, unit)<<16 + lease.Fits(level.Free.Plus(bay.Reserve), unit); fit != last {
			if shape, last = shape*31+uint64(fit), fit; i > 0 {
				shape = shape*31 + uint64(level.From)
			}
		}
	}
	return shape
}

// bayFor shows a host's room as if it had no workers. It is never less than they have.
func (h *hall) bayFor(host string, theirs jobs.Resources) plan.Bay {
	roomWithout := func(worst class) jobs.Resources {
		room, _ := h.guard.Room(h.now, host, h.leavers(host, func(k class) bool { return k <= worst || k >= patient })...)
		return most(room, theirs)
	}
	room := roomWithout(unused)
	bay := plan.Bay{Host: host, Room: h.bays[host].ahead, AtOnce: roomWithout(finished).Minus(footprint(theirs)), Reserve: roomWithout(idle).Minus(room)}
	bay.Room.Add(h.now, never, room)
	return bay
}

func (s *Steward) post(w *worker, bay *plan.Bay) Post {
	berth := &plan.Berth{Host: bay.Host, Reserve: w.Berth.Reserve}
	berth.Closed = bay.Room.Take(footprint(w.Size), jobs.Resources{}, nil)
	w.leaves = berth.Closes(s.now)
	p := Post{w.VM, berth, w.leaves, "its room is promised to a lease or a wakeup", w.slowdown}
	switch {
	case w.drained != "":
		p.Berth, p.Why = closed(bay.Host, s.now), w.drained
	case !w.placed && !s.cleared(w.key):
		berth.Closed = slices.Insert(berth.Closed, 0, plan.Span{From: s.now, To: min(s.now+s.recycling/2, w.leaves)})
	}
	return p
}

func closed(host string, from float64) *plan.Berth {
	return &plan.Berth{Host: host, Closed: []plan.Span{{From: from, To: never}}}
}
