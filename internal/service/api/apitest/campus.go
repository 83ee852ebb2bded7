package apitest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/spillway/spillway/client"
)

// Markup is the name of a VM and of a lease, which must stay text wherever it is shown.
const Markup = "<b>R&D</b>#x?%"

const day = 24 * time.Hour

func guestID(i int) string { return uuid.NewSHA1(uuid.Nil, []byte(strconv.Itoa(i))).String() }

// Campus returns a cloud of some VMs, with hosts, wakeups and leases in proportion. The first five
// VMs are astro's notebook, archive and solver, and bio's notebook and Markup.
func Campus(vms int) *Cloud {
	c, now := &Cloud{keys: map[string]made{}}, time.Now()
	for i := range (vms + 19) / 20 * 2 {
		c.hosts = append(c.hosts, sampleHost(i))
	}
	for i := range vms {
		c.guests = append(c.guests, sampleGuest(i, c.hosts[i%len(c.hosts)].Name, now))
	}
	for i := range (vms + 24) / 25 {
		c.addSampleWakeup(c.guests[i*25], now.Truncate(time.Hour).Add(time.Duration(2+i*5%22)*time.Hour))
		c.addSampleLeases(now.Add(time.Duration(i*7%120)*time.Hour), i == 0)
		c.holds = append(c.holds, client.Booking{
			Kind: client.BookedForWorker, ID: fmt.Sprint("vm-", i+1), Owner: "bio", CPUs: 8,
			Span: client.Span{Start: now.Add(-time.Hour), End: now.Add(time.Duration(3+i%6) * time.Hour)},
		})
	}
	return c
}

func sampleGuest(i int, host string, now time.Time) client.Guest {
	g := []client.Guest{
		{
			Name: "notebook", Owner: "astro", State: client.GuestActive, Used: new(0.02), Queue: client.QueueImplicit, Why: "under 7% of a core for 3h",
			Tags: []string{"daytime"}, Suggested: []client.Suggestion{{Cron: "0 8 * * 1-5", Zone: "UTC", Stay: 9 * 3600}},
		},
		{Name: "archive", Server: "reborn", Owner: "astro", State: client.GuestStopped, Queue: client.QueueExplicit, Why: "stopped for 12d"},
		{Name: "solver", Owner: "astro", State: client.GuestAsleep, Flavor: "huge", CPUs: 64, Why: "recycled to make room for a lease", Trouble: noRoom},
		{Name: "notebook", Owner: "bio", State: client.GuestActive, Used: new(1.7), Why: "it is busy", Tags: []string{"daytime"}},
		{Name: Markup, Owner: "bio", State: client.GuestActive, Used: new(0.0), Pinned: true, Why: "it is pinned"},
	}[i%5]
	if i >= 5 {
		g.Server, g.Name = "", fmt.Sprintf("%s-%03d", []string{"desktop", "backup", "model", "database", "gateway"}[i%5], i/5)
	}
	if i%100 >= 5 {
		g.Suggested, g.Trouble = nil, ""
	}
	if g.Queue != "" {
		g.Place = i/5 + 1
	}
	if g.State != client.GuestAsleep {
		g.Host, g.Flavor, g.CPUs = host, "m1.small", 2
	}
	g.ID, g.Memory, g.Since = guestID(i), int64(g.CPUs)<<31, now.Add(-time.Duration(1+i%300)*time.Hour)
	g.Addresses = []string{fmt.Sprint("192.0.2.", 10+i%240)}
	return g
}

func sampleHost(i int) client.Host {
	used := []float64{11.5, 35.2, 19, 4.4, 26, 15, 22.3}[i%7]
	return client.Host{
		Name: fmt.Sprintf("host-%02d", i+1), VMs: 10, Overloaded: used > 32, Closed: i%30 == 3,
		Physical: client.Load{CPUs: 32, Memory: 256 << 30}, Ceiling: client.Load{CPUs: 96, Memory: 256 << 30},
		Booked: client.Load{CPUs: float64(52 + i*14%40), Memory: int64(120+i*37%130) << 30},
		Used:   client.Load{CPUs: used, Memory: 90 << 30}, Forecast: client.Load{CPUs: used + 5, Memory: 110 << 30},
	}
}

// Hosts implements api.PrivateCloud.
func (c *Cloud) Hosts(context.Context) ([]client.Host, error) { return slices.Clone(c.hosts), nil }

// HostHistory implements api.PrivateCloud. It has a day of samples, which lead up to the present load.
func (c *Cloud) HostHistory(_ context.Context, name string) (history []client.HostSample, _ error) {
	h := c.hosts[slices.IndexFunc(c.hosts, func(h client.Host) bool { return h.Name == name })]
	for back := 287; back >= 0; back-- {
		share := 0.7 + 0.25*math.Cos(float64(back)/40) + 0.05*math.Cos(float64(back)/3)
		history = append(history, client.HostSample{
			Time:   time.Now().Add(-time.Duration(back) * 5 * time.Minute),
			Booked: h.Booked.CPUs - float64(back/70*4), Used: h.Used.CPUs * share, Forecast: h.Used.CPUs*share + 5,
		})
	}
	return history, nil
}

func (c *Cloud) addSampleWakeup(g client.Guest, next time.Time) {
	w := client.Wakeup{
		ID: strconv.Itoa(len(c.wakeups) + 1), Owner: g.Owner, Cron: fmt.Sprintf("0 %d * * *", next.UTC().Hour()), Zone: "UTC",
		VMs: []string{g.ID}, Names: []string{g.Name}, Ahead: 300, Stay: 7200, Next: next, Reserved: len(c.wakeups)%9 != 2,
	}
	if !w.Reserved {
		w.Why = "leases fill the cloud then"
	}
	for at := next; w.Reserved && at.Sub(next) < 30*day; at = at.Add(day) {
		c.holds = append(c.holds, client.Booking{
			Kind: client.BookedForWakeup, ID: g.ID, Name: g.Name, Owner: w.Owner, CPUs: g.CPUs,
			Span: client.Span{Start: at.Add(-5 * time.Minute), End: at.Add(2 * time.Hour)},
		})
	}
	c.wakeups = append(c.wakeups, w)
}

// addSampleLeases adds one for astro, in two spans, and one for bio.
func (c *Cloud) addSampleLeases(from time.Time, begun bool) {
	hours := func(start, end int) client.Span {
		return client.Span{Start: from.Add(time.Duration(start) * time.Hour), End: from.Add(time.Duration(end) * time.Hour)}
	}
	for _, l := range []client.Lease{{
		Name: "n-body", Owner: "astro", Kind: client.LeaseByDeadline, Nodes: 6, Duration: 30 * 3600, Deadline: from.Add(2 * day), Preemptible: true,
		Rung: client.RungOverbook, Reason: "the forecast leaves room on 2 hosts", Spans: []client.Span{hours(-2, 10), hours(18, 36)},
	}, {
		Name: Markup, Owner: "bio", Kind: client.LeaseAt, Nodes: 12, Duration: 8 * 3600,
		Rung: client.RungWait, Reason: "there is room at that time", Spans: []client.Span{hours(10, 18)},
	}} {
		l.ID, l.State, l.Flavor, l.Image, l.Pool = strconv.Itoa(len(c.leases)+1), client.LeaseWaiting, "m1.large", "debian-13", "lab"
		if l.Created = time.Now().Add(-day); begun && l.Preemptible {
			l.State, l.Machines = client.LeaseRunning, nodesOf(l)
		}
		c.leases = append(c.leases, l)
	}
}
