package recycle

import (
	"fmt"

	"github.com/spillway/spillway/providers"
)

// shelving needs no lock: should the owner start the server at the last moment, the cloud shuts it
// down again before it copies the disk.
type shelving struct{}

func (shelving) first() Step { return Shelving }

func (t *turn) shelve() error {
	return t.whenIdle(func(s Server) error {
		switch s.State {
		case providers.Shelved:
			return t.to(Offloading)
		case providers.Stopped:
			return t.ask(Shelve)
		default:
			return unexpected(s)
		}
	})
}

// offload is for clouds that keep shelved servers on their hosts.
func (t *turn) offload() error {
	return t.whenIdle(func(s Server) error {
		switch {
		case s.Parked:
			return t.ask(Offload)
		case s.State == providers.Shelved:
			return t.to(Entrusting)
		default:
			return unexpected(s)
		}
	})
}

func (t *turn) entrust() error {
	if t.Asked {
		return t.to(Asleep)
	}
	return t.ask(Entrust)
}

func (shelving) watch(t *turn) error {
	s, err := t.cloud.Server(t.ctx, t.VM)
	switch {
	case err != nil:
		return err
	case s.Gone:
		return t.to(Clearing)
	case s.State != providers.Shelved && s.State != providers.Broken:
		t.Failure = nil
		return t.to(Awake)
	default:
		return nil
	}
}

func (shelving) wake(t *turn) error {
	s, err := t.cloud.Server(t.ctx, t.VM)
	switch {
	case err != nil:
		return err
	case s.Gone:
		return t.to(Clearing)
	case s.Busy:
		return t.wait()
	case s.State == providers.Broken:
		return failed("%w", s.Fault)
	case s.State != providers.Shelved:
		return t.to(Awake)
	case s.Lock == Others:
		return changed("is locked")
	case t.Asked: // the cloud has no other way of saying so
		return fmt.Errorf("%w: no host took the server, which is still shelved", providers.ErrNoCapacity)
	case s.Parked:
		return t.unshelve("")
	default:
		return t.unshelve(t.Host)
	}
}

func (t *turn) unshelve(host string) error {
	return t.once("unshelve", func() error { return t.cloud.Unshelve(t.ctx, t.VM, host) })
}
