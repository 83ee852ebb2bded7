package recycle

import (
	"cmp"
	"errors"

	"github.com/spillway/spillway/providers"
)

func sealed(i Image) bool { return i.Config != nil }

// whenSettled goes on once the server has no action under way, which may be one of ours.
func (t *turn) whenSettled(then func(Server) error) error {
	s, err := t.cloud.Server(t.ctx, t.VM)
	switch {
	case err != nil:
		return err
	case s.Busy:
		return t.wait()
	default:
		return then(s)
	}
}

// undo gives the server its ports back, and unlocks it.
func (t *turn) undo() error {
	return t.whenSettled(func(s Server) error {
		if s.Gone {
			return t.to(Clearing)
		}
		if s.State == providers.Shelved && !s.Parked && t.Method == ByShelving && t.Was != "" {
			return t.to(Entrusting)
		}
		images, err := t.cloud.Images(t.ctx, t.VM)
		if err != nil {
			return err
		}
		image, _ := first(images, sealed)
		if config := cmp.Or(image.Config, t.Config); config != nil {
			if moved, err := t.movePort(config, "", t.VM); moved || err != nil {
				return err
			}
		}
		if s.Lock == Us {
			return t.cloud.Do(t.ctx, t.VM, Unlock)
		}
		return t.to(Restarting)
	})
}

func (t *turn) restart() error {
	return t.whenSettled(func(s Server) error {
		switch {
		case s.Gone, t.Was == "", s.State == t.Was:
			return t.to(Clearing)
		case s.Lock == Others:
			return changed("is locked")
		case s.Parked:
			return t.unshelve("")
		case s.State == providers.Stopped:
			return t.ask(Start)
		case thaw[s.State] != "" && t.Goal == ToWake:
			return t.ask(thaw[s.State])
		case s.State != providers.Active, t.Was == providers.Stopped && !t.Asked: // it was not we who started it
			return unexpected(s)
		default:
			return t.to(Repausing)
		}
	})
}

func (t *turn) repause() error {
	return t.whenSettled(func(s Server) error {
		switch {
		case s.Gone || s.State != providers.Active || t.Was == providers.Active:
			return t.to(Clearing)
		case t.Was == providers.Stopped: // it was unshelved
			return t.ask(Stop)
		default:
			return t.ask(freeze[t.Was])
		}
	})
}

// clear removes the snapshots that are of no use. A sealed one may be all that is left of the VM.
func (t *turn) clear() error {
	return t.whenSettled(func(s Server) error {
		images, err := t.cloud.Images(t.ctx, t.VM)
		image, isSealed := first(images, sealed)
		switch {
		case err != nil:
			return err
		case isSealed && s.Gone:
			t.Method, t.Image, t.Config = BySnapshot, image.ID, image.Config
			return t.to(Asleep)
		case isSealed && s.State == providers.Broken:
			return t.to(Awake)
		case isSealed && t.now < t.Since+deleteGrace:
			return t.wait()
		case len(images) > 0:
			if err := t.discard(images[0]); !errors.Is(err, ErrInUse) {
				return err
			}
		}
		if t.Image, t.Config = "", nil; s.Gone {
			return t.to(Gone)
		}
		return t.to(Awake)
	})
}
