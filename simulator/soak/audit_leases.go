package soak

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// grace is how far a lease may be from its terms, for the calls that start and stop it.
const grace = 15.0

// A promise is a lease as its owner was told of it, and what came of it.
type promise struct {
	steward.Terms
	id       string
	accepted float64
	released bool
	over     bool
	earlier  float64 // its bill from before it was last reopened
	crossed  bool    // an owner has since claimed a VM whose room it may have been promised
	nodes    map[string]*node
	// All its nodes have been up since some time, or for so long before, from began to ended.
	since, ran, began, ended float64
}

type node struct {
	up bool
	// A paid one has a type, and is billed from one time to another.
	paid     *providers.Type
	from, to float64
	until    float64 // when it would stop itself
}

func (a *auditor) promise(id string) *promise {
	i := slices.IndexFunc(a.leases, func(p *promise) bool { return p.id == id })
	if i < 0 {
		i, a.leases = len(a.leases), append(a.leases, &promise{id: id, nodes: map[string]*node{}})
	}
	return a.leases[i]
}

func (a *auditor) promised(id string, terms steward.Terms) {
	p := a.promise(id)
	a.tally["lease accepted"]++
	if p.Terms, p.accepted = terms, a.now; p.When > 0 {
		p.When -= a.skew
	}
}

func (a *auditor) extended(p *promise, by float64) {
	if p.over {
		a.tally["lease reopened"]++
		*p = promise{Terms: p.Terms, id: p.id, accepted: a.now, earlier: a.bill(p), nodes: map[string]*node{}}
		p.Kind, p.Duration = lease.BestEffort, 0
	}
	if p.Duration += by; p.Kind == lease.ByDeadline {
		p.When += by
	}
}

func (a *auditor) nodeOf(loan string) (*promise, *node) {
	parts := strings.Split(loan, "-")
	if parts[0] != "lease" {
		return nil, nil
	}
	p := a.promise(parts[1])
	if p.nodes[loan] == nil {
		p.nodes[loan] = new(node)
	}
	return p, p.nodes[loan]
}

func (p *promise) up() (count int) {
	for _, n := range p.nodes {
		if n.up {
			count++
		}
	}
	return count
}

func (a *auditor) rented(l providers.Loan) {
	_, n := a.nodeOf(l.Name)
	if n.until = l.Until - a.skew; n.paid == nil {
		types := a.cloud.Pools[paid].Types
		n.paid = &types[slices.IndexFunc(types, func(t providers.Type) bool { return t.Name == l.Flavor })]
		n.from, n.to = a.now, math.Inf(1)
		a.tally["rented node"]++
	}
}

func (a *auditor) nodeUp(loan string) {
	if p, n := a.nodeOf(loan); n != nil && !n.up {
		if n.up = true; p.up() == p.Nodes {
			if p.since = a.now; p.began == 0 {
				p.began = a.now
			}
		}
	}
}

func (a *auditor) nodeDown(loan string) {
	if p, n := a.nodeOf(loan); n != nil {
		if p.since > 0 {
			p.ran, p.since, p.ended = p.ran+a.now-p.since, 0, a.now
		}
		n.up, n.to = false, min(n.to, a.now)
	}
}

func (a *auditor) noticed(n steward.Notice) {
	if n.Lease == "" {
		return
	}
	p := a.promise(n.Lease)
	switch p.over = p.over || n.Kind == steward.LeaseOver; {
	case n.Kind == steward.LeaseStarted && p.up() < p.Nodes:
		a.fail("lease %s is said to run, with %d of its %d nodes", p.id, p.up(), p.Nodes)
	case n.Kind == steward.LeaseOver && p.accepted > 0 && a.excused(p.accepted):
		a.tally["lease excused by a fault"]++
	case n.Kind == steward.LeaseOver && p.crossed:
		a.tally["lease excused by an owner"]++
	case n.Kind == steward.LeaseOver && p.accepted > 0:
		a.tally["lease held to its terms"]++
		a.checkTerms(p, n.Text)
	}
}

func (a *auditor) checkTerms(p *promise, text string) {
	ran, ended := p.ran, p.ended
	if p.since > 0 {
		ran, ended = ran+a.now-p.since, a.now
	}
	began, owed := cmp.Or(p.began, a.now), p.Duration-ran
	if p.released { // it must have been able to end in time still
		ended, owed = a.now+owed, 0
	}
	late := map[lease.Kind]bool{
		lease.ByDeadline: ended > p.When+grace,
		lease.Exact:      began > p.When+grace,
		lease.Now:        began > p.accepted+notice+2*a.settings.Recycling,
	}
	if late[p.Kind] || owed > grace {
		a.fail("with no fault, %s: it is %s for %.0f, and ran %.0f s of %.0f from %.0f to %.0f", text, p.Kind, p.When-dawn, ran, p.Duration, p.began-dawn, ended-dawn)
	}
}

func (a *auditor) bill(p *promise) float64 {
	cost := p.earlier
	for _, n := range p.nodes {
		if n.paid != nil {
			cost += a.cloud.Pools[paid].Billing.Billed(min(n.to, n.until)-n.from) * n.paid.Price / hour
		}
	}
	return cost
}

func (a *auditor) checkRentals() {
	for _, p := range a.leases {
		if cost := a.bill(p); cost > 0 && (p.Budget == nil || cost > *p.Budget+penny) {
			a.fail("lease %s cost %.4f, over its budget", p.id, cost)
		}
	}
}
