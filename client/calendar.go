package client

import (
	"context"
	"time"
)

// A BookingKind says what private capacity is held for.
type BookingKind string

// The kinds of booking.
const (
	BookedForLease  BookingKind = "lease"
	BookedForWakeup BookingKind = "wakeup"
	BookedForWorker BookingKind = "worker"
)

// A Booking holds private capacity for a time. Another's has no ID, Name or Owner.
type Booking struct {
	Kind  BookingKind `json:"kind" enum:"lease,wakeup,worker"`
	ID    string      `json:"id,omitzero" doc:"Of the lease, the VM that is woken, or the worker VM"`
	Name  string      `json:"name,omitzero"`
	Owner string      `json:"owner,omitzero"`
	Span
	CPUs int `json:"cpus" doc:"Of all its VMs"`
}

// A Calendar is what the private cloud is promised to in a stretch of time.
type Calendar struct {
	Span
	CPUs     int       `json:"cpus" doc:"The cores that the bookings share"`
	Bookings []Booking `json:"bookings" doc:"In order of start"`
}

// Calendar returns the bookings that overlap a span.
func (c *Client) Calendar(ctx context.Context, s Span) (Calendar, error) {
	return call[Calendar](ctx, c, get("/calendar", query("start", s.Start.Format(time.RFC3339), "end", s.End.Format(time.RFC3339))))
}
