package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

// Leases lists leases. The times of those that have not run are as planned.
func Leases(leases client.Page[client.Lease]) *terminal.Page {
	p := new(terminal.Page)
	if len(leases.Items) == 0 {
		p.Line("There are no such leases.")
		return p
	}
	p.Row("id", "name", "owner", "state", "nodes", "for", "start", "end", "deadline", "rung", "spent")
	for _, l := range leases.Items {
		var whole client.Span
		if n := len(l.Spans); n > 0 {
			whole = client.Span{Start: l.Spans[0].Start, End: l.Spans[n-1].End}
		}
		p.Row(l.ID, cmp.Or(l.Name, "-"), l.Owner, leaseState(l), nodes(l), units.FormatDuration(l.Duration),
			moment(whole.Start), moment(whole.End), moment(l.Deadline), string(l.Rung), units.FormatMoney(l.Spent))
	}
	more(p, leases.Next)
	return p
}

// Lease describes a lease as it stands.
func Lease(l client.Lease) *terminal.Page {
	p := new(terminal.Page)
	p.Line(strings.TrimSpace("lease "+l.ID+" "+l.Name) + ": " + leaseState(l))
	rowIfAny(p, "why", l.Why)
	p.Row("owner", l.Owner)
	p.Row("nodes", nodes(l)+", from "+l.Image+", in pool "+l.Pool)
	p.Row("terms", leaseTerms(l))
	p.Row("rung", rung(l.Rung, l.Reason))
	for _, s := range l.Spans {
		p.Row("span", moment(s.Start)+" to "+moment(s.End))
	}
	for _, node := range l.Machines {
		p.Row("node", node.Name+"  "+strings.Join(node.Addresses, ", "))
	}
	if l.State == client.LeaseEnded && !l.KeptUntil.IsZero() {
		p.Row("disks", "kept until "+moment(l.KeptUntil)+"; `spillway lease extend "+l.ID+" 1h` boots them again")
	}
	p.Row("cost", bill(l.Spent, l.Expected, l.State.Over())+withBudget(l.Budget))
	return p
}

func leaseState(l client.Lease) string {
	if l.AtRisk && !l.State.Over() {
		return string(l.State) + ", at risk"
	}
	return string(l.State)
}

func nodes(l client.Lease) string { return fmt.Sprintf("%d × %s", l.Nodes, l.Flavor) }

func leaseTerms(l client.Lease) string {
	terms := units.FormatDuration(l.Duration)
	switch l.Kind {
	case client.LeaseByDeadline:
		terms += " by " + moment(l.Deadline)
	case client.LeaseAt:
		terms += " from a set time"
	case client.LeaseNow:
		terms += " at once"
	default:
		terms += " when there is room"
	}
	if l.Preemptible {
		terms += ", preemptible"
	}
	return terms
}
