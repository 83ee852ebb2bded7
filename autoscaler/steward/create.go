package steward

import (
	"errors"
	"fmt"

	"github.com/spillway/spillway/providers"
)

func (s *Steward) create(r Create) (id string, err error) {
	for _, g := range s.guests.all() {
		if g.Order != nil {
			if repeat, err := r.repeats(g.Order.Origin); repeat {
				return g.ID, err
			}
		}
	}
	id = fmt.Sprintf("guest-%d", s.serial+1)
	g := s.guests.put(id, &guest{Phase: starting, Order: &r, Pinned: r.Pinned, Guest: providers.Guest{
		ID: id, Name: r.Name, Project: s.estate.project, Flavor: r.Flavor, Size: r.Size, State: providers.Changing, Since: s.now, InScope: true,
	}})
	if err := s.seatNewcomer(g); err != nil {
		s.guests.remove(id)
		return "", err
	}
	s.serial++
	return id, nil
}

func (s *Steward) seatNewcomer(g *guest) error {
	n := s.needOf(g)
	r := s.climb(n)
	if r.Rung == Refused {
		return &Refusal{r.Reason, never}
	}
	g.Decision = r.Decision
	s.seat(n, r, "a new VM", []string{g.ID}, func(_ int, host string) {
		g.Host, g.Launched, s.unsaved = host, true, true
		s.emit(s.tendGuest(g))
	})
	return nil
}

// tendGuest boots a new VM, or removes what a failed boot has left of it.
func (s *Steward) tendGuest(g *guest) Tend {
	goal := Running
	if g.Phase == stillborn {
		goal = Gone
	}
	return Tend{s.settings.Pool, providers.Loan{
		Name: g.ID, Title: g.Name, Flavor: g.Flavor, Image: g.Order.Image, Key: g.Order.Machine.Key, Host: hostToAsk(g.Host, g.Size), Standing: true,
	}, goal}
}

func (s *Steward) guestTended(g *guest, e Tended) {
	switch {
	case g.Phase == stillborn && e.Goal == Gone:
		g.Launched, s.unsaved = false, true
	case g.Phase != starting || e.Goal != Running:
	case e.Err != nil:
		if errors.Is(e.Err, providers.ErrNoCapacity) {
			s.shun(g.Host, g.Size)
		}
		s.miscarry(g, e.Err)
	default:
		g.Phase, g.State, g.Since, g.Settled, s.unsaved = awake, providers.Active, s.now, s.now, true
		g.Server, g.Addresses = e.Lent.ID, e.Lent.Addresses
	}
}

func (s *Steward) miscarry(g *guest, err error) {
	g.Phase, g.State, g.Trouble, g.Settled, s.unsaved = stillborn, providers.Broken, err.Error(), s.now, true
	if s.tell(Warning, g, "could not be created: "+g.Trouble); g.Launched {
		s.emit(s.tendGuest(g))
	}
}
