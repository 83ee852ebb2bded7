package steward

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

// The calendar promises only firm room: a host's own cores, less the VMs that are in use or may be
// at any moment. Overbooking and idle VMs can make room now, but are not counted on for tomorrow.

// keepCalendar gives the calendar the hosts' room and all that is held in it.
func (s *Steward) keepCalendar() {
	wanted := s.wantedReservations()
	flexible := map[string]bool{}
	for _, c := range s.candidates() {
		flexible[c.ID] = s.classOf(s.guests.get(c.ID), c) == unused
	}
	for _, r := range wanted {
		flexible[r.guest.ID] = flexible[r.guest.ID] || r.From <= s.now && !r.guest.Pinned
	}
	standing := func(g *guest) bool {
		o, present := s.occupants[g.ID]
		return present && !o.leaving && !flexible[g.ID]
	}
	s.reservations = slices.DeleteFunc(wanted, func(r reservation) bool { return standing(r.guest) })

	holds := slices.Concat(s.grantHolds(), s.reservationHolds(), s.workerHolds())
	s.dropHolds(holds)
	s.noteBreaches(s.calendar.SetHosts(s.now, s.firmRoom(standing)))
	for _, h := range holds {
		s.hold(h)
	}
	for i := range s.reservations {
		r := &s.reservations[i]
		h := s.held[r.id()]
		r.host, r.held = h.Host, h.fits
	}
}

func (s *Steward) firmRoom(standing func(*guest) bool) []lease.Host {
	used := map[string]jobs.Resources{}
	for _, g := range s.guests.all() {
		if o := s.occupants[g.ID]; standing(g) {
			used[o.host] = used[o.host].Plus(o.size)
		}
	}
	for _, l := range s.leases {
		for _, grant := range l.Grants {
			used[grant.Name] = used[grant.Name].Minus(grant.Capacity)
		}
	}
	hosts := make([]lease.Host, len(s.estate.hosts))
	for i, h := range s.estate.hosts {
		if hosts[i].Name = h.Name; !h.Closed {
			hosts[i].Capacity = most(least(h.Physical, h.Ceiling).Minus(h.unlisted).Minus(used[h.Name]), jobs.Resources{})
		}
	}
	return hosts
}

// A hold is room that the Steward wants kept from leases.
type hold struct {
	lease.Hold
	// A roaming hold goes wherever there is room, and Host is only tried first.
	roams bool
	// It either fits, or the calendar has as much of it as does. That was last tried on a survey.
	fits  bool
	tried float64
}

func (s *Steward) dropHolds(wanted []hold) {
	stays := make(map[string]bool, len(wanted))
	for _, h := range wanted {
		stays[h.ID] = true
	}
	for _, id := range slices.Sorted(maps.Keys(s.held)) {
		if !stays[id] {
			s.unhold(id)
		}
	}
}

func (s *Steward) unhold(id string) {
	s.calendar.Unhold(s.now, id)
	delete(s.held, id)
}

func (s *Steward) hold(h hold) {
	was, known := s.held[h.ID]
	if known && h.roams {
		h.Host = was.Host
	}
	if known && was.Hold == h.Hold && (was.fits || was.tried == s.estate.at) {
		return
	}
	h.fits, h.tried = s.calendar.Hold(s.now, h.Hold) == nil, s.estate.at
	if !h.fits {
		s.calendar.Unhold(s.now, h.ID)
		free := s.calendar.Free(h.From, h.Until)
		if !h.roams {
			free = slices.DeleteFunc(free, func(host lease.Host) bool { return host.Name != h.Host })
		}
		if len(free) > 0 {
			roomiest := slices.MaxFunc(free, func(a, b lease.Host) int {
				return cmp.Or(cmp.Compare(lease.Fits(a.Capacity, h.Size), lease.Fits(b.Capacity, h.Size)), cmp.Compare(a.Capacity.CPUs, b.Capacity.CPUs))
			})
			part := h.Hold
			part.Host, part.Size = roomiest.Name, least(h.Size, roomiest.Capacity)
			h.Host, h.fits = part.Host, s.calendar.Hold(s.now, part) == nil && part.Size == h.Size
		}
	}
	s.held[h.ID] = h
}

func (r *reservation) id() string { return fmt.Sprintf("wakeup/%s/%.0f", r.guest.ID, r.To) }

func (s *Steward) reservationHolds() []hold {
	holds := make([]hold, len(s.reservations))
	for i, r := range s.reservations {
		o, present := s.occupants[r.guest.ID]
		if !present {
			o.host = r.guest.Host
		}
		holds[i] = hold{Hold: lease.Hold{ID: r.id(), Host: o.host, Size: footprint(r.guest.Size), From: r.From, Until: r.To}, roams: !present || r.From > s.now}
	}
	return holds
}

// A booking is one VM's room for a time, by a lease, a wakeup or a plan.
type booking struct {
	key, host   string
	size        jobs.Resources
	from, until float64
	starts      float64 // when the VM is to be requested
	seated      bool    // it is an occupant by this booking

	purpose   string
	project   string
	hasServer bool
	lease     *Lease
	worker    *worker
}

// bookings lists what the calendar holds, or would if it fitted.
func (s *Steward) bookings() []booking {
	var all []booking
	stays := func(key string) bool {
		o, present := s.occupants[key]
		return present && !o.leaving
	}
	for _, l := range s.leases {
		booked, _ := s.calendar.Get(l.ID)
		for i, span := range booked.Spans {
			for j, host := range hostsOf(span) {
				n := &l.VMs[j]
				if i == 0 && span.End <= s.now {
					break // its nodes are leaving
				}
				all = append(all, booking{
					key: n.Name, host: host, size: footprint(l.Size), from: span.From, until: span.Until, starts: span.From,
					seated: i == 0 && stays(n.Name), purpose: "lease " + l.ID, project: s.estate.project, hasServer: n.Existed, lease: l,
				})
			}
		}
	}
	for _, r := range s.reservations {
		g := r.guest
		all = append(all, booking{
			key: g.ID, host: r.host, size: footprint(g.Size), from: r.From, until: r.To, starts: r.starts,
			seated: r.From <= s.now && stays(g.ID), purpose: "a wakeup", project: g.Project, hasServer: !g.Deleted,
		})
	}
	for _, w := range s.workers.all() {
		for i, span := range w.spans(s.now) {
			all = append(all, booking{
				key: w.key, host: w.where(s), size: footprint(w.Size), from: span.From, until: span.To, starts: span.From,
				seated: i == 0 && stays(w.key), purpose: "a worker VM", project: s.estate.project, worker: w,
			})
		}
	}
	return all
}

// hostsOf gives the host of each node.
func hostsOf(span lease.Span) (hosts []string) {
	for _, share := range span.Hosts {
		hosts = append(hosts, slices.Repeat([]string{share.Host}, share.Nodes)...)
	}
	return hosts
}
