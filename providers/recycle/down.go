package recycle

import (
	"fmt"

	"github.com/spillway/spillway/providers"
)

// whenIdle looks at the server, and goes on only if it exists, is fit, bears nobody else's lock
// and has no action under way.
func (t *turn) whenIdle(then func(Server) error) error {
	s, err := t.cloud.Server(t.ctx, t.VM)
	if err != nil {
		return err
	}
	return t.ifIdle(s, then)
}

func (t *turn) ifIdle(s Server, then func(Server) error) error {
	switch {
	case s.Gone:
		return changed("has been deleted")
	case s.Busy && t.Step == Checking:
		return changed("is busy with another action")
	case s.Busy:
		return t.wait()
	case s.Lock == Others:
		return changed("is locked")
	case s.State == providers.Broken:
		return failed("%w", s.Fault)
	case s.Unfit.For(t.Method) != "":
		return fmt.Errorf("%w: %s", ErrUnfit, s.Unfit.For(t.Method))
	default:
		return then(s)
	}
}

func unexpected(s Server) error { return changed("is " + string(s.State)) }

// check finds every reason to refuse that can be found before the guest is disturbed.
func (t *turn) check() error {
	return t.whenIdle(func(s Server) error {
		if s.State != t.Was || s.State == providers.Shelved || s.State == providers.Changing {
			return unexpected(s)
		}
		if t.Method == BySnapshot {
			if _, err := t.cloud.Describe(t.ctx, t.VM); err != nil {
				return err
			}
		}
		switch {
		case t.Goal == ToPrepare:
			return t.to(Snapshotting)
		case s.State == providers.Stopped:
			return t.to(t.method().first())
		case s.State == providers.Active:
			return t.to(Stopping)
		default:
			return t.to(Rousing)
		}
	})
}

// thaw and freeze have the actions that end and begin each state in which a guest is frozen.
var (
	thaw   = map[providers.GuestState]Action{providers.Paused: Unpause, providers.Suspended: Resume}
	freeze = map[providers.GuestState]Action{providers.Paused: Pause, providers.Suspended: Suspend}
)

// rouse lets a frozen guest run, since only then can it flush its caches and shut down.
func (t *turn) rouse() error {
	return t.whenIdle(func(s Server) error {
		switch s.State {
		case providers.Active:
			return t.to(Stopping)
		case t.Was:
			return t.ask(thaw[s.State])
		default:
			return unexpected(s)
		}
	})
}

func (t *turn) stop() error {
	return t.whenIdle(func(s Server) error {
		switch {
		case s.State == providers.Stopped:
			return t.to(t.method().first())
		case s.State == providers.Active && !t.Asked:
			return t.ask(Stop)
		default:
			return unexpected(s)
		}
	})
}
