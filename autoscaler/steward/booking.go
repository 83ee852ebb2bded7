package steward

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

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
				if l.over() || i == 0 && span.End <= s.now {
					break // its nodes are leaving
				}
				n := &l.VMs[j]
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
