package steward

import "fmt"

// delete takes only the VMs that are Spillway's doing. Any other is its owner's to delete in the cloud.
func (s *Steward) delete(g *guest) error {
	switch {
	case g.Phase == deleting:
	case g.Phase == stillborn && !g.Launched:
		s.forget(g)
	case g.Phase != awake && g.Phase != asleep || g.returning || s.seats[g.ID] != nil:
		return conflict(fmt.Sprintf("%s is %s: try again when that is over", g.Name, s.describe(g).Status))
	case g.Phase == awake && g.Order == nil:
		return conflict(g.Name + " was neither created nor put to sleep by Spillway: delete it in the cloud itself")
	case g.Phase == awake && g.Locked:
		return conflict(g.Name + " is locked")
	default:
		g.Launched = g.Phase == asleep // to which a failure returns it
		g.Phase, g.Wish, g.Trouble = deleting, nil, ""
		s.emit(Discard{g.ID, g.server()})
	}
	return nil
}

func (s *Steward) discarded(e Discarded) {
	switch g := s.guests.get(e.VM); {
	case g == nil || g.Phase != deleting:
	case e.Err == nil:
		g.Phase, g.Prepared, g.Settled, s.unsaved = buried, 0, s.now, true
	default:
		if g.Phase, g.Trouble, g.Settled, s.unsaved = awake, e.Err.Error(), s.now, true; g.Launched {
			g.Phase = asleep
		}
		s.tell(Warning, g, "could not be deleted: "+g.Trouble)
	}
}
