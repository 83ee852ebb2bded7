package simulated

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

type image struct {
	recycle.Image
	machine *machine
	disk    int
}

func (s *server) view() recycle.Server {
	return recycle.Server{
		ID: s.ID, State: s.State, Busy: s.finish != nil, Parked: s.State == providers.Shelved && s.host != nil,
		Ran: s.ran, Lock: s.lock, Unfit: s.unfit(), Fault: s.fault,
	}
}

func (s *server) unfit() recycle.Unfit {
	unfit := recycle.Unfit{Shelving: s.Unfit, Snapshot: s.Unfit}
	if s.machine.Volumes && s.Unfit == "" {
		unfit.Snapshot = "it has volumes"
	}
	return unfit
}

// on is a call about a server that must exist.
func on[T any](c *Private, id string, effect func(*server) (T, error)) (T, error) {
	return call(c, func() (none T, err error) {
		s, err := c.find(id)
		if err != nil {
			return none, err
		}
		return effect(s)
	})
}

func (c *Private) changeServer(id string, effect func(*server) error) error {
	_, err := on(c, id, func(s *server) (struct{}, error) { return struct{}{}, effect(s) })
	return err
}

// Server implements recycle.Cloud.
func (c *Private) Server(_ context.Context, id string) (recycle.Server, error) {
	return call(c, func() (recycle.Server, error) {
		if s := c.byID[id]; s != nil {
			return s.view(), nil
		}
		return recycle.Server{ID: id, Gone: true}, nil
	})
}

// Do implements recycle.Cloud.
func (c *Private) Do(_ context.Context, id string, a recycle.Action) error {
	return c.change(func() error {
		s, err := c.find(id)
		switch {
		case err == nil:
			return c.act(s, a, recycle.Us)
		case a == recycle.Delete || a == recycle.Destroy || a == recycle.Unmark || a == recycle.Entrust:
			return nil
		default:
			return err
		}
	})
}

// Unshelve implements recycle.Cloud.
func (c *Private) Unshelve(_ context.Context, id, host string) error {
	return c.changeServer(id, func(s *server) error { return c.unshelve(s, host) })
}

// Locked implements recycle.Cloud.
func (c *Private) Locked(context.Context) ([]string, error) {
	return call(c, func() (ids []string, _ error) {
		for _, s := range c.servers {
			if s.lock == recycle.Us {
				ids = append(ids, s.ID)
			}
		}
		return ids, nil
	})
}

// Stamp implements recycle.Cloud.
func (c *Private) Stamp(_ context.Context, id string) (string, error) {
	return on(c, id, func(s *server) (string, error) { return strconv.Itoa(s.stamp), nil })
}

// Snapshot implements recycle.Cloud. If the server is deleted meanwhile, the image never becomes active.
func (c *Private) Snapshot(_ context.Context, id, stamp string) error {
	return c.changeServer(id, func(s *server) error {
		if s.finish != nil || s.host == nil {
			return fmt.Errorf("%w: cannot snapshot %s, which is busy or %s", errConflict, id, s.State)
		}
		made := &image{recycle.Image{ID: c.newID("image"), Server: id, Stamp: stamp}, s.machine, s.disk}
		if s.cached {
			made.disk--
		}
		c.images = append(c.images, made)
		works := !c.happens(c.site.Mishaps.FailedSnapshot)
		c.after(s, c.site.Times.Snapshot, func() { made.Active = works })
		return nil
	})
}

// Images implements recycle.Cloud.
func (c *Private) Images(_ context.Context, id string) ([]recycle.Image, error) {
	return call(c, func() (found []recycle.Image, _ error) {
		for _, i := range c.images {
			if id == "" || i.Server == id {
				found = append(found, i.Image)
			}
		}
		return found, nil
	})
}

func (c *Private) image(id string) (int, error) {
	if at := slices.IndexFunc(c.images, func(i *image) bool { return i.ID == id }); at >= 0 {
		return at, nil
	}
	return 0, fmt.Errorf("there is no image %s", id)
}

// Seal implements recycle.Cloud.
func (c *Private) Seal(_ context.Context, id string, config *recycle.Config) error {
	return c.change(func() error {
		at, err := c.image(id)
		if err == nil {
			c.images[at].Config = config
		}
		return err
	})
}

// DeleteImage implements recycle.Cloud.
func (c *Private) DeleteImage(_ context.Context, id string) error {
	return c.change(func() error {
		at, err := c.image(id)
		switch {
		case err != nil:
			return err
		case c.images[at].Config != nil:
			return fmt.Errorf("the image %s is protected", id)
		}
		c.images = slices.Delete(c.images, at, at+1)
		return nil
	})
}

// Describe implements recycle.Cloud.
func (c *Private) Describe(_ context.Context, id string) (recycle.Config, error) {
	return on(c, id, func(s *server) (recycle.Config, error) {
		config := recycle.Config{
			Name: s.Name, Project: s.Project, User: s.User, Tags: s.Tags,
			Flavor: s.Flavor, FlavorName: s.Flavor, CPUs: s.Size.CPUs, Memory: s.Size.Memory,
		}
		if p := c.ports[s.machine.mac()]; p != nil && p.server == id {
			config.Ports = []recycle.Port{{ID: p.id, MAC: p.id, Addresses: []recycle.Address{{IP: p.address}}}}
		}
		return config, nil
	})
}

// Plug implements recycle.Cloud.
func (c *Private) Plug(_ context.Context, wanted recycle.Port) (recycle.Plug, error) {
	return call(c, func() (recycle.Plug, error) {
		if p := c.ports[wanted.MAC]; p != nil {
			return recycle.Plug{Port: p.id, Server: p.server}, nil
		}
		return recycle.Plug{}, nil
	})
}

// AssignPort implements recycle.Cloud.
func (c *Private) AssignPort(_ context.Context, id, server string) error {
	return c.change(func() error {
		if c.ports[id] == nil {
			return fmt.Errorf("there is no port %s", id)
		}
		c.ports[id].server = server
		return nil
	})
}

// CreatePort implements recycle.Cloud.
func (c *Private) CreatePort(_ context.Context, _ string, p recycle.Port) error {
	return c.change(func() error {
		if c.ports[p.MAC] != nil {
			return fmt.Errorf("%w: %s is in use", errConflict, p.MAC)
		}
		c.ports[p.MAC] = &port{id: p.MAC, address: p.Addresses[0].IP}
		return nil
	})
}

// LoosePorts implements recycle.Cloud. Every port here is of the cloud's making.
func (c *Private) LoosePorts(context.Context) ([]recycle.Port, error) {
	return call(c, func() (loose []recycle.Port, _ error) {
		for _, id := range slices.Sorted(maps.Keys(c.ports)) {
			if c.ports[id].server == "" {
				loose = append(loose, recycle.Port{ID: id, MAC: id})
			}
		}
		return loose, nil
	})
}

// DeleteLoosePort implements recycle.Cloud.
func (c *Private) DeleteLoosePort(_ context.Context, id string) error {
	return c.change(func() error {
		if p := c.ports[id]; p != nil && p.server == "" {
			delete(c.ports, id)
		}
		return nil
	})
}

// Boot implements recycle.Cloud. With no room it leaves a server in error.
func (c *Private) Boot(_ context.Context, from recycle.Image, host string) (string, error) {
	return call(c, func() (string, error) {
		at, err := c.image(from.ID)
		if err != nil {
			return "", err
		}
		taken := func(p recycle.Port) bool { return c.ports[p.ID] == nil || c.ports[p.ID].server != "" }
		if !c.images[at].Active || slices.ContainsFunc(from.Config.Ports, taken) {
			return "", fmt.Errorf("%w: the image or a port cannot be used", errConflict)
		}
		s, err := c.create(c.images[at].machine)
		if err != nil {
			return "", err
		}
		s.disk, s.succeeds = c.images[at].disk, from.Server
		if s.fault = c.place(s, host); s.fault == nil && c.happens(c.site.Mishaps.FailedBoot) {
			s.fault = errors.New("the server is in ERROR")
		}
		if s.fault != nil {
			c.after(s, 0, func() { s.become(providers.Broken) })
			return s.ID, nil
		}
		for _, p := range from.Config.Ports {
			c.ports[p.ID].server = s.ID
		}
		s.machine.server = s
		c.after(s, c.site.Times.Boot, func() { s.become(providers.Active) })
		return s.ID, nil
	})
}

// Successors implements recycle.Cloud.
func (c *Private) Successors(_ context.Context, id, _ string) ([]recycle.Server, error) {
	return call(c, func() (found []recycle.Server, _ error) {
		for _, s := range c.servers {
			if s.succeeds == id {
				found = append(found, s.view())
			}
		}
		return found, nil
	})
}
