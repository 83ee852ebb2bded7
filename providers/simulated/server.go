package simulated

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A machine is a VM as its owner thinks of it, whichever server it is at the moment.
type machine struct {
	Tenant
	server  *server // nil while it is only an image
	written int     // the version that its disk should have
	deleted bool    // by its owner
}

type server struct {
	providers.Guest
	machine *machine
	host    *host
	disk    int
	// cached is set while the last write is only in the guest's memory.
	cached    bool
	stamp     int
	lock      recycle.Holder
	ran       bool
	fault     error
	succeeds  string
	ownsPorts bool    // they are deleted with it
	measured  float64 // until when its usage has been reported

	due    float64
	finish func() // nil unless it is busy
}

type port struct{ id, address, server string }

var errConflict = errors.New("conflict")

// create makes a server that has no host yet.
func (c *Private) create(m *machine) (*server, error) {
	m.Project = cmp.Or(m.Project, c.site.Project)
	if q := c.quota(m.Project); q.Servers < 1 || q.Left.CPUs < m.Size.CPUs || q.Left.Memory < m.Size.Memory {
		return nil, fmt.Errorf("%w: project %s has no room for %s", providers.ErrQuota, m.Project, m.Name)
	}
	s := &server{Guest: m.Guest, machine: m}
	s.ID, s.Host, s.State, s.Since = c.newID("server"), "", providers.Changing, c.now()
	used := c.used[s.Project]
	c.used[s.Project] = providers.Quota{Left: used.Left.Plus(s.Size), Servers: used.Servers + 1}
	c.servers, c.byID[s.ID] = append(c.servers, s), s
	return s, nil
}

// launch makes a server on a host, or nothing.
func (c *Private) launch(m *machine, host string) (*server, error) {
	s, err := c.create(m)
	if err != nil {
		return nil, err
	}
	if err := c.place(s, host); err != nil {
		c.remove(s)
		return nil, err
	}
	m.server = s
	return s, nil
}

// plugIn gives a new machine its port.
func (c *Private) plugIn(s *server) {
	if len(s.Addresses) == 0 {
		s.Addresses = []string{fmt.Sprintf("127.%d.%d.%d", 64+c.serial>>16&63, c.serial>>8&255, c.serial&255)}
	}
	s.machine.Addresses, s.machine.ID, s.ownsPorts = s.Addresses, s.ID, true
	mac := s.machine.mac()
	c.ports[mac] = &port{id: mac, address: s.Addresses[0], server: s.ID}
	c.machines = append(c.machines, s.machine)
}

func (m *machine) mac() string { return "port-of-" + m.ID }

func (c *Private) remove(s *server) {
	s.vacate()
	used := c.used[s.Project]
	c.used[s.Project] = providers.Quota{Left: used.Left.Minus(s.Size), Servers: used.Servers - 1}
	isIt := func(o *server) bool { return o == s }
	c.servers, c.busy = slices.DeleteFunc(c.servers, isIt), slices.DeleteFunc(c.busy, isIt)
	delete(c.byID, s.ID)
	if p := c.ports[s.machine.mac()]; p != nil && p.server == s.ID {
		if p.server = ""; s.ownsPorts {
			delete(c.ports, p.id)
		}
	}
	if s.machine.server == s {
		s.machine.server = nil
	}
}

// become ends an action, at the time when that was due.
func (s *server) become(state providers.GuestState) {
	s.State, s.Since = state, s.due
	if state == providers.Active {
		s.ran, s.measured = true, s.due
	}
}

// powerOff loses what is cached, unless the guest is running and can shut down.
func (s *server) powerOff() {
	if s.cached && s.State != providers.Active {
		s.disk--
	}
	s.cached = false
}

// turns has the actions that only lead from one state to another.
var turns = map[recycle.Action]struct{ from, to providers.GuestState }{
	recycle.Stop: {providers.Active, providers.Stopped}, recycle.Start: {providers.Stopped, providers.Active},
	recycle.Pause: {providers.Active, providers.Paused}, recycle.Unpause: {providers.Paused, providers.Active},
	recycle.Suspend: {providers.Active, providers.Suspended}, recycle.Resume: {providers.Suspended, providers.Active},
}

// act is an admin's call, which no lock stops.
func (c *Private) act(s *server, a recycle.Action, by recycle.Holder) error {
	turn, isTurn := turns[a]
	switch idle := s.finish == nil; {
	case a == recycle.Lock:
		s.lock = by
	case a == recycle.Unlock:
		s.lock = recycle.Nobody
	case a == recycle.Unmark:
		s.succeeds = ""
	case a == recycle.Entrust:
	case a == recycle.Delete || a == recycle.Destroy:
		s.machine.deleted = s.machine.deleted || a == recycle.Destroy
		c.after(s, c.site.Times.Delete, func() { c.remove(s) })
	case idle && isTurn && s.State == turn.from:
		c.turn(s, a, turn.to)
	case idle && a == recycle.Shelve && s.host != nil && s.ran && s.State != providers.Shelved:
		c.shelve(s, c.site.Parks)
	case idle && a == recycle.Offload && s.State == providers.Shelved && s.host != nil:
		c.after(s, c.site.Times.Delete, s.vacate)
	default:
		return fmt.Errorf("%w: cannot %s %s, which is busy or %s", errConflict, a, s.ID, s.State)
	}
	return nil
}

func (c *Private) turn(s *server, a recycle.Action, to providers.GuestState) {
	var seconds float64
	switch a {
	case recycle.Stop:
		seconds = c.site.Times.Stop
		s.powerOff()
	case recycle.Start:
		seconds = c.site.Times.Start
	}
	s.stamp++
	c.after(s, seconds, func() { s.become(to) })
}

func (c *Private) shelve(s *server, park bool) {
	s.stamp++
	s.powerOff()
	fails := c.happens(c.site.Mishaps.FailedSnapshot)
	c.after(s, c.site.Times.Snapshot+c.site.Times.Delete, func() {
		if fails {
			s.become(providers.Stopped)
			return
		}
		if s.become(providers.Shelved); !park {
			s.vacate()
		}
	})
}

// unshelve says nothing if there is no room.
func (c *Private) unshelve(s *server, host string) error {
	if s.finish != nil || s.State != providers.Shelved {
		return fmt.Errorf("%w: cannot unshelve %s, which is busy or %s", errConflict, s.ID, s.State)
	}
	s.stamp++
	if s.host == nil && (c.happens(c.site.Mishaps.FailedUnshelve) || c.place(s, host) != nil) {
		c.after(s, 0, func() {})
	} else {
		c.after(s, c.site.Times.Boot, func() { s.become(providers.Active) })
	}
	return nil
}

func (c *Private) find(id string) (*server, error) {
	if s := c.byID[id]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("there is no server %s", id)
}
