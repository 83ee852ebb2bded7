package openstack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
)

// Stop implements providers.Provider. It returns when Nova has deleted the server, and with it
// the port and boot volume that Nova made.
func (p *Provider) Stop(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	p.doubtIfStrange(name)
	c, found, err := p.settle(ctx, name)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return c.checkCells(ctx)
	}
	for _, s := range found {
		if err := poll(ctx, func() (bool, error) { return p.pressDelete(ctx, c, s.ID) }); err != nil {
			return err
		}
	}
	return nil
}

// pressDelete takes one step toward a server's end. It asks again if an earlier delete has failed.
// Nothing else deletes a worker, and this does so only on the word of the server's own record.
func (p *Provider) pressDelete(ctx context.Context, c *Connection, id string) (gone bool, err error) {
	s, err := c.get(ctx, id)
	switch {
	case err != nil:
		return false, err
	case s.Status == "DELETED" || !s.has(p.owner.tags()):
	case s.Status == "SOFT_DELETED":
		// It is off, but keeps its place on the host. Where this is forbidden the cloud does it in time.
		_ = servers.ForceDelete(ctx, c.Compute, id)
	default:
		return false, c.askDelete(ctx, s)
	}
	p.forget(id)
	return true, nil
}

func (c *Connection) askDelete(ctx context.Context, s server) error {
	if s.Locked {
		return s.lockedError()
	}
	if s.TaskState == "deleting" || s.TaskState == "soft-deleting" {
		return nil
	}
	if err := servers.Delete(ctx, c.Compute, s.ID).Err; !notFound(err) {
		return explain("deleting the server "+cmp.Or(s.name(), s.ID), err)
	}
	return nil
}

// lockedError is ours to give, since Nova would not stop an admin.
func (s server) lockedError() error {
	return fmt.Errorf("someone has locked the server; unlock it with: openstack server unlock %s", s.ID)
}
