package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/spillway/spillway/client"
)

const (
	historySamples  = 72
	day             = 24 * time.Hour
	usualCalendar   = 7 * day
	longestCalendar = 35 * day
)

type calendarRequest struct {
	Start time.Time `query:"start" doc:"Now, if absent"`
	End   time.Time `query:"end" doc:"A week after the start, if absent, and at most 35 days"`
}

func (h *handlers) addCapacity() {
	addCloud(h, route{id: "list-hosts", method: http.MethodGet, path: "/hosts", summary: "List the private hosts and their load", admin: true},
		h.listHosts)
	addCloud(h, route{id: "get-calendar", method: http.MethodGet, path: "/calendar", summary: "Tell what private capacity is held for"},
		h.calendar)
}

func (h *handlers) listHosts(ctx context.Context, q *client.HostQuery) (page client.Page[client.Host], _ error) {
	hosts, err := h.cloud.Hosts(ctx)
	if err == nil {
		hosts = slices.DeleteFunc(hosts, func(host client.Host) bool { return q.Overloaded && !host.Overloaded })
		page, err = pageOf(q.Paging, hosts, func(host *client.Host) string { return host.Name })
	}
	for i := 0; i < len(page.Items) && err == nil; i++ {
		var history []client.HostSample
		history, err = h.cloud.HostHistory(ctx, page.Items[i].Name)
		page.Items[i].History = thin(history)
	}
	return page, err
}

// thin shortens a history, and keeps its peaks.
func thin(history []client.HostSample) (short []client.HostSample) {
	for some := range slices.Chunk(history, max(1, (len(history)+historySamples-1)/historySamples)) {
		peak := some[len(some)-1]
		for _, s := range some {
			peak.Booked, peak.Used, peak.Forecast = max(peak.Booked, s.Booked), max(peak.Used, s.Used), max(peak.Forecast, s.Forecast)
		}
		short = append(short, peak)
	}
	return short
}

// calendar shows everyone how full the cloud is, but not who else is using it.
func (h *handlers) calendar(ctx context.Context, in *calendarRequest) (client.Calendar, error) {
	start := cmp.Or(in.Start, time.Now())
	span := client.Span{Start: start, End: cmp.Or(in.End, start.Add(usualCalendar))}
	if length := span.End.Sub(start); length <= 0 || length > longestCalendar {
		return client.Calendar{}, client.Errorf(client.BadInput, "the end must follow the start, by at most %d days", longestCalendar/day)
	}
	calendar, err := h.cloud.Calendar(ctx, span)
	calendar.Span, calendar.Bookings = span, joinNodes(calendar.Bookings)
	for i, b := range calendar.Bookings {
		if !callOf(ctx).user().May(b.Owner) {
			calendar.Bookings[i] = client.Booking{Kind: b.Kind, Span: b.Span, CPUs: b.CPUs}
		}
	}
	return calendar, err
}

// joinNodes sorts bookings, and makes one of those that a lease's nodes have for the same time.
func joinNodes(all []client.Booking) (joined []client.Booking) {
	order := func(a, b client.Booking) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), a.End.Compare(b.End))
	}
	slices.SortFunc(all, order)
	for _, b := range all {
		if last := len(joined) - 1; last >= 0 && order(joined[last], b) == 0 {
			joined[last].CPUs += b.CPUs
		} else {
			joined = append(joined, b)
		}
	}
	return joined
}
