package steward

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// Views change nothing, and show how things stood after the last step.

// A GuestStatus describes a person's VM.
type GuestStatus struct {
	providers.Guest
	Server string // its id in the cloud
	Owner  string
	// Status is one of starting, recycling, asleep, waking and deleting, or else its State.
	Status string
	Pinned bool
	Timed  bool // it has a wakeup
	// Place counts from 1 in its queue, and is 0 unless it is a candidate for recycling.
	Place    int
	Explicit bool
	// Why says why it is a candidate, or is not. Trouble is why its last passage failed.
	Why, Trouble string
	// Decision is how it was last given room.
	Decision Decision
}

func (g *guest) status() string {
	switch {
	case g.Wish != nil && g.Wish.tried == 0 && g.Phase != awake:
		return string(waking)
	case g.Phase == awake && g.State == providers.Shelved:
		return string(asleep)
	case g.Phase == awake || g.Phase == checking || g.Phase == stillborn:
		return string(g.State)
	}
	return string(g.Phase)
}

// Guests lists the VMs in CloudGC's scope, in order of id.
func (s *Steward) Guests() (list []GuestStatus) {
	places, counts := map[string]int{}, map[bool]int{}
	for _, c := range s.candidates() {
		counts[c.Explicit]++
		places[c.ID] = counts[c.Explicit]
	}
	for _, g := range s.guests.all() {
		if g.visible() {
			status := s.describe(g)
			status.Place = places[g.ID]
			list = append(list, status)
		}
	}
	return list
}

func (s *Steward) describe(g *guest) GuestStatus {
	verdict := s.monitor.Judge(s.now, g.Guest)
	status := GuestStatus{
		Guest: g.Guest, Server: g.Server, Owner: s.owner(g), Status: g.status(), Pinned: g.Pinned, Timed: g.timed, Explicit: verdict.Status == cloudgc.Halted,
		Why: cmp.Or(s.exemption(g), verdict.Reason), Trouble: g.Trouble, Decision: g.Decision,
	}
	if s.seats[g.ID] != nil && g.Phase != starting {
		status.Status = string(waking)
	}
	if g.Phase == asleep || g.Phase == recycling {
		if status.Why = "it was recycled " + g.Why; g.halted() {
			status.Why += "; no connection wakes it, since it was " + string(g.State)
		}
	}
	if !g.holdsRoom() {
		status.Host = ""
	}
	return status
}

// Monitor gives what is known of the VMs' usage, under their ids. It is only to be read.
func (s *Steward) Monitor() *cloudgc.Monitor { return s.monitor }

// Guard gives the hosts' loads. It is only to be read.
func (s *Steward) Guard() *overbook.Guard { return s.guard }

// DryRun tells what a new VM of some size would be given now, and what would be recycled for it.
func (s *Steward) DryRun(size jobs.Resources) (d Decision, victims []string) {
	r := s.climb(s.needOf(&guest{Guest: providers.Guest{Size: size, Project: s.estate.project}}))
	return r.Decision, slices.DeleteFunc(victimsOf(r.placements), isWorker)
}

// A WakeupStatus describes a wakeup.
type WakeupStatus struct {
	Wakeup
	Names []string // of the VMs that it would wake now
	Next  float64
	// Unreserved names those whose room depends on other VMs being idle at the time.
	Unreserved []string
}

// Wakeups lists them, oldest first.
func (s *Steward) Wakeups() []WakeupStatus {
	list := make([]WakeupStatus, len(s.wakeups))
	roll := roll{Steward: s}
	for i, w := range s.wakeups {
		list[i] = WakeupStatus{Wakeup: w.Wakeup, Next: w.timer.Next().At}
		for _, g := range roll.members(w) {
			list[i].Names = append(list[i].Names, g.Name)
			if r := s.reservationOf(g); r != nil && !r.held {
				list[i].Unreserved = append(list[i].Unreserved, g.Name)
			}
		}
	}
	return list
}

// A LeaseStatus describes a lease.
type LeaseStatus struct {
	Lease
	// Spans are when its nodes have run and are to run.
	Spans []plan.Span
	// Spent is its bill so far, and Committed the most that it can come to.
	Spent, Committed float64
}

// Over reports whether it will run no more.
func (l LeaseStatus) Over() bool { return l.over() }

// Leases lists those on record, oldest first.
func (s *Steward) Leases() []LeaseStatus {
	list := make([]LeaseStatus, len(s.leases))
	for i, l := range s.leases {
		list[i] = s.leaseStatus(l)
	}
	return list
}

// Lease returns one, if it is on record.
func (s *Steward) Lease(id string) (LeaseStatus, bool) {
	if l := s.lease(id); l != nil {
		return s.leaseStatus(l), true
	}
	return LeaseStatus{}, false
}

func (s *Steward) leaseStatus(l *Lease) LeaseStatus {
	status := LeaseStatus{Lease: l.clone(), Spans: slices.Clone(l.Ran)}
	booked, _ := s.calendar.Get(l.ID)
	for i, span := range booked.Spans {
		if !l.over() && span.End > s.now && (i > 0 || l.State != Active) {
			status.Spans = append(status.Spans, plan.Span{From: span.Start, To: span.End})
		}
	}
	if m := l.Market; m != nil {
		deleted := m.End + l.Keep
		if status.Committed = m.commitment(&l.Terms); l.over() {
			deleted = l.KeptUntil
			status.Committed = m.cost(l.Nodes, m.End, deleted)
		} else if l.State != Active {
			status.Spans = append(status.Spans, plan.Span{From: m.End - l.Duration, To: m.End})
		}
		status.Spent = m.cost(l.Nodes, min(s.now, m.End), min(s.now, deleted))
	}
	return status
}

// A Booking is one VM's room for a time. It is for a Lease, the wakeups of a VM, or else a Worker.
type Booking struct {
	plan.Span
	Size      jobs.Resources
	Lease, VM string
	Worker    plan.VMID
}

// Calendar lists all that is booked from now on, and gives the firm room that it shares.
func (s *Steward) Calendar() (list []Booking, room jobs.Resources) {
	for _, b := range s.bookings() {
		booking := Booking{Span: plan.Span{From: max(b.from, s.now), To: b.until}, Size: b.size, Worker: plan.NoVM}
		switch {
		case b.lease != nil:
			booking.Lease = b.lease.ID
		case b.worker != nil:
			booking.Worker = b.worker.VM
		default:
			booking.VM = b.key
		}
		list = append(list, booking)
	}
	for _, h := range s.calendar.Hosts() {
		room = room.Plus(h.Capacity)
	}
	return list, room
}
