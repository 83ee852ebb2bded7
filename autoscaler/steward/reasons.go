package steward

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
)

// A Refusal says why there is no room, and what would make some.
type Refusal struct {
	Reason string
	// Earliest is the first deadline, or start, that a lease could be given. It is +Inf if there is none.
	Earliest float64
}

func (r *Refusal) Error() string { return r.Reason }

// mostNamed keeps a reason to one line.
const mostNamed = 6

func (s *Steward) explain(placements []placement) Decision {
	var hosts, recycled []string
	var overbooked *placement
	unneeded, ousted := 0, 0
	for i, p := range placements {
		if hosts = append(hosts, p.host); p.verdict.Outcome == overbook.Overbooked {
			overbooked = &placements[i]
		}
		for _, key := range p.victims {
			if s.guests.get(key) != nil {
				unneeded++
			} else if p.worst >= patient {
				ousted++
			}
		}
	}
	slices.Sort(hosts)
	where := "on " + series(slices.Compact(hosts))
	if where == "on " {
		where = "in the project's quota"
	}
	if unneeded > 0 { // they go unnamed, since they may be anybody's
		recycled = append(recycled, english.Plural(unneeded, "idle VM", ""))
	}
	if ousted > 0 {
		recycled = append(recycled, english.Plural(ousted, "worker VM", ""))
	}
	switch {
	case len(recycled) > 0:
		return Decision{Recycling, fmt.Sprintf("no host had room, so it takes that of %s %s", series(recycled), where)}
	case overbooked != nil:
		return Decision{Overbooked, overbooked.verdict.Reason()}
	default:
		return Decision{Free, "there was free room " + where}
	}
}

// shortage says why none of the rungs that seat a need at once has worked.
func (s *Steward) shortage(n *need) string {
	h := s.hallFor(n)
	var largest, roomiest jobs.Resources
	for _, host := range s.estate.hosts {
		room, _ := s.guard.Room(s.now, host.Name, h.leavers(host.Name, n.mayOust)...)
		if largest = most(largest, host.Physical); room.CPUs > roomiest.CPUs || room.Covers(roomiest) {
			roomiest = room
		}
	}
	what := amount(n.size)
	if n.nodes > 1 {
		what = fmt.Sprintf("%d nodes of %s", n.nodes, what)
	}
	switch left := h.quota(n.project); {
	case !largest.Covers(n.size):
		return fmt.Sprintf("no host is large enough for %s: choose a flavor within %s", amount(n.size), amount(largest))
	case !n.within(left):
		return fmt.Sprintf("the project's quota has no room for %s: raise it, or delete a VM%s", what, s.keptDisks(n.project))
	case n.project == s.estate.project && !n.booked && (!n.within(s.unpromisedQuota(n.start, n.until)) || h.drawsOnSpare(n) && !n.within(h.spare)):
		return fmt.Sprintf("the project's quota for %s is promised to leases, wakeups or jobs with deadlines: raise it%s", what, s.keptDisks(n.project))
	case !roomiest.Covers(n.size):
		return fmt.Sprintf("no host has room for %s, and recycling every idle VM would leave at most %s on one: stop or unpin a VM, or choose a smaller flavor", amount(n.size), amount(roomiest))
	case n.nodes > 1:
		return fmt.Sprintf("the hosts have no room for %s, even by recycling, beside what is promised to others", what)
	default:
		return fmt.Sprintf("the room for %s is promised to leases, wakeups or jobs with deadlines", what)
	}
}

// keptDisks is the advice for a project whose quota is partly held by VMs that nobody sees.
func (s *Steward) keptDisks(project string) string {
	for l, n := range s.nodes() {
		if project == s.estate.project && l.over() && l.Market == nil && n.Goal == Kept {
			return ", or free the disks of ended leases with `spillway lease release " + l.ID + " --delete-disks`"
		}
	}
	return ""
}

// leavers lists a host's occupants that are going anyway, and those of some classes.
func (h *hall) leavers(host string, goes func(class) bool) []string {
	gone := slices.Clone(h.bays[host].gone)
	for _, c := range h.bays[host].queue {
		if goes(h.classes[c.ID]) {
			gone = append(gone, c.ID)
		}
	}
	return gone
}

func series(names []string) string {
	if len(names) > mostNamed {
		names = append(names[:mostNamed-1:mostNamed-1], fmt.Sprintf("%d more", len(names)-mostNamed+1))
	}
	return english.WordSeries(names, "and")
}

func amount(size jobs.Resources) string {
	return english.Plural(int(max(size.CPUs, 0)), "core", "") + " and " + humanize.IBytes(uint64(max(size.Memory, 0)))
}

// date is in UTC, since those who read it may be anywhere, and is rounded up so that it can be taken as advice.
func date(at float64) string { return time.Unix(int64(math.Ceil(at)), 0).UTC().Format(time.RFC3339) }
