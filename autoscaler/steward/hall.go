package steward

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A class says how much it costs somebody if an occupant has to go.
type class int

const (
	nobody   class = iota - 1 // as the worst for a need: it cannot be seated at once
	finished                  // a worker with nothing to do, or whatever will have left by then anyway
	unused                    // a VM that its owner halted, or that is idle outside the times of its wakeups
	idle                      // any other idle VM
	patient                   // a worker whose jobs have no deadline
	pressed                   // any other worker
)

// A hall is a scratch copy of the hosts, on which VMs can be seated to see whether they fit.
type hall struct {
	*Steward
	bays    map[string]*bay
	classes map[string]class
	allowances
}

type bay struct {
	// queue holds whatever could be made to go, by class.
	queue []cloudgc.Candidate
	gone  []string       // occupants that are taken to have left
	taken jobs.Resources // by those seated here
	// ahead is how the room will change from what it is now, by what the calendar holds.
	ahead plan.Timeline
	// promised are the nodes of leases with terms that have yet to start, if the need is a standing one.
	promised []booking
}

// newHall supposes that it is the time at which a need is to start.
func (s *Steward) newHall(start float64) *hall { return s.hallAt(start, false) }

// hallFor also has what is promised to others.
func (s *Steward) hallFor(n *need) *hall {
	h := s.newHall(n.start)
	h.expect(n)
	return h
}

// hallAt can also suppose that the workers that are able to have been told to wind down.
func (s *Steward) hallAt(start float64, windDown bool) *hall {
	h := &hall{Steward: s, bays: map[string]*bay{}, classes: map[string]class{}}
	h.openAccounts()
	for _, host := range s.estate.hosts {
		h.bays[host.Name] = &bay{ahead: plan.Timeline{{From: s.now}}}
	}
	for o := range s.allOccupants() {
		if b := h.bays[o.host]; o.leaving {
			b.gone = append(b.gone, o.key)
		}
	}
	for _, c := range s.candidates() {
		h.enqueue(c, s.classOf(s.guests.get(c.ID), c))
	}
	for _, w := range s.workers.all() {
		h.enqueueOwn(w.key, w.class(s.now, start, windDown))
	}
	for l, n := range s.nodes() {
		if start > s.now && s.vacates(l) <= start {
			h.enqueueOwn(n.Name, finished)
		}
	}
	for _, host := range s.estate.hosts {
		slices.SortStableFunc(h.bays[host.Name].queue, func(a, b cloudgc.Candidate) int { return cmp.Compare(h.classes[a.ID], h.classes[b.ID]) })
	}
	return h
}

func (h *hall) enqueue(c cloudgc.Candidate, k class) {
	if b := h.bays[c.Host]; b != nil {
		b.queue, h.classes[c.ID] = append(b.queue, c), k
	}
}

func (h *hall) enqueueOwn(key string, k class) {
	if o, present := h.occupants[key]; present && !o.leaving {
		c := h.own(o)
		c.Explicit = k == finished
		h.enqueue(c, k)
	}
}

// own is a worker or a lease's node, as one that could go.
func (h *hall) own(o occupant) cloudgc.Candidate {
	return cloudgc.Candidate{Guest: providers.Guest{ID: o.key, Host: o.host, Size: o.size, Project: h.estate.project}}
}

// expect enters what is promised to others and has yet to start, and when what has started ends.
func (h *hall) expect(n *need) {
	for _, b := range h.bookings() {
		h.expectOfQuota(b)
		k, mayGo := h.classes[b.key]
		switch bay := h.bays[b.host]; {
		case bay == nil || b.key == n.key || b.worker != nil && (n.worker || !b.worker.Firm):
		case !b.seated && (b.from < n.until || n.standing && b.lease != nil):
			bay.ahead.Add(b.from, b.until, negative(b.size))
			if n.standing && b.lease != nil && b.lease.Kind != lease.BestEffort {
				bay.promised = append(bay.promised, b)
			}
		case b.seated && (!mayGo || !n.spares(k)):
			bay.ahead.Add(b.until, never, b.size)
		}
	}
}

// seat finds a host for the VM of a need with this number, on one step of the ladder.
func (h *hall) seat(n *need, node int, on step) (p placement, found bool) {
	fits := func(host string, gone []*cloudgc.Candidate) bool {
		outcome := h.judge(n, host, h.leaversOn(host, on, gone)).Outcome
		if outcome != overbook.Free && (!on.overbooks || outcome != overbook.Overbooked) {
			return false
		}
		_, hasQuota := h.winQuota(n, on, gone)
		return hasQuota && h.lasts(n, host, gone)
	}
	hosts := h.hostsFor(n, node, fits)
	var queue []cloudgc.Candidate
	for _, host := range hosts {
		for _, c := range h.bays[host].queue {
			if h.classes[c.ID] <= on.worst && (!on.quick || isWorker(c.ID)) {
				queue = append(queue, c)
			}
		}
	}
	choices := cloudgc.Choose(hosts, queue, fits)
	if len(choices) == 0 {
		return p, false
	}
	best := choices[0]
	p = placement{host: best.Host, leavers: h.leaversOn(best.Host, on, best.Victims)}
	p.verdict = h.judge(n, p.host, p.leavers)
	further, _ := h.winQuota(n, on, best.Victims)
	victims := slices.Concat(best.Victims, further)
	p.awaits = h.charge(n, victims)
	for _, victim := range victims {
		p.victims, p.worst = append(p.victims, victim.ID), max(p.worst, h.classes[victim.ID])
		h.bays[victim.Host].dismiss(victim.ID)
	}
	h.bays[p.host].taken = h.bays[p.host].taken.Plus(n.size)
	return p, true
}

func (b *bay) dismiss(key string) {
	b.gone, b.queue = append(b.gone, key), slices.DeleteFunc(b.queue, func(c cloudgc.Candidate) bool { return c.ID == key })
}

func (b *bay) without(more []*cloudgc.Candidate) []string {
	gone := slices.Clip(b.gone)
	for _, c := range more {
		gone = append(gone, c.ID)
	}
	return gone
}

// leaversOn lists the occupants of a host that a step takes to have left, with some more.
func (h *hall) leaversOn(host string, on step, more []*cloudgc.Candidate) []string {
	gone := h.bays[host].without(more)
	if on.quick {
		return slices.DeleteFunc(slices.Clone(gone), func(key string) bool { return h.occupants[key].slow })
	}
	return gone
}

func (h *hall) judge(n *need, host string, leavers []string) overbook.Verdict {
	return h.guard.AdmitOn(h.now, overbook.VM{Size: n.size.Plus(h.bays[host].taken), Application: n.application, Busy: n.worker}, host, leavers...)
}

// lasts reports whether the need leaves room for what is promised during its stay. That may count
// on the occupants that can go when its time comes, if there is time enough to recycle them.
func (h *hall) lasts(n *need, host string, gone []*cloudgc.Candidate) bool {
	b, until := h.bays[host], n.until
	if n.standing {
		until = never
	}
	leaves := func(until float64, spare func(class) bool) bool {
		rise := most(negative(b.ahead.Least(n.start, until)), jobs.Resources{})
		if rise == (jobs.Resources{}) {
			return true
		}
		without := b.without(gone)
		for _, c := range b.queue {
			if spare(h.classes[c.ID]) && !slices.Contains(without, c.ID) {
				without = append(without, c.ID)
			}
		}
		room, _ := h.guard.Room(h.now, host, without...)
		return room.Covers(n.size.Plus(b.taken).Plus(rise))
	}
	quickly := func(k class) bool { return k != unused && n.spares(k) }
	return n.booked || leaves(until, n.spares) && leaves(min(until, h.now+h.lead()), quickly) && h.keepsPromises(n, host, gone)
}

// keepsPromises reports whether the calendar can spare a standing VM's room while leases have theirs.
// The VM comes out of the host's firm room, however little it is forecast to use.
func (h *hall) keepsPromises(n *need, host string, gone []*cloudgc.Candidate) bool {
	size := n.size
	for _, c := range gone {
		if h.classes[c.ID] == idle { // the calendar counts on any other's room already
			size = size.Minus(footprint(c.Size))
		}
	}
	size = most(size, jobs.Resources{})
	return size == jobs.Resources{} || !slices.ContainsFunc(h.bays[host].promised, func(b booking) bool {
		return h.calendar.Until(host, b.from+rounding, size) < b.until-rounding
	})
}

// hostsFor lists where one of a need's VMs may go, the likeliest first. None is better than the one
// that it prefers, if it fits there as things are.
func (h *hall) hostsFor(n *need, node int, fits cloudgc.Fits) []string {
	if n.hosts != nil {
		if h.bays[n.hosts[node]] == nil {
			return nil
		}
		return []string{n.hosts[node]}
	}
	if host := h.estate.byName[n.prefers]; host != nil && host.shunned[n.size] <= h.now && fits(n.prefers, nil) {
		return []string{n.prefers}
	}
	var hosts []string
	for _, host := range h.estate.hosts {
		if host.shunned[n.size] <= h.now {
			hosts = append(hosts, host.Name)
		}
	}
	for _, first := range []string{h.guard.Admit(h.now, overbook.VM{Size: n.size, Application: n.application, Busy: n.worker}).Host, n.prefers} {
		if i := slices.Index(hosts, first); i > 0 {
			hosts[0], hosts[i] = hosts[i], hosts[0]
		}
	}
	return hosts
}
