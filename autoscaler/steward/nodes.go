package steward

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/providers"
)

// A Node is one of a lease's VMs.
type Node struct {
	Name string
	Host string
	// Goal is empty until the cloud has been asked for it.
	Goal    Goal
	Reached bool
	// Existed is set once its owner may have written to it.
	Existed bool
	providers.Lent
	ordered float64 // an earlier survey may show it where it was before
}

func (n *Node) holdsRoom() bool {
	return n.Goal == Running || n.Goal != "" && !n.Reached && n.Host != ""
}

// nodes yields those of every lease that may have some.
func (s *Steward) nodes() iter.Seq2[*Lease, *Node] {
	return func(yield func(*Lease, *Node) bool) {
		for _, l := range s.leases {
			for i := range l.VMs {
				if !yield(l, &l.VMs[i]) {
					return
				}
			}
		}
	}
}

func (l *Lease) all(is func(Node) bool) bool {
	return !slices.ContainsFunc(l.VMs, func(n Node) bool { return !is(n) })
}

func atRest(n Node) bool { return n.Goal == "" || n.Reached }

// seatNodes boots all of a lease's nodes, on the hosts that the calendar has for them, or none.
func (s *Steward) seatNodes(l *Lease) {
	var unseated []*Node
	var keys, hosts []string
	booked, _ := s.calendar.Get(l.ID)
	if l.Market != nil || len(booked.Spans) == 0 {
		return
	}
	all := hostsOf(booked.Spans[0])
	waits := s.awaitsClearing(all) && !s.due(booked.Spans[0].Start-s.settings.Boot)
	for i, host := range all {
		switch n := &l.VMs[i]; {
		case n.Goal == Running || s.seats[n.Name] != nil:
		case !atRest(*n):
			return
		case !waits || slices.Contains(l.Overbooks, host): // where the forecast that allows it may not last
			unseated, keys, hosts = append(unseated, n), append(keys, n.Name), append(hosts, host)
		}
	}
	if len(unseated) == 0 {
		return
	}
	s.countOccupants()
	n := s.leaseNeed(l, s.now, 0)
	n.nodes, n.hosts, n.booked, n.worst, n.hasServer = len(keys), hosts, true, pressed, unseated[0].Existed
	if s.hurried(l) {
		n.promise = fallenDue
	}
	r := s.climb(n)
	if r.Rung == Refused {
		if l.Kind == lease.BestEffort || l.Kind == lease.ByDeadline && s.inTime(l, retryAfter+s.settings.Boot) {
			l.Failures = 0 // it can still wait for room
		}
		s.setBack(l, errors.New(r.Reason))
		return
	}
	s.seat(n, r, "lease "+l.ID, keys, func(i int, host string) {
		unseated[i].Host = host
		s.tend(l, unseated[i], Running)
	})
}

// awaitsClearing reports whether a VM is being recycled on one of some hosts. A lease that has booked the
// wait for that must not take other room there meanwhile, which may be promised to another.
func (s *Steward) awaitsClearing(hosts []string) bool {
	return slices.ContainsFunc(s.guests.all(), func(g *guest) bool { return g.leaving() && slices.Contains(hosts, g.Host) })
}

func (s *Steward) tend(l *Lease, n *Node, goal Goal) {
	if n.Reached && n.Goal != Running && goal != Running {
		n.Host = "" // it has no room to give back
	}
	n.Goal, n.Reached, n.ordered, s.unsaved = goal, false, s.now, true
	s.emit(s.tendNode(l, n))
}

// TitleOf is the name by which the cloud shows one of the lease's nodes.
func (l *Lease) TitleOf(n *Node) string {
	if l.Name == "" {
		return n.Name
	}
	return l.Name + n.Name[len("lease-"+l.ID):]
}

func (s *Steward) tendNode(l *Lease, n *Node) Tend {
	loan := providers.Loan{Name: n.Name, Title: l.TitleOf(n), Flavor: l.Flavor, Image: l.Image, Key: l.Machine.Key, Host: hostToAsk(n.Host, l.Size), Resumes: n.Existed}
	if m := l.Market; m != nil {
		loan.Flavor, loan.Image, loan.Until = m.Type, l.PublicImage, m.End
		return Tend{m.Pool, loan, n.Goal}
	}
	return Tend{s.settings.Pool, loan, n.Goal}
}

func (s *Steward) tended(e Tended) {
	if g := s.guests.get(e.Name); g != nil && g.Order != nil {
		s.guestTended(g, e)
		return
	}
	for l, n := range s.nodes() {
		if n.Name == e.Name && n.Goal == e.Goal && !n.Reached {
			s.nodeTended(l, n, e)
			return
		}
	}
}

func (s *Steward) nodeTended(l *Lease, n *Node, e Tended) {
	n.Reached, s.unsaved = true, true
	switch {
	case e.Err != nil && e.Goal == Running && l.State == Starting:
		if errors.Is(e.Err, providers.ErrNoCapacity) {
			s.shun(n.Host, l.Size)
		}
		s.setBack(l, e.Err)
	case e.Err != nil:
		s.tellOf(l, Warning, fmt.Sprintf("could not have %s %s: %v", n.Name, e.Goal, e.Err))
	case e.Goal == Gone:
		n.Lent, n.Existed = providers.Lent{}, false
	case e.Goal == Running:
		if n.Lent = e.Lent; l.State == Starting && l.all(func(n Node) bool { return n.Goal == Running && n.Reached }) {
			s.begin(l)
		}
	}
}

// halt frees a lease's room. A node that its owner has never had is not worth keeping.
func (s *Steward) halt(l *Lease, keep bool) {
	if l.Warned = false; l.State == Active {
		l.Ran[len(l.Ran)-1].To = s.now
	}
	for i := range l.VMs {
		n, goal := &l.VMs[i], Gone
		if delete(s.seats, n.Name); keep && n.Existed {
			goal = Kept
		}
		if n.Goal != "" && n.Goal != goal && n.Goal != Gone {
			s.tend(l, n, goal)
		}
	}
}
