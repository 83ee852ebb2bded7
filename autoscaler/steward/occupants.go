package steward

import (
	"iter"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
)

// An occupant is anything that has room on a host, or has been given it and is about to boot.
type occupant struct {
	key, host   string
	size        jobs.Resources
	application string
	// A leaving occupant's room may be given to another, which then waits until it has gone.
	leaving bool
	slow    bool // it takes minutes to leave, since its disk is put away first
}

func (s *Steward) allOccupants() iter.Seq[occupant] {
	return func(yield func(occupant) bool) {
		offer := func(o occupant, present bool) bool {
			if seat := s.seats[o.key]; seat != nil {
				o.host, present = seat.host, true
			}
			o.size = footprint(o.size)
			return !present || s.estate.byName[o.host] == nil || yield(o)
		}
		for _, g := range s.guests.all() {
			if !offer(occupant{g.ID, g.Host, g.Size, g.Application, g.leaving() || g.Phase == deleting, true}, g.holdsRoom()) {
				return
			}
		}
		for _, w := range s.workers.all() {
			// Workers share no profile: how idle one was says nothing of the next one's tasks.
			if !offer(occupant{w.key, w.host, w.Size, "", w.leaving(), false}, w.placed) {
				return
			}
		}
		for l, n := range s.nodes() {
			if !offer(occupant{n.Name, n.Host, l.Size, l.Image, n.Goal != Running && s.seats[n.Name] == nil, n.Goal == Kept}, l.Market == nil && n.holdsRoom()) {
				return
			}
		}
	}
}

// countOccupants tells the guard who has come and gone.
func (s *Steward) countOccupants() {
	count := 0
	for o := range s.allOccupants() {
		s.note(o)
		count++
	}
	if count == len(s.occupants) && s.guard.Count() == count {
		return // nobody has gone
	}
	s.occupants = make(map[string]occupant, count)
	for o := range s.allOccupants() {
		s.occupants[o.key] = o
	}
	for _, h := range s.estate.hosts {
		for _, key := range s.guard.VMs(h.Name) {
			if _, stays := s.occupants[key]; !stays {
				s.guard.Leave(s.now, key)
			}
		}
	}
}

func (s *Steward) note(o occupant) {
	was, known := s.occupants[o.key]
	if was != o {
		s.occupants[o.key] = o
	}
	if !known || was.host != o.host || was.size != o.size {
		s.guard.Arrive(s.now, overbook.VM{ID: o.key, Size: o.size, Application: o.application, Busy: isWorker(o.key)}, o.host)
	}
}
