package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

// Guests lists people's VMs, and then their troubles and the wakeups that would suit them.
func Guests(guests client.Page[client.Guest]) *terminal.Page {
	p := new(terminal.Page)
	if len(guests.Items) == 0 {
		p.Line("There are no such VMs.")
	}
	guestTable(p, guests.Items)
	more(p, guests.Next)
	if slices.ContainsFunc(guests.Items, func(g client.Guest) bool { return g.Trouble != "" }) {
		p.Heading("Trouble")
	}
	for _, g := range guests.Items {
		if g.Trouble != "" {
			p.Row(g.Name, g.Trouble)
		}
	}
	if slices.ContainsFunc(guests.Items, func(g client.Guest) bool { return len(g.Suggested) > 0 }) {
		p.Heading("Suggested wakeups")
	}
	for _, g := range guests.Items {
		for _, s := range g.Suggested {
			p.Row(g.Name, fmt.Sprintf("spillway wakeup add '%s' %s --zone %s --stay %s",
				s.Cron, g.ID, s.Zone, units.FormatDuration(s.Stay)))
		}
	}
	return p
}

func guestTable(p *terminal.Page, guests []client.Guest) {
	if len(guests) > 0 {
		p.Row("name", "id", "owner", "state", "host", "size", "cores used", "queue", "why")
	}
	for _, g := range guests {
		used := "-"
		if g.Used != nil {
			used = fmt.Sprintf("%.2f", *g.Used)
		}
		p.Row(g.Name, g.ID, cmp.Or(g.Owner, "-"), string(g.State), cmp.Or(g.Host, "-"), size(g), used, queue(g), g.Why)
	}
}

func size(g client.Guest) string {
	return terminal.Count(g.CPUs, "core") + ", " + humanize.IBytes(uint64(g.Memory))
}

func queue(g client.Guest) string {
	switch {
	case g.Pinned:
		return "pinned"
	case g.Queue == "":
		return "-"
	default:
		return fmt.Sprintf("%s %d", g.Queue, g.Place)
	}
}

// Admission describes a VM that has just been given room.
func Admission(a client.Admission) *terminal.Page {
	p, g := new(terminal.Page), a.Guest
	p.Line(fmt.Sprintf("VM %s: %s", g.Name, g.State))
	p.Row("id", g.ID)
	p.Row("flavor", g.Flavor+", "+size(g))
	p.Row("rung", rung(a.Rung, a.Reason))
	if g.Pinned {
		p.Row("recycling", "never, until `spillway vm unpin`")
	} else {
		p.Row("recycling", "when it is idle and its room is needed, unless you `spillway vm pin` it")
	}
	rowIfAny(p, "host", g.Host)
	rowIfAny(p, "addresses", strings.Join(g.Addresses, ", "))
	return p
}

func rung(r client.Rung, reason string) string { return string(r) + ": " + reason }

func rowIfAny(p *terminal.Page, name, value string) {
	if value != "" {
		p.Row(name, value)
	}
}

// DryRun lists what would be recycled.
func DryRun(d client.DryRun) *terminal.Page {
	p := new(terminal.Page)
	p.Line(d.Verdict)
	guestTable(p, d.Guests)
	p.Line("This was a dry run, and changed nothing.")
	return p
}

// Wakeups lists wakeups. Each one's next time is in its own zone, as its expression is.
func Wakeups(wakeups client.Page[client.Wakeup]) *terminal.Page {
	p := new(terminal.Page)
	if len(wakeups.Items) == 0 {
		p.Line("There are no wakeups.")
		return p
	}
	p.Row("id", "owner", "when", "zone", "VMs", "ahead", "stay", "next", "room")
	for _, w := range wakeups.Items {
		room := "reserved"
		if !w.Reserved {
			room = strings.TrimSuffix("not reserved: "+w.Why, ": ")
		}
		p.Row(w.ID, w.Owner, w.Cron, w.Zone, sleepers(w), units.FormatDuration(w.Ahead), units.FormatDuration(w.Stay), momentIn(w.Next, w.Zone), room)
	}
	more(p, wakeups.Next)
	return p
}

func sleepers(w client.Wakeup) string {
	const named = 3
	if w.Tag != "" {
		return fmt.Sprintf("tag %s (%d)", w.Tag, len(w.Names))
	}
	shown := min(len(w.Names), named)
	return cmp.Or(strings.Join(w.Names[:shown], ", "), "-") + terminal.IfAny(len(w.Names)-shown, "more")
}
