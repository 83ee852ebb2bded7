package api

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway/spillway/client"
)

// cloudGauges names no host, since only admins may know them.
func cloudGauges(cloud PrivateCloud) gauges {
	return func(ctx context.Context, gauge gauge) error {
		guests, errGuests := cloud.Guests(ctx)
		wakeups, errWakeups := cloud.Wakeups(ctx)
		leases, errLeases := cloud.Leases(ctx)
		hosts, errHosts := cloud.Hosts(ctx)
		if err := errors.Join(errGuests, errWakeups, errLeases, errHosts); err != nil {
			return err
		}
		gauge.guests(censusOf(guests))
		gauge("wakeups", "Timed wakeups.", float64(len(wakeups)), nil)
		gauge("wakeups_unreserved", "Wakeups with no room reserved for their next time.",
			count(wakeups, func(w client.Wakeup) bool { return !w.Reserved }), nil)
		for _, state := range client.LeaseStates() {
			gauge("leases", "Leases that are on record.",
				count(leases, func(l client.Lease) bool { return l.State == state }), prometheus.Labels{"state": string(state)})
		}
		gauge("leases_at_risk", "Leases that may not get what they were promised.",
			count(leases, func(l client.Lease) bool { return l.AtRisk && !l.State.Over() }), nil)
		gauge.hosts(hosts)
		return nil
	}
}

func (gauge gauge) guests(c client.Census) {
	for _, state := range client.GuestStates() {
		labels := prometheus.Labels{"state": string(state)}
		gauge("guests", "People's VMs that are in scope.", float64(c.States[state].VMs), labels)
		gauge("guest_cpus", "Cores of people's VMs that are in scope.", float64(c.States[state].CPUs), labels)
	}
	for _, queue := range []client.Queue{client.QueueExplicit, client.QueueImplicit} {
		gauge("guests_queued", "Candidates for recycling.", float64(c.Queues[queue].VMs), prometheus.Labels{"queue": string(queue)})
	}
	gauge("guests_in_trouble", "VMs whose last start, recycling or wake failed.", float64(c.Troubled), nil)
}

func (gauge gauge) hosts(hosts []client.Host) {
	gauge("hosts", "Private hosts.", float64(len(hosts)), nil)
	gauge("hosts_overloaded", "Hosts whose VMs want more than they have.", count(hosts, func(h client.Host) bool { return h.Overloaded }), nil)
	measures := [...]string{"physical", "ceiling", "booked", "used", "forecast"}
	for i, measure := range measures {
		var total client.Load
		for _, h := range hosts {
			load := [len(measures)]client.Load{h.Physical, h.Ceiling, h.Booked, h.Used, h.Forecast}[i]
			total.CPUs, total.Memory = total.CPUs+load.CPUs, total.Memory+load.Memory
		}
		gauge("hosts_cpus", "Cores of all private hosts.", total.CPUs, prometheus.Labels{"measure": measure})
		gauge("hosts_memory_bytes", "Memory of all private hosts.", float64(total.Memory), prometheus.Labels{"measure": measure})
	}
}

func count[T any](all []T, counts func(T) bool) (n float64) {
	for _, item := range all {
		if counts(item) {
			n++
		}
	}
	return n
}
