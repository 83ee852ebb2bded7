// Package leases runs a workload of leases through the lease scheduler, in virtual time.
package leases

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs/formats/haizea"
)

// Options say how a workload is scheduled.
type Options struct {
	// Scheduler's Reach is set by the simulation, which lowers it if the search grows too long.
	Scheduler lease.Options
	// Boot is how many seconds nodes take to start.
	Boot float64
	// Suspend is how many seconds they take to be suspended, and again to resume. If it is nil,
	// a node's memory is written and read at 32 MB/s, as in Haizea's own tests.
	Suspend *float64
}

// Run plays a workload to its end. The scheduler learns of each lease when it arrives, and of an
// early end when it happens.
func Run(ctx context.Context, w *haizea.Workload, options Options) (*Result, error) {
	hosts, pooled := hostsFor(w)
	r := run{
		calendar: lease.New(hosts, options.Scheduler), options: options, pooled: pooled,
		leases: w.Leases, outcomes: make([]Outcome, len(w.Leases)),
	}
	for i := range w.Leases {
		r.arrivals = append(r.arrivals, i)
	}
	slices.SortStableFunc(r.arrivals, func(a, b int) int { return cmp.Compare(w.Leases[a].Arrival, w.Leases[b].Arrival) })
	for now := r.next(); !math.IsInf(now, 1); now = r.next() {
		if err := cmp.Or(r.endEarly(now), r.admit(ctx, now), r.advance(now), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return &Result{r.outcomes}, nil
}

// The search of a whole workload may take so many steps, or so many for each lease if that is more.
const (
	allowance     = 900e6
	allowanceEach = 9000
	// reachSteps is about what each unit of reach costs a lease.
	reachSteps = 500
)

// pace sets the reach to what the allowance affords, and lower while the search is ahead of it. Half
// of it is there from the start, and the rest comes as leases arrive and leave.
func (r *run) pace() {
	leases := float64(max(len(r.leases), 1))
	whole := max(allowance, allowanceEach*leases)
	progress := float64(len(r.leases)-len(r.arrivals)+r.left) / (2 * leases)
	credit := 1 + progress - 2*float64(r.calendar.Work())/whole
	reach := int(min(whole/leases/reachSteps, lease.DefaultReach) * min(credit, 1))
	if credit > -0.8 { // moving none costs many admissions, so it is the last resort
		reach = max(reach, 2)
	}
	r.calendar.SetReach(reach)
}

type run struct {
	calendar *lease.Scheduler
	options  Options
	pooled   bool
	leases   []haizea.Lease // the calendar knows them by their index
	outcomes []Outcome
	arrivals []int
	left     int // how many were rejected or have ended
	ends     ends
}

func (r *run) next() float64 {
	now := r.calendar.NextWake()
	if len(r.arrivals) > 0 {
		now = min(now, r.leases[r.arrivals[0]].Arrival)
	}
	if len(r.ends) > 0 {
		now = min(now, r.ends[0].at)
	}
	return now
}

func (r *run) admit(ctx context.Context, now float64) error {
	for ; len(r.arrivals) > 0 && r.leases[r.arrivals[0]].Arrival <= now && ctx.Err() == nil; r.arrivals = r.arrivals[1:] {
		i := r.arrivals[0]
		l := &r.leases[i]
		r.pace()
		accepted, err := r.calendar.TryAdmit(now, r.request(i))
		if err != nil {
			return fmt.Errorf("lease %q: %w", l.ID, err)
		}
		r.outcomes[i] = Outcome{ID: l.ID, Outcome: Rejected, Spans: []Span{}, Lease: l}
		if accepted {
			r.outcomes[i].Outcome = Done
		} else {
			r.left++
		}
	}
	return nil
}

func (r *run) advance(now float64) error {
	r.pace()
	steps, breaches := r.calendar.Advance(now)
	if len(breaches) > 0 {
		return fmt.Errorf("the scheduler broke a promise: %+v", breaches[0])
	}
	for _, step := range steps {
		i, err := strconv.Atoi(step.ID)
		if err != nil {
			return err
		}
		o := &r.outcomes[i]
		if step.Action == lease.End {
			r.left++
		}
		if step.Action == lease.Suspend || step.Action == lease.End {
			o.close(step.Span.End)
			continue
		}
		if o.Lease.Actual < requested(o.Lease) {
			heap.Push(&r.ends, end{microseconds(step.Span.Start + o.Lease.Actual - o.ran()), i, len(o.Spans)})
		}
		o.Spans = append(o.Spans, Span{Start: step.Span.Start, End: math.Inf(1), Nodes: o.Lease.Nodes})
	}
	return nil
}

func (r *run) endEarly(now float64) error {
	for len(r.ends) > 0 && r.ends[0].at <= now {
		e := r.ends[0]
		heap.Pop(&r.ends)
		if o := &r.outcomes[e.lease]; math.IsInf(o.Spans[e.span].End, 1) {
			o.close(now)
			r.left++
			if err := r.calendar.Release(now, strconv.Itoa(e.lease)); err != nil {
				return err
			}
		}
	}
	return nil
}

// An end is when a lease will have had all that it needs, unless its span is suspended first.
type end struct {
	at          float64
	lease, span int
}

type ends []end

func (e ends) Len() int           { return len(e) }
func (e ends) Less(i, j int) bool { return e[i].at < e[j].at }
func (e ends) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *ends) Push(x any)        { *e = append(*e, x.(end)) }

func (e *ends) Pop() any {
	*e = (*e)[:len(*e)-1]
	return nil
}

// microseconds rounds as the scheduler does, so that an end and a suspension at one moment are seen to be.
func microseconds(seconds float64) float64 { return math.Round(seconds*1e6) / 1e6 }
