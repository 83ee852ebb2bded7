package lease_test

import (
	"maps"
	"math"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

// take checks a step against what its lease asked for and has had.
func (w *world) take(step lease.Step) {
	c, span := w.clients[step.ID], step.Span
	opens := step.Action == lease.Start || step.Action == lease.Resume
	if c.over || opens != (c.open == nil) || opens && (step.Action == lease.Start) != (c.spans == 0) {
		w.Fatalf("%+v is out of turn for %+v", step, c)
	}
	if opens {
		lead := map[lease.Action]float64{lease.Start: c.Overheads.Boot, lease.Resume: c.Overheads.Resume}[step.Action]
		if c.open = &span; span.From != w.now || !near(span.Start-span.From, lead) || span.Start < c.Start || span.From < c.submitted {
			w.Fatalf("at %v, %+v opens wrongly for %+v", w.now, step, c)
		}
		return
	}
	tail := map[lease.Action]float64{lease.Suspend: c.Overheads.Suspend, lease.End: c.Overheads.Teardown}[step.Action]
	if span.End != w.now || span.Start != c.open.Start || !near(span.Until-span.End, tail) || !slices.Equal(span.Hosts, c.open.Hosts) {
		w.Fatalf("at %v, %+v does not close %+v", w.now, step, c.open)
	}
	c.open, c.spans, c.ran, c.over = nil, c.spans+1, c.ran+span.End-span.Start, step.Action == lease.End
	if !c.over && !c.Preemptible || c.over && !c.told && (!near(c.ran, c.Duration) || w.now > c.promise+1e-7) {
		w.Fatalf("%+v wrongs %+v", step, c)
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-7 }

// audit adds up the leases and holds by itself.
func (w *world) audit() {
	type use struct {
		lease.Hold
		planned bool
	}
	var uses []use
	for _, h := range w.holds {
		if h.Host != lease.OnQuota {
			uses = append(uses, use{Hold: h})
		}
	}
	for _, l := range w.calendar.Leases() {
		w.auditLease(l)
		for _, span := range l.Spans {
			for _, share := range span.Hosts {
				for range share.Nodes {
					uses = append(uses, use{lease.Hold{Host: share.Host, Size: l.Size, From: span.From, Until: span.Until}, span.From > w.now})
				}
			}
		}
	}
	for _, u := range uses {
		at := max(u.From, w.now)
		free := map[string]jobs.Resources{}
		for _, h := range w.calendar.Hosts() {
			free[h.Name] = h.Capacity
		}
		planned := false
		for _, o := range uses {
			if o.Host == u.Host && o.From <= at && at < o.Until {
				free[u.Host], planned = free[u.Host].Minus(o.Size), planned || o.planned
			}
		}
		left := free[u.Host]
		if !left.Covers(jobs.Resources{}) && (planned || !w.rough) {
			w.Fatalf("%s is overbooked at %v: %+v", u.Host, at, left)
		}
		for _, h := range w.calendar.Free(at, at) {
			if h.Name == u.Host && h.Capacity != (jobs.Resources{CPUs: max(left.CPUs, 0), Memory: max(left.Memory, 0)}) {
				w.Fatalf("at %v, Free gives %+v and %+v is left", at, h, left)
			}
		}
	}
	for id, c := range w.clients {
		if _, ok := w.calendar.Get(id); !ok && !c.over {
			w.Fatalf("%s was dropped", id)
		}
	}
	if got := w.calendar.Holds(); !cmp.Equal(got, slices.Collect(maps.Values(w.holds)), cmpopts.SortSlices(func(a, b lease.Hold) bool { return a.ID < b.ID }), cmpopts.EquateEmpty()) {
		w.Fatalf("the holds are %+v, want %+v", got, w.holds)
	}
}

// auditQuota counts each node from its first boot until its disks go.
func (w *world) auditQuota() {
	if w.quota == nil {
		return
	}
	servers := slices.DeleteFunc(slices.Collect(maps.Values(w.holds)), func(h lease.Hold) bool { return h.Host != lease.OnQuota })
	for _, l := range w.calendar.Leases() {
		if len(l.Spans) > 0 {
			node := lease.Hold{Size: l.Size, From: l.Spans[0].From, Until: l.Spans[len(l.Spans)-1].Until + l.Keep}
			if l.State == lease.Suspended {
				node.From = w.now
			}
			servers = append(servers, slices.Repeat([]lease.Hold{node}, l.Nodes)...)
		}
	}
	for _, s := range append(servers, lease.Hold{}) {
		at, left := max(s.From, w.now), *w.quota
		for _, o := range servers {
			if o.From <= at && at < o.Until {
				left.Size, left.Servers = left.Size.Minus(o.Size), left.Servers-1
			}
		}
		if got, _ := w.calendar.QuotaLeft(at, at); got != left || !w.rough && (left.Servers < 0 || !left.Size.Covers(jobs.Resources{})) {
			w.Fatalf("at %v, QuotaLeft gives %+v and %+v is left", at, got, left)
		}
	}
}

func (w *world) auditLease(l lease.Lease) {
	c, planned, until := w.clients[l.ID], l.Ran, math.Inf(-1)
	for _, span := range l.Spans {
		nodes := 0
		for _, share := range span.Hosts {
			if nodes += share.Nodes; len(c.Hosts) > 0 && !slices.Contains(c.Hosts, share.Host) {
				w.Fatalf("%+v is on the wrong host", l)
			}
		}
		if nodes != c.Nodes || span.From < until || span.End < span.Start {
			w.Fatalf("%+v has a bad span", l)
		}
		planned, until = planned+span.End-span.Start, span.Until
	}
	if c.over || c.told || len(l.Spans) == 0 && c.Kind == lease.BestEffort {
		return
	}
	if !near(planned, c.Duration) || l.Spans[len(l.Spans)-1].End > c.promise+1e-7 {
		w.Fatalf("%+v does not keep the promise to %+v", l, c)
	}
}
