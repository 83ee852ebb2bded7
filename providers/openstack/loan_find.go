package openstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/providers"
)

const (
	loanTag     = "spillway-loan-"
	standingTag = "spillway-standing-"
	// loanNameTag repeats the metadata in a form that Nova can search for.
	loanNameTag = "spillway-loan="
	// LoanKey is the item of a server's metadata that holds its Loan's name.
	LoanKey = "spillway_loan"
)

// LoanTag is on the servers that an installation has lent for a time.
func LoanTag(installation string) string { return tag(loanTag, installation) }

// StandingTag is on the servers that an installation has handed over for good.
func StandingTag(installation string) string { return tag(standingTag, installation) }

// A loaned is the server of a loan.
type loaned struct {
	server
	Addresses addresses `json:"addresses"`
	Launched  string    `json:"OS-SRV-USG:launched_at"`
}

func (s loaned) loanName() string { return s.tagValue(loanNameTag) }

func (s loaned) lent() providers.Lent {
	return providers.Lent{ID: s.ID, Addresses: s.Addresses.list()}
}

// stillborn is 1 for a server that cannot hold anybody's data.
func (s loaned) stillborn() int {
	if s.TaskState == "deleting" || s.Status == "ERROR" && s.Launched == "" {
		return 1
	}
	return 0
}

// loaned lists the loans with a tag or, given none, all of them.
func (c *Connection) loaned(ctx context.Context, tag string) ([]loaned, error) {
	list, err := listServers[loaned](ctx, c, tag)
	return slices.DeleteFunc(list, func(s loaned) bool {
		return s.deleted() || s.loanName() == "" || tag != "" && !slices.Contains(s.Tags, tag)
	}), err
}

// find returns the servers of a loan, the one to keep first. With no error, none means that none is listed anywhere.
func (l *Lender) find(ctx context.Context, name string) (*Connection, []loaned, error) {
	c, err := l.p.Connection(ctx)
	if err != nil {
		return nil, nil, err
	}
	if name == "" {
		return nil, nil, misconfigured("a loan needs a name")
	}
	found, err := c.loaned(ctx, tag(loanNameTag, name))
	found = slices.DeleteFunc(found, func(s loaned) bool {
		return !slices.Contains(s.Tags, LoanTag(l.p.owner.Installation)) && !slices.Contains(s.Tags, StandingTag(l.p.owner.Installation))
	})
	if err == nil && len(found) == 0 {
		err = c.checkCells(ctx)
	}
	slices.SortFunc(found, func(a, b loaned) int {
		return cmp.Or(a.stillborn()-b.stillborn(), a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
	return c, slices.CompactFunc(found, func(a, b loaned) bool { return a.ID == b.ID }), err
}

// sweep deletes the twins that a repeated create made. A server with the same tags that was made
// much later is somebody's copy, and is left alone.
func (l *Lender) sweep(ctx context.Context, c *Connection, found []loaned) {
	const twinsWithin = 5 * time.Minute
	l.doubt(found[0].loanName(), time.Time{})
	for _, twin := range found[1:] {
		if twin.Created.Sub(found[0].Created).Abs() < twinsWithin {
			_ = c.askDelete(ctx, twin.server) // the next step tries again
		}
	}
}

// Loans implements providers.Lender.
func (l *Lender) Loans(ctx context.Context) ([]string, error) {
	c, err := l.p.Connection(ctx)
	if err != nil {
		return nil, err
	}
	holdings, err := c.loanHoldings(ctx, LoanTag(l.p.owner.Installation))
	if len(holdings) == 0 {
		return nil, err
	}
	return holdings[0].Names, nil
}

// LoanHoldings is like Holdings, for loans that are not standing. Its owners have no pool.
func (c *Connection) LoanHoldings(ctx context.Context) ([]Holding, error) {
	return c.loanHoldings(ctx, "")
}

func (c *Connection) loanHoldings(ctx context.Context, tag string) ([]Holding, error) {
	found, err := c.loaned(ctx, tag)
	if err == nil {
		err = c.checkCells(ctx)
	}
	if err != nil {
		return nil, err
	}
	names := map[Owner][]string{}
	for _, s := range found {
		if owner := (Owner{Installation: s.tagValue(loanTag)}); owner.Installation != "" && s.tagValue(standingTag) == "" {
			names[owner] = append(names[owner], s.loanName())
		}
	}
	return holdingsOf(names), nil
}
