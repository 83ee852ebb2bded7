package service

import (
	"context"
	"time"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/jobs"
)

// Hosts implements api.PrivateCloud.
func (c *cloud) Hosts(context.Context) (list []client.Host, _ error) {
	size := func(r jobs.Resources) client.Load { return client.Load{CPUs: float64(r.CPUs), Memory: r.Memory} }
	load := func(l overbook.Load) client.Load {
		return client.Load{CPUs: l[overbook.CPU], Memory: int64(l[overbook.Memory])}
	}
	err := c.view(func(v caretaker.View) {
		now := caretaker.Unix(time.Now())
		for _, h := range v.Guard().Hosts(now) {
			_, overloaded := v.Guard().Overloaded(now, h.Name)
			list = append(list, client.Host{
				Name: h.Name, Closed: h.Closed, Overloaded: overloaded, VMs: h.VMs, Physical: size(h.Physical), Ceiling: size(h.Ceiling),
				Booked: load(h.Booked), Used: load(h.Used), Forecast: load(h.Forecast),
			})
		}
	})
	return list, err
}

// HostHistory implements api.PrivateCloud.
func (c *cloud) HostHistory(_ context.Context, host string) (samples []client.HostSample, _ error) {
	err := c.view(func(v caretaker.View) {
		for _, p := range v.Guard().History(host) {
			samples = append(samples, client.HostSample{
				Time: caretaker.Time(p.At), Booked: p.Booked[overbook.CPU], Used: p.Used[overbook.CPU], Forecast: p.Forecast[overbook.CPU],
			})
		}
	})
	return samples, err
}

// Calendar implements api.PrivateCloud.
func (c *cloud) Calendar(_ context.Context, span client.Span) (calendar client.Calendar, _ error) {
	from, to := caretaker.Unix(span.Start), caretaker.Unix(span.End)
	err := c.view(func(v caretaker.View) {
		bookings, room := v.Calendar()
		calendar.CPUs = int(room.CPUs)
		holders := c.holders(v)
		for _, b := range bookings {
			if b.From >= to || b.To <= from {
				continue
			}
			booking := holders.of(b)
			if booking.CPUs, booking.Span = int(b.Size.CPUs), (client.Span{Start: caretaker.Time(b.From), End: caretaker.Time(b.To)}); booking.End.IsZero() {
				booking.End = span.End
			}
			calendar.Bookings = append(calendar.Bookings, booking)
		}
	})
	return calendar, err
}

// holders are those whom room can be booked for.
type holders struct {
	view    caretaker.View
	guests  map[string]client.Booking
	workers map[plan.VMID]client.Booking
}

func (c *cloud) holders(v caretaker.View) holders {
	h := holders{v, map[string]client.Booking{}, map[plan.VMID]client.Booking{}}
	for _, g := range v.Guests() {
		h.guests[g.ID] = client.Booking{ID: g.ID, Name: g.Name, Owner: g.Owner}
	}
	for _, vm := range c.controller.VMs() {
		h.workers[vm.ID] = client.Booking{ID: vm.Label, Owner: vm.Owner}
	}
	return h
}

func (h holders) of(b steward.Booking) (booking client.Booking) {
	switch {
	case b.Lease != "":
		l, _ := h.view.Lease(b.Lease) // only one on record is booked
		booking = client.Booking{Kind: client.BookedForLease, ID: l.ID, Name: l.Name, Owner: l.Owner}
	case b.VM != "":
		booking = h.guests[b.VM]
		booking.Kind = client.BookedForWakeup
	default:
		booking = h.workers[b.Worker]
		booking.Kind = client.BookedForWorker
	}
	return booking
}
