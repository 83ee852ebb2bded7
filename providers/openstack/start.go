package openstack

import (
	"context"
	"errors"
	"time"

	"github.com/spillway/spillway/providers"
)

// MaxUserData is the most bytes of user-data that Nova takes: 65,535 in base64.
const MaxUserData = 65535 / 4 * 3

// Start implements providers.Provider. A full cloud accepts a server and fails it moments later,
// so Start waits briefly for it to be given a host. List reports failures that come after that.
func (p *Provider) Start(ctx context.Context, r providers.Request) error {
	switch {
	case r.Name == "" || !fitsTag(nameTag, r.Name):
		return misconfigured("the VM name %q does not fit in a tag", r.Name)
	case len(r.UserData) > MaxUserData:
		return misconfigured("the user-data has %d bytes and OpenStack takes %d: shorten the pool's setup", len(r.UserData), MaxUserData)
	}
	p.mu.Lock()
	p.meet(r.Name)
	p.mu.Unlock()
	// Nova has no idempotency key, so only a look can tell whether this request is a repeat.
	c, found, err := p.settle(ctx, r.Name)
	if err != nil {
		return err
	}
	if len(found) > 0 {
		return p.awaitHost(ctx, c, found[0].ID)
	}
	id, err := p.create(ctx, c, r)
	if err != nil {
		return err
	}
	p.remember(id, r.Name)
	return p.awaitHost(ctx, c, id)
}

// create tries a second time if the first shows that the recipe may be out of date, as it is when
// an image has been replaced by another of the same name.
func (p *Provider) create(ctx context.Context, c *Connection, r providers.Request) (id string, err error) {
	var used *recipe
	for range 2 {
		if used, err = p.recipe.replace(used, func() (*recipe, error) { return c.resolve(ctx, p.settings) }); err != nil {
			return "", err
		}
		if id, err = p.createFrom(ctx, c, used, r); !errors.Is(err, providers.ErrConfig) {
			break
		}
	}
	return id, err
}

func (p *Provider) createFrom(ctx context.Context, c *Connection, from *recipe, r providers.Request) (string, error) {
	flavor, err := from.flavor(r.Type.Name)
	if err != nil {
		return "", err
	}
	request := creation{from.boot(flavor, r.UserData), from.KeyName}
	request.Name, request.Tags = r.Name, append(p.owner.tags(), nameTag+r.Name)
	id, err := c.create(ctx, request, r.Host)
	if err != nil && !refused(err) {
		p.mu.Lock()
		p.unsettled[r.Name] = time.Now().Add(p.settleTime)
		p.mu.Unlock()
		if _, found, _ := p.settle(ctx, r.Name); len(found) > 0 { // if this fails too, the first error says more
			return found[0].ID, nil
		}
	}
	return id, explain("creating the server "+r.Name, err)
}

// settle is like find, but after a create of unknown outcome it waits for the server to turn up.
func (p *Provider) settle(ctx context.Context, name string) (c *Connection, found []server, err error) {
	err = poll(ctx, func() (bool, error) {
		settled := p.settled(name)
		c, found, err = p.find(ctx, name)
		return settled || len(found) > 0, err
	})
	return c, found, err
}

// meet is called with the lock held.
func (p *Provider) meet(name string) {
	if time.Since(p.born) < p.settleTime {
		p.met[name] = true
	}
}

// doubtIfStrange allows for a create that an earlier process died in, which Nova may still be at.
func (p *Provider) doubtIfStrange(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.met[name] && time.Since(p.born) < p.settleTime {
		p.unsettled[name] = p.born.Add(p.settleTime)
	}
}

func (p *Provider) settled(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.unsettled[name]) {
		return false
	}
	delete(p.unsettled, name)
	return true
}

// awaitHost returns the server's failure, if that comes soon. The server exists, so trouble in
// looking at it is no reason to give it up.
func (p *Provider) awaitHost(ctx context.Context, c *Connection, id string) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, p.schedulingTime)
	defer cancel()
	_ = poll(ctx, func() (bool, error) {
		s, err := c.get(ctx, id)
		if err == nil {
			s, err = c.withFault(ctx, s, time.Now())
		}
		if err == nil {
			failure = s.failure()
		}
		return s.Status != "BUILD" || s.TaskState != "scheduling", err
	})
	return failure
}
