package steward

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// An estate is what the last survey showed, apart from the guests.
type estate struct {
	at      float64
	began   float64 // by the clock, which is before at once that has been set back
	hosts   []*host // in order of name
	byName  map[string]*host
	project string
	// quotas are each project's whole allowance, less only what no listed guest accounts for.
	quotas map[string]plan.Allowance
}

type host struct {
	providers.Host
	// unlisted is booked by no guest that the survey lists. The two figures are not read at one
	// moment, so only what two surveys in a row agree on counts.
	unlisted, lastUnlisted jobs.Resources
	overloaded             bool
	// shunned are the sizes that the cloud has lately refused there, and until when.
	shunned map[jobs.Resources]float64
}

// unlimited stands for a quota with no limit, and leaves room for sums.
var unlimited = plan.Allowance{Resources: jobs.Resources{CPUs: 1 << 29, Memory: 1 << 60}, Servers: 1 << 29}

func (s *Steward) surveyed(e Surveyed) {
	began := e.Survey.At
	if e.Survey.At <= s.clock && s.clock < s.estate.at {
		// The clock has been set back, and the Steward waits for it. It must not be blind meanwhile.
		redated := *e.Survey
		redated.At, e.Survey = s.estate.at, &redated
	}
	if e.Survey.At < s.estate.at {
		return
	}
	known := maps.Clone(s.occupants)
	s.surveyHosts(e.Survey, s.strays(e))
	s.estate.began = began
	s.surveyQuotas(e.Survey)
	keys := s.surveyGuests(e)
	s.countOccupants()
	s.unseatBeside(known)

	var watched []providers.Guest
	for _, g := range s.guests.all() {
		if g.holdsRoom() {
			watched = append(watched, g.Guest)
		}
	}
	s.monitor.Survey(watched)
	for _, u := range e.Usage {
		if u.VM = keys[u.VM]; u.VM != "" {
			s.monitor.Observe(u)
			s.guard.Observe(u)
		}
	}
	s.guard.Review(s.now)
	s.watchLoad()
}

// strays returns the servers of this installation that are nobody's here, such as the workers that
// a restart has yet to take back. Their room counts as unlisted.
func (s *Steward) strays(e Surveyed) map[string]bool {
	nodes, strays := map[string]bool{}, map[string]bool{}
	for _, n := range s.nodes() {
		nodes[n.Name] = true
	}
	for _, g := range e.Survey.Guests {
		id, works := e.Workers[g.Ours]
		if s.avoid(g.Ours); g.Ours != "" && !g.InScope && !nodes[g.Ours] && (!works || s.workers.get(id) == nil) {
			strays[g.ID] = true
		}
	}
	return strays
}

// avoid keeps the name of a loan that exists from being given to a new one.
func (s *Steward) avoid(loan string) {
	if kind, rest, _ := strings.Cut(loan, "-"); kind == "lease" || kind == "guest" {
		number, _, _ := strings.Cut(rest, "-")
		if serial, err := strconv.ParseInt(number, 10, 32); err == nil && int(serial) > s.serial {
			s.serial, s.unsaved = int(serial), true
		}
	}
}

func (s *Steward) surveyHosts(survey *providers.Survey, strays map[string]bool) {
	listed := map[string]jobs.Resources{}
	for _, g := range survey.Guests {
		if g.State != providers.Shelved && !strays[g.ID] {
			listed[g.Host] = listed[g.Host].Plus(g.Size)
		}
	}
	before := s.estate
	s.estate = estate{at: survey.At, hosts: []*host{}, byName: map[string]*host{}, project: survey.Project}
	for _, seen := range survey.Hosts {
		unlisted, h := most(seen.Booked.Minus(listed[seen.Name]), jobs.Resources{}), before.byName[seen.Name]
		if h == nil {
			h = &host{lastUnlisted: unlisted, shunned: map[jobs.Resources]float64{}}
		}
		h.Host, h.unlisted, h.lastUnlisted = seen, least(unlisted, h.lastUnlisted), unlisted
		s.estate.hosts, s.estate.byName[h.Name] = append(s.estate.hosts, h), h
		s.guard.SetHost(s.now, overbook.Host{Name: h.Name, Physical: h.Physical, Ceiling: h.Ceiling, Unlisted: h.unlisted, Closed: h.Closed})
	}
	for _, h := range s.guard.Hosts(s.now) { // which after a restart has those that were saved
		if s.estate.byName[h.Name] == nil {
			s.guard.RemoveHost(h.Name)
		}
	}
}

func (s *Steward) surveyQuotas(survey *providers.Survey) {
	s.estate.quotas = map[string]plan.Allowance{}
	for _, q := range survey.Quotas {
		s.estate.quotas[q.Project] = plan.Allowance{Resources: least(q.Left, unlimited.Resources), Servers: min(q.Servers, unlimited.Servers)}
	}
	for _, g := range survey.Guests {
		if quota, known := s.estate.quotas[g.Project]; known {
			s.estate.quotas[g.Project] = quota.Plus(plan.ForOne(g.Size))
		}
	}
}

// surveyGuests returns, by server, the key under which its usage is kept.
func (s *Steward) surveyGuests(e Surveyed) map[string]string {
	byServer, nodes := map[string]*guest{}, map[string]*Node{}
	var reborn []*guest // may be listed as a new server, which they have yet to be told of
	for _, g := range s.guests.all() {
		if byServer[g.Server] = g; g.Phase == waking && s.settings.Snapshots {
			reborn = append(reborn, g)
		}
	}
	for _, n := range s.nodes() {
		nodes[n.Name] = n
	}
	keys := map[string]string{}
	for _, seen := range e.Survey.Guests {
		g, node := byServer[seen.ID], nodes[seen.Ours]
		if g == nil && seen.Ours != "" {
			g = s.guests.get(seen.Ours)
		}
		id, works := e.Workers[seen.Ours]
		switch w := s.workers.get(id); {
		case g != nil:
			s.see(g, seen)
			keys[seen.ID] = g.ID
		case works && w != nil:
			w.see(seen)
			keys[seen.ID] = w.key
		case node != nil:
			if keys[seen.ID] = node.Name; node.Goal == Running && seen.Host != "" && node.ordered < s.estate.began {
				node.Host = seen.Host
			}
		case seen.Ours != "" && !seen.InScope: // a worker or a loan that has just gone
		case s.guests.get(seen.ID) != nil: // the server that a VM was before its snapshot
		case slices.ContainsFunc(reborn, func(g *guest) bool { return g.Name == seen.Name && g.Project == seen.Project }):
		default:
			s.see(s.guests.put(seen.ID, &guest{Guest: seen, Server: seen.ID, Pinned: seen.Ours != ""}), seen) // if ours, its record is lost
			keys[seen.ID] = seen.ID
		}
	}
	for _, g := range s.guests.all() {
		if g.seenAt < e.Survey.At {
			s.miss(g)
		}
	}
	return keys
}

// byItsOwner is why a VM wakes that was given no room, since it had taken some.
const byItsOwner = "its owner started it"

// current reports whether the last survey began after g's last passage ended.
func (s *Steward) current(g *guest) bool { return g.Settled < s.estate.began }

// redateChanges follows a clock that is behind, or no survey would count until that had caught up.
func (s *Steward) redateChanges() {
	for _, g := range s.guests.all() {
		g.Settled = min(g.Settled, s.clock)
	}
	for _, n := range s.nodes() {
		n.ordered = min(n.ordered, s.clock)
	}
}

func (s *Steward) see(g *guest, seen providers.Guest) {
	if g.seenAt, g.missedAt = s.estate.at, 0; !s.current(g) || g.Deleted && seen.ID == g.Server {
		return
	}
	switch g.Phase {
	case awake, checking:
		g.Server, seen.ID, seen.Ours = seen.ID, g.ID, ""
		g.Guest = seen
	case asleep:
		if seen.State != providers.Shelved {
			g.Host = seen.Host
		}
		g.returning = seen.State != providers.Shelved && seen.State != providers.Active
		if seen.State == providers.Active { // its owner has brought it back, and the ghost must let go
			s.launchWake(g, byItsOwner)
		}
	case buried: // it is back from the cloud's recycle bin
		g.Phase, g.Deleted, s.unsaved = awake, false, true
	case recycling: // the word that it is shelved may come after its owner has brought it back
		g.moved = g.moved || seen.Host != "" && seen.Host != g.Host
		back := g.moved || seen.State == providers.Active && seen.Since > g.Began
		if g.returning = back && !s.settings.Snapshots && seen.Host != "" && seen.State != providers.Shelved; g.returning {
			g.Host = seen.Host
		}
	case waking: // the cloud or its owner may have chosen another host
		if seen.State != providers.Shelved {
			g.Host = cmp.Or(seen.Host, g.Host)
		} else if !g.Launched { // it was only halted, and has no room to go back to if this fails
			g.State = seen.State
		}
	case starting, deleting, stillborn:
	}
}

func (s *Steward) miss(g *guest) {
	switch {
	case !s.current(g):
	case g.Phase == awake || g.Phase == checking:
		// A listing can leave out a server that exists, and a pin or a name must not be lost to that.
		if g.missedAt = cmp.Or(g.missedAt, s.estate.at); g.missedAt < s.estate.at || !g.worthSaving() {
			s.forget(g)
		}
	case g.Phase == asleep && !g.Deleted:
		s.emit(Forget{g.ID, g.server()})
	case g.Phase == buried, g.Phase == stillborn && s.now > g.Settled+day:
		s.forget(g)
	}
}

func (s *Steward) watchLoad() {
	workers := map[string][]*worker{}
	for _, w := range s.workers.all() {
		if w.placed {
			workers[w.host] = append(workers[w.host], w)
		}
	}
	for _, h := range s.estate.hosts {
		slowdown, overloaded := s.guard.Overloaded(s.now, h.Name)
		if overloaded && !h.overloaded {
			text := h.Name + " is overloaded: it takes no more VMs, and Spillway's own leave first"
			if slowdown >= 1.01 {
				text += fmt.Sprintf("; work there takes %.2f times as long", slowdown)
			}
			s.emit(Notice{Kind: HostOverloaded, Host: h.Name, Text: text})
		}
		h.overloaded = overloaded
		h.drain(workers[h.Name], slowdown)
	}
}

func least(a, b jobs.Resources) jobs.Resources {
	return jobs.Resources{CPUs: min(a.CPUs, b.CPUs), Memory: min(a.Memory, b.Memory)}
}

func most(a, b jobs.Resources) jobs.Resources {
	return jobs.Resources{CPUs: max(a.CPUs, b.CPUs), Memory: max(a.Memory, b.Memory)}
}

// footprint leaves GPUs to the cloud, since a survey does not show them.
func footprint(size jobs.Resources) jobs.Resources {
	return jobs.Resources{CPUs: size.CPUs, Memory: size.Memory}
}

func negative(size jobs.Resources) jobs.Resources { return jobs.Resources{}.Minus(size) }
