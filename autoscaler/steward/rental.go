package steward

import (
	"cmp"
	"fmt"
	"math"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

// stopTime is what a paid node is taken to need to power off, which the budget covers.
const stopTime = 2 * minute

// A Rental is a lease's stay in a paid pool. Its prices are those that it was accepted on.
type Rental struct {
	Pool             int
	Type             string
	Price, DiskPrice float64
	Billing          providers.Billing
	// From is when its nodes are requested, and End when they stop, whether or not Spillway is running.
	From, End float64
	// Earlier is the bill up to From, if the lease has ended before and been reopened.
	Earlier float64
}

// cost is the bill if the lease's nodes stop at one time and their disks go at another.
func (r *Rental) cost(nodes int, stops, deleted float64) float64 {
	if stops <= r.From {
		return r.Earlier
	}
	return r.Earlier + float64(nodes)*(r.Billing.Billed(stops-r.From)*r.Price+(deleted-r.From)*r.DiskPrice)/hour
}

// commitment is the most that the lease can cost.
func (r *Rental) commitment(t *Terms) float64 {
	return r.cost(t.Nodes, r.End+stopTime, r.End+t.Keep+stopTime)
}

// cheapestRental returns nil if no paid pool can give the lease its nodes in time.
func (s *Steward) cheapestRental(l *Lease) (best *Rental) {
	for _, m := range s.settings.Markets {
		from := s.now
		if l.Kind == lease.Exact {
			from = l.When - m.Pool.Boot
		}
		end := from + m.Pool.Boot + l.Duration
		if from <= s.now {
			from = min(from, s.clock) // its nodes are paid for until the clock says that they are to stop
		}
		if m.Index < len(l.Barred) && l.Barred[m.Index] || !s.inTime(l, m.Pool.Boot) {
			continue
		}
		quote := Quote{DiskPrice: m.DiskPrice}
		if m.Index < len(l.Quotes) && l.Quotes[m.Index].Type != "" {
			quote = l.Quotes[m.Index]
		}
		for _, t := range m.Pool.Types {
			r := &Rental{m.Index, t.Name, t.Price, quote.DiskPrice, m.Pool.Billing, from, end, 0}
			if cmp.Or(quote.Type, t.Name) == t.Name && t.Covers(l.Size) && t.Price > 0 && s.withinLimits(l, r, m.Pool.MaxVMs, t.Max) && (best == nil || r.commitment(&l.Terms) < best.commitment(&l.Terms)) {
				best = r
			}
		}
	}
	return best
}

func (s *Steward) withinLimits(l *Lease, r *Rental, inPool, ofType int) bool {
	pool, same := l.Nodes, l.Nodes
	for _, other := range s.leases {
		if m := other.Market; m != nil && other != l && m.Pool == r.Pool && m.From < r.End && m.End > max(r.From, s.now) {
			if pool += other.Nodes; m.Type == r.Type {
				same += other.Nodes
			}
		}
	}
	return (inPool == 0 || pool <= inPool) && (ofType == 0 || same <= ofType)
}

// quoteRental is the ladder's rung of the public cloud.
func (s *Steward) quoteRental(l *Lease) (reason string, works bool) {
	r := s.cheapestRental(l)
	if r == nil {
		return "no paid pool can take it", false
	}
	cost := r.commitment(&l.Terms)
	switch {
	case (l.Budget == nil || *l.Budget < cost) && l.PublicImage == "":
		return fmt.Sprintf("a budget of %s would rent %s instead, given an image to boot there", advised(cost), r.Type), false
	case l.Budget == nil || *l.Budget < cost:
		return fmt.Sprintf("a budget of %s would rent %s instead", advised(cost), r.Type), false
	case l.PublicImage == "":
		return "it could rent " + r.Type + " instead, given an image to boot there", false
	}
	return fmt.Sprintf("so it rents %s, for at most %s", r.Type, advised(cost)), true
}

func advised(cost float64) string { return units.FormatMoney(math.Ceil(cost*100) / 100) }

func (s *Steward) runRental(l *Lease) {
	switch {
	case s.due(l.Market.End):
		s.timeUp(l)
	case l.State == Waiting && s.due(l.Market.From):
		l.State = Starting
		for i := range l.VMs {
			s.tend(l, &l.VMs[i], Running)
		}
	}
}

func (s *Steward) extendRental(l *Lease, r ExtendLease) error {
	longer, terms := *l.Market, l.Terms
	longer.End, terms.Duration = longer.End+r.By, terms.Duration+r.By
	if r.Budget != nil {
		terms.Budget = r.Budget
	}
	if cost := longer.commitment(&terms); cost > *terms.Budget {
		return &Refusal{"that needs a budget of " + advised(cost), never}
	}
	for _, m := range s.settings.Markets {
		for _, t := range m.Pool.Types {
			if m.Index == longer.Pool && t.Name == longer.Type && !s.withinLimits(l, &longer, m.Pool.MaxVMs, t.Max) {
				return &Refusal{"other leases would then have more VMs with it than its pool allows", never}
			}
		}
	}
	if l.Kind == lease.ByDeadline {
		terms.When = max(l.When, longer.End, r.Deadline)
	}
	l.Market, l.Terms, l.Warned = &longer, terms, false
	s.tellEnd(l)
	return nil
}

// redateRentals moves the stays that have begun back with the clock. The cloud bills the time that passes, whatever that says.
func (s *Steward) redateRentals(setBack float64) {
	for _, l := range s.leases {
		if m := l.Market; m != nil && l.State != Waiting && !l.over() {
			m.From, m.End = m.From-setBack, m.End-setBack
			s.tellEnd(l)
		}
	}
}

// tellEnd moves the time at which a lease's paid nodes stop themselves.
func (s *Steward) tellEnd(l *Lease) {
	for i := range l.VMs {
		if n := &l.VMs[i]; n.Goal == Running {
			s.tend(l, n, Running)
		}
	}
}
