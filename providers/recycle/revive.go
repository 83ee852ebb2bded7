package recycle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/providers"
)

// successors includes the server that was just booted, which a listing can miss for an instant.
func (t *turn) successors() ([]Server, error) {
	found, err := t.cloud.Successors(t.ctx, t.VM, t.Image)
	if err != nil || t.Booted == "" || slices.ContainsFunc(found, func(s Server) bool { return s.ID == t.Booted }) {
		return found, err
	}
	s, err := t.cloud.Server(t.ctx, t.Booted)
	if err != nil || s.Gone {
		return found, err
	}
	return append(found, s), nil
}

func works(s Server) bool    { return s.Ran && s.State != providers.Broken }
func neverRan(s Server) bool { return !s.Ran }

func (t *turn) arrive(s Server) error {
	t.Server, t.Booted, t.Goal, t.Failure = s.ID, "", ToWake, nil
	return t.to(Tidying)
}

// watch also picks up a wake of which the record knows nothing.
func (snapshot) watch(t *turn) error {
	found, err := t.successors()
	if err != nil {
		return err
	}
	if s, ok := first(found, works); ok {
		return t.arrive(s)
	}
	if slices.ContainsFunc(found, neverRan) {
		t.Goal, t.Failure = ToWake, nil
		return t.to(Waking)
	}
	images, err := t.cloud.Images(t.ctx, t.VM)
	if _, kept := t.own(images); err != nil || kept {
		return err
	}
	t.Failure = final(changed("has lost its snapshot, " + t.Image))
	return t.to(Gone)
}

func (snapshot) wake(t *turn) error {
	found, err := t.successors()
	if err != nil {
		return err
	}
	if s, ok := first(found, works); ok {
		return t.arrive(s)
	}
	switch {
	case slices.ContainsFunc(found, func(s Server) bool { return s.State != providers.Broken }):
		return t.wait()
	case len(found) > 0 && final(found[0].Fault) != nil:
		return found[0].Fault
	case len(found) > 0:
		return failed("%w", found[0].Fault)
	case t.Asked:
		return changed("was deleted as it booted")
	case t.now < t.NotBefore:
		return t.wait()
	default:
		return t.boot()
	}
}

func (t *turn) boot() error {
	images, err := t.cloud.Images(t.ctx, t.VM)
	if err != nil {
		return err
	}
	image, _ := t.own(images)
	if !image.Active || image.Config == nil {
		return failed("the snapshot %s cannot be booted", t.Image)
	}
	config := *image.Config
	config.Ports = slices.Clone(config.Ports)
	for i, port := range config.Ports {
		plug, err := t.cloud.Plug(t.ctx, port)
		switch {
		case err != nil:
			return err
		case plug.Port == "":
			return t.cloud.CreatePort(t.ctx, config.Project, port)
		case plug.Server == t.VM:
			return t.cloud.AssignPort(t.ctx, plug.Port, "")
		case plug.Server != "":
			return fmt.Errorf("%w: the server's port %s is in use by %s", ErrChanged, plug.Port, plug.Server)
		}
		config.Ports[i].ID = plug.Port
	}
	image.Config, t.Config = &config, &config
	if t.Booted, err = t.cloud.Boot(t.ctx, image, t.Host); err != nil && final(err) == nil {
		t.NotBefore = t.now + bootGrace
	}
	t.Asked = err == nil
	return err
}

// scrapOne takes a step toward the end of the successors that never ran, and so hold no data.
func (t *turn) scrapOne() (more bool, err error) {
	found, err := t.successors()
	s, more := first(found, neverRan)
	if err != nil || !more {
		return false, err
	}
	if s.State != providers.Broken { // it may be about to run
		return true, t.wait()
	}
	// The cloud forgets that a port was not of its own making if a boot fails at the wrong moment.
	if moved, err := t.movePort(t.Config, s.ID, ""); moved || err != nil {
		return true, err
	}
	if t.Waiting = true; s.Busy {
		return true, nil
	}
	return true, t.cloud.Do(t.ctx, s.ID, Delete)
}

// scrap ends a wake that has failed. A server in error would count against its owner's quota.
func (t *turn) scrap() error {
	if t.Method == BySnapshot {
		if more, err := t.scrapOne(); more || err != nil {
			return err
		}
		found, err := t.successors()
		if err != nil {
			return err
		}
		if s, ok := first(found, works); ok && t.Goal == ToWake { // it came up while the cloud did not answer
			return t.arrive(s)
		}
	}
	t.Step, t.Since, t.Goal, t.Booted, t.Asked = Asleep, t.now, ToSleep, "", false
	return nil
}

// tidy takes the mark off last: while the image is sealed, nothing else shows that the VM is awake.
func (t *turn) tidy() error {
	if more, err := t.scrapOne(); more || err != nil {
		return err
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
	if t.Asked {
		t.Image = ""
		return t.to(Awake)
	}
	return t.once("unmark", func() error { return t.cloud.Do(t.ctx, t.Server, Unmark) })
}
