package recycle

import (
	"slices"

	"github.com/spillway/spillway/providers"
)

type snapshot struct{}

func (snapshot) first() Step { return Locking }

func (t *turn) lock() error {
	return t.whenIdle(func(s Server) error {
		switch {
		case s.State != providers.Stopped:
			return unexpected(s)
		case s.Lock == Us:
			return t.to(Snapshotting)
		default:
			return t.ask(Lock)
		}
	})
}

// still fails unless the server is stopped and, on its way to sleep, still under our lock.
func (t *turn) still(s Server) error {
	switch {
	case s.State != providers.Stopped:
		return unexpected(s)
	case s.Lock != Us && t.Goal != ToPrepare:
		return changed("has been unlocked, and is left stopped")
	default:
		return nil
	}
}

// copies returns the server's stamp and images. It must follow the look that found the server
// stopped: a start between the two then shows in the stamp.
func (t *turn) copies() (stamp string, images []Image, err error) {
	if images, err = t.cloud.Images(t.ctx, t.VM); err != nil {
		return "", nil, err
	}
	stamp, err = t.cloud.Stamp(t.ctx, t.VM)
	return stamp, images, err
}

// snapshot ends with exactly one image, which is up to date.
func (t *turn) snapshot() error {
	return t.whenIdle(func(s Server) error {
		if err := t.still(s); err != nil {
			return err
		}
		stamp, images, err := t.copies()
		if err != nil {
			return err
		}
		fresh := slices.IndexFunc(images, func(i Image) bool { return i.Active && i.Stamp == stamp })
		for i, image := range images {
			if i != fresh {
				return t.discard(image)
			}
		}
		if fresh < 0 {
			return t.once("snapshot", func() error { return t.cloud.Snapshot(t.ctx, t.VM, stamp) })
		}
		if t.Image = images[fresh].ID; t.Goal == ToPrepare {
			return t.to(Prepared)
		}
		return t.to(Sealing)
	})
}

// discard takes one step toward an image's removal.
func (t *turn) discard(i Image) error {
	if i.Config != nil {
		return t.cloud.Seal(t.ctx, i.ID, nil)
	}
	return t.cloud.DeleteImage(t.ctx, i.ID)
}

// freshImage returns the passage's image, if that has all that is on the server's disk.
func (t *turn) freshImage() (Image, error) {
	stamp, images, err := t.copies()
	image, found := t.own(images)
	switch {
	case err != nil:
		return image, err
	case !found || !image.Active:
		return image, failed("the snapshot %s is no longer there", t.Image)
	case image.Stamp != stamp:
		return image, changed("has been used since its snapshot")
	default:
		return image, nil
	}
}

func (t *turn) own(images []Image) (Image, bool) {
	return first(images, func(i Image) bool { return i.ID == t.Image })
}

func first[T any](items []T, is func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return items[i], true
	}
	return item, false
}

// whenCopied goes on only if the server can go without loss.
func (t *turn) whenCopied(s Server, then func(Image) error) error {
	if err := t.still(s); err != nil {
		return err
	}
	image, err := t.freshImage()
	if err != nil {
		return err
	}
	return then(image)
}

func (t *turn) watchPrepared() error {
	err := t.whenIdle(func(s Server) error { return t.whenCopied(s, func(Image) error { return nil }) })
	if t.Waiting = false; final(err) != nil {
		t.Was = ""
		return t.to(Clearing)
	}
	return err
}

func (t *turn) seal() error {
	return t.whenIdle(func(s Server) error {
		return t.whenCopied(s, func(image Image) error {
			if image.Config != nil {
				t.Config = image.Config
				return t.to(Releasing)
			}
			config, err := t.cloud.Describe(t.ctx, t.VM)
			if err != nil {
				return err
			}
			config.Was = t.Was
			return t.once("save", func() error { return t.cloud.Seal(t.ctx, image.ID, &config) })
		})
	})
}

// release takes the ports from the server, since the cloud deletes with it those that it made.
func (t *turn) release() error {
	return t.whenIdle(func(s Server) error {
		if err := t.still(s); err != nil {
			return err
		}
		if moved, err := t.movePort(t.Config, t.VM, ""); moved || err != nil {
			return err
		}
		return t.to(Deleting)
	})
}

// movePort reassigns the first of the ports that belong to one server, or to none.
func (t *turn) movePort(c *Config, from, to string) (moved bool, err error) {
	for _, port := range c.Ports {
		plug, err := t.cloud.Plug(t.ctx, port)
		if err != nil {
			return false, err
		}
		if plug.Port != "" && plug.Server == from {
			return true, t.cloud.AssignPort(t.ctx, plug.Port, to)
		}
	}
	return false, nil
}

func (t *turn) delete() error {
	press := func(image Image) error {
		if image.Config == nil {
			return failed("the snapshot %s has lost its configuration", t.Image)
		}
		t.Waiting, t.Asked = t.Asked, true // a delete can fail halfway, and is then repeated
		return t.cloud.Do(t.ctx, t.VM, Delete)
	}
	s, err := t.cloud.Server(t.ctx, t.VM)
	switch {
	case err != nil:
		return err
	case s.Gone && !s.Binned:
		return t.to(Asleep)
	case !s.Busy && s.Lock != Others && (s.Binned || s.State == providers.Broken):
		image, err := t.freshImage()
		if err != nil {
			return err
		}
		return press(image)
	case s.Busy:
		return t.wait()
	default:
		return t.ifIdle(s, func(s Server) error { return t.whenCopied(s, press) })
	}
}
