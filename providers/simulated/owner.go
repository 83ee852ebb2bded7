package simulated

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A Tenant is a VM that a scenario adds. Its Guest needs a Size, and gets an ID and an address. An
// empty Host is the cloud's choice, and an empty State is Active.
type Tenant struct {
	providers.Guest
	// Load is what it asks for at a time, if it is running. With none, its usage is unknown.
	// It must not call the cloud.
	Load func(t float64) Load
	// Volumes makes it unfit for the snapshot method.
	Volumes bool
}

// A VM is an owner's handle on a tenant or a loan. It follows the VM from one server to the next.
// Its calls meet no mishaps.
type VM struct {
	cloud   *Private
	machine *machine
}

// Add puts a tenant on a host at once, or fails with providers.ErrNoCapacity or ErrQuota.
func (c *Private) Add(t Tenant) (VM, error) {
	defer c.enter().Unlock()
	m := &machine{Tenant: t}
	s, err := c.launch(m, t.Host)
	if err != nil {
		return VM{}, err
	}
	c.plugIn(s)
	s.due, s.ran = c.now(), true
	if s.become(cmp.Or(t.State, providers.Active)); s.State == providers.Shelved {
		s.vacate()
	}
	if t.Locked {
		s.lock = recycle.Others
	}
	return VM{c, m}, nil
}

// VM finds a tenant or a loan by the id of its present server, or of its first.
func (c *Private) VM(id string) (VM, bool) {
	defer c.enter().Unlock()
	if s := c.byID[id]; s != nil {
		return VM{c, s.machine}, true
	}
	for _, m := range c.machines {
		if m.ID == id {
			return VM{c, m}, true
		}
	}
	return VM{}, false
}

// Guest is the truth about the VM's server, if it has one.
func (v VM) Guest() (providers.Guest, bool) {
	defer v.cloud.enter().Unlock()
	if v.machine.server == nil {
		return providers.Guest{}, false
	}
	return v.machine.server.guest(v.cloud.site.Method), true
}

// SetLoad changes what the VM asks for, from the last time that it was measured.
func (v VM) SetLoad(load func(t float64) Load) {
	defer v.cloud.enter().Unlock()
	v.machine.Load = load
}

// Do is the owner's call. A lock stops it, though the owner may unlock the server first.
func (v VM) Do(a recycle.Action) error {
	return v.use(a == recycle.Unlock, func(s *server) error {
		v.machine.deleted = v.machine.deleted || a == recycle.Delete
		return v.cloud.act(s, a, recycle.Others)
	})
}

// GiveUp says that the owner has asked somebody else to delete the VM, whose loss then is none.
func (v VM) GiveUp() {
	defer v.cloud.enter().Unlock()
	v.machine.deleted = true
}

// Unshelve is the owner's call.
func (v VM) Unshelve() error {
	return v.use(false, func(s *server) error { return v.cloud.unshelve(s, "") })
}

// Write makes a new version of a running VM's disk. It is lost unless the guest is shut down cleanly.
func (v VM) Write() error {
	return v.use(true, func(s *server) error {
		if s.State != providers.Active || s.finish != nil {
			return fmt.Errorf("%s is not running", s.Name)
		}
		s.disk, s.cached = s.disk+1, true
		v.machine.written++
		return nil
	})
}

func (v VM) use(ifLocked bool, effect func(*server) error) error {
	defer v.cloud.enter().Unlock()
	switch s := v.machine.server; {
	case s == nil:
		return fmt.Errorf("%s has no server", v.machine.Name)
	case s.lock != recycle.Nobody && !ifLocked:
		return fmt.Errorf("%w: %s is locked", errConflict, s.Name)
	default:
		return effect(s)
	}
}

// Disk returns the version of the VM's disk on its server or else its sealed image, or -1 if there
// is neither, and the version that was last written.
func (v VM) Disk() (kept, written int) {
	defer v.cloud.enter().Unlock()
	return v.cloud.disk(v.machine), v.machine.written
}

func (c *Private) disk(m *machine) int {
	if m.server != nil {
		return m.server.disk
	}
	if at := slices.IndexFunc(c.images, func(i *image) bool { return i.machine == m && i.Active && i.Config != nil }); at >= 0 {
		return c.images[at].disk
	}
	return -1
}

// Losses describes each VM that its owner has not deleted, and that lacks a write or its port.
// There should be none at any moment.
func (c *Private) Losses() (losses []string) {
	defer c.enter().Unlock()
	for _, m := range c.machines {
		switch kept := c.disk(m); {
		case m.deleted:
		case kept != m.written:
			losses = append(losses, fmt.Sprintf("%s (%s) has version %d of its disk, and %d was written", m.Name, m.ID, kept, m.written))
		case c.ports[m.mac()] == nil:
			losses = append(losses, fmt.Sprintf("%s (%s) has lost its port", m.Name, m.ID))
		}
	}
	return losses
}

// Strays describes what should not be left once every passage is done: any image but the sealed one
// of a sleeping VM and the fresh one of a stopped VM, any further server, our locks and marks, and
// ports that are not where they belong. The port of a VM that its owner has deleted is the owner's.
func (c *Private) Strays() (strays []string) {
	defer c.enter().Unlock()
	kept := map[*machine]bool{}
	for _, i := range c.images {
		s := i.machine.server
		asleep := s == nil && i.Config != nil
		ahead := s != nil && i.Config == nil && s.ID == i.Server && s.State == providers.Stopped && s.disk == i.disk
		if !i.Active || !asleep && !ahead || kept[i.machine] {
			strays = append(strays, fmt.Sprintf("image %s of %s", i.ID, i.Server))
		}
		kept[i.machine] = true
	}
	for _, s := range c.servers {
		switch p := c.ports[s.machine.mac()]; {
		case s.machine.server != s:
			strays = append(strays, "server "+s.ID)
		case s.lock == recycle.Us || s.succeeds != "":
			strays = append(strays, "the lock or mark on "+s.ID)
		case p != nil && p.server != s.ID:
			strays = append(strays, "the unplugged port of "+s.ID)
		}
	}
	return strays
}
