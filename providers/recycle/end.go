package recycle

import (
	"errors"

	"github.com/spillway/spillway/providers"
)

// End returns the passage that deletes a server and its snapshots, at its owner's word.
func End(id string) Passage {
	return Passage{VM: id, Server: id, Method: ByShelving, Goal: ToEnd, Step: Asleep}
}

// End turns a passage that is Asleep toward the VM's deletion, provided that it still sleeps.
func (p Passage) End() Passage {
	p.Goal, p.Was, p.Failure = ToEnd, providers.Shelved, nil
	return p
}

// end leaves to Sweep the ports, and an image that cannot be deleted yet.
func (t *turn) end() error {
	return t.whenSettled(func(s Server) error {
		switch {
		case s.Gone:
		case s.Lock == Others:
			return changed("is locked")
		case t.Was != "" && s.State != t.Was && s.State != providers.Broken:
			return unexpected(s)
		default:
			return t.ask(Destroy)
		}
		images, err := t.cloud.Images(t.ctx, t.VM)
		if err != nil {
			return err
		}
		if len(images) > 0 {
			if err := t.discard(images[0]); !errors.Is(err, ErrInUse) {
				return err
			}
		}
		return t.to(Gone)
	})
}
