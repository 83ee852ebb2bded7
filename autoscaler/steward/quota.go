package steward

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

// The calendar books the quota of Spillway's project as it does a host. A person's VM that has a
// server counts for good, however idle, and one that a wakeup will give a server counts from then.

// rationed reports whether the quota of Spillway's project has any limit.
func (s *Steward) rationed() bool {
	quota, known := s.estate.quotas[s.estate.project]
	return known && !quota.Covers(unlimited)
}

// quotaLeft is what a project may still start, once those that are leaving have left.
func (s *Steward) quotaLeft(project string) plan.Allowance {
	left := s.quotaBesideGuests(project)
	if project != s.estate.project {
		return left
	}
	for _, w := range s.workers.all() {
		if w.placed && !w.leaving() || s.seats[w.key] != nil {
			left = left.Minus(plan.ForOne(w.Size))
		}
	}
	for l, n := range s.nodes() {
		if l.Market == nil && s.nodeTakesQuota(n) {
			left = left.Minus(plan.ForOne(l.Size))
		}
	}
	return left
}

func (s *Steward) quotaBesideGuests(project string) plan.Allowance {
	left, known := s.estate.quotas[project]
	if !known {
		return unlimited
	}
	for _, g := range s.guests.all() {
		if g.Project == project && s.takesQuota(g) {
			left = left.Minus(plan.ForOne(g.Size))
		}
	}
	return left
}

func (s *Steward) takesQuota(g *guest) bool {
	freed := g.Phase == stillborn || g.Phase == buried || g.Deleted && g.Phase != waking || g.leaving() && s.settings.Snapshots || g.Phase == starting && !g.Launched
	return !freed || s.seats[g.ID] != nil
}

func (s *Steward) nodeTakesQuota(n *Node) bool {
	return n.Goal == Running || n.Goal == Kept || s.seats[n.Name] != nil
}

// firmQuota is what the calendar may promise, or nil if there is no limit.
func (s *Steward) firmQuota() *lease.Quota {
	if !s.rationed() {
		return nil
	}
	left := s.quotaBesideGuests(s.estate.project)
	return &lease.Quota{Size: footprint(left.Resources), Servers: left.Servers}
}

func quotaHold(key holdKey, size jobs.Resources, from, until float64) hold {
	key.host = lease.OnQuota
	return hold{key: key, Hold: lease.Hold{Host: lease.OnQuota, Size: footprint(size), From: from, Until: until}}
}

// quotaHolds are for the workers that have these holds on hosts, and for VMs on their way from or to a snapshot.
func (s *Steward) quotaHolds(workers []hold, wakes []reservation) (holds []hold) {
	if !s.rationed() {
		return nil
	}
	for _, h := range workers {
		holds = append(holds, quotaHold(h.key, h.Size, h.From, h.Until))
	}
	for i, r := range wakes {
		if g := r.guest; g.Project == s.estate.project && !s.takesQuota(g) && (i == 0 || wakes[i-1].guest != g) {
			from := r.From
			if g.leaving() {
				from = max(from, g.GoneBy)
			}
			holds = append(holds, quotaHold(holdKey{of: g.ID}, g.Size, from, never))
		}
	}
	for _, g := range s.guests.all() {
		if g.Project == s.estate.project && g.leaving() && !s.takesQuota(g) && g.GoneBy > s.now {
			holds = append(holds, quotaHold(holdKey{of: "clearing/" + g.ID}, g.Size, 0, g.GoneBy))
		}
	}
	return holds
}

// unpromisedQuota is what the calendar can spare throughout a stretch.
func (s *Steward) unpromisedQuota(from, until float64) plan.Allowance {
	if left, limited := s.calendar.QuotaLeft(from, until); limited {
		return plan.Allowance{Resources: left.Size, Servers: left.Servers}
	}
	return unlimited
}

// quotaAhead is how leases will change what is left of the quota. It has servers in place of GPUs.
func (s *Steward) quotaAhead() plan.Timeline {
	ahead := plan.Timeline{{From: s.now}}
	for _, l := range s.leases {
		booked, _ := s.calendar.Get(l.ID)
		if len(booked.Spans) == 0 {
			continue
		}
		one, until := footprint(l.Size).Plus(jobs.Resources{GPUs: 1}), booked.Spans[len(booked.Spans)-1].Until+booked.Keep
		for i := range l.VMs {
			if s.nodeTakesQuota(&l.VMs[i]) {
				ahead.Add(until, never, one)
			} else if !l.over() {
				ahead.Add(booked.Spans[0].From, until, negative(one))
			}
		}
	}
	return ahead
}

// ration shrinks the bays for the times in which leases leave workers less than the quota that they
// have now. What there is goes first to the workers that exist, who hold so much of each bay.
func (s *Steward) ration(bays []plan.Bay, theirs map[string]jobs.Resources, quota plan.Allowance, unit jobs.Resources) {
	ahead := s.quotaAhead()
	for i, level := range ahead {
		if level.Free.Covers(jobs.Resources{}) {
			continue
		}
		until := ahead[i+1].From // the last level takes nothing
		left := footprint(quota.Plus(plan.ForOne(level.Free)).Resources)
		left.CPUs = int32(min(int64(left.CPUs), int64(quota.Servers+level.Free.GPUs)*int64(unit.CPUs)))
		left = most(left, jobs.Resources{})
		shares := make([]jobs.Resources, len(bays))
		for _, first := range []bool{true, false} {
			for j := range bays {
				wanted := peak(during(&bays[j].Room, level.From, until))
				if first {
					wanted = least(wanted, theirs[bays[j].Host])
				}
				more := least(wanted.Minus(shares[j]), left)
				shares[j], left = shares[j].Plus(more), left.Minus(more)
			}
		}
		for j := range bays {
			levels := during(&bays[j].Room, level.From, until)
			for k := range levels {
				levels[k].Free = least(levels[k].Free, shares[j])
			}
		}
	}
}

// during returns the levels of a stretch, which it makes begin and end with one.
func during(t *plan.Timeline, from, until float64) []plan.Level {
	t.Add(from, until, jobs.Resources{})
	at := func(time float64) int { return slices.IndexFunc(*t, func(l plan.Level) bool { return l.From >= time }) }
	return (*t)[at(from):at(until)]
}

func peak(levels []plan.Level) (highest jobs.Resources) {
	for _, l := range levels {
		highest = most(highest, l.Free)
	}
	return highest
}
