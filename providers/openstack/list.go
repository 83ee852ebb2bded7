package openstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spillway/spillway/providers"
)

// List implements providers.Provider. Should one name have several servers, it keeps the oldest
// that works and deletes the rest.
func (p *Provider) List(ctx context.Context) ([]providers.Instance, error) {
	c, found, err := p.find(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := c.checkCells(ctx); err != nil {
		return nil, err
	}
	listed := time.Now()
	var instances []providers.Instance
	for i, s := range found {
		if i > 0 && s.name() == found[i-1].name() {
			_, _ = p.pressDelete(ctx, c, s.ID) // the next listing tries again, and so does Stop
			continue
		}
		if s, err = c.withFault(ctx, s, listed); err != nil {
			return nil, err
		}
		if !s.deleted() {
			instances = append(instances, providers.Instance{Name: s.name(), Type: s.Flavor.Name, Err: s.failure()})
		}
	}
	return instances, nil
}

// find returns the pool's servers with this name or, given none, all of them. Within a name the
// one to keep comes first. A server that has been seen counts until a direct look shows it gone.
func (p *Provider) find(ctx context.Context, name string) (*Connection, []server, error) {
	c, err := p.Connection(ctx)
	if err != nil {
		return nil, nil, err
	}
	tags := p.owner.tags()
	if name != "" {
		tags = append(tags, tag(nameTag, name))
	}
	listed, err := c.tagged(ctx, tags)
	if err != nil {
		return nil, nil, err
	}
	found, missing := p.compare(listed, name)
	for _, id := range missing {
		s, err := c.get(ctx, id)
		switch {
		case err != nil:
			return nil, nil, err
		case s.deleted() || !s.has(tags):
			p.forget(id)
		default:
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b server) int {
		return cmp.Or(cmp.Compare(a.name(), b.name()), cmp.Compare(a.rank(), b.rank()), a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
	return c, found, nil
}

// rank puts servers that work before those that do not, or soon will not.
func (s server) rank() int {
	if s.failure() != nil || s.TaskState == "deleting" {
		return 1
	}
	return 0
}

// compare remembers the listed servers. It returns each of them once, since pages may overlap,
// and the ids of those seen earlier that should have been among them.
func (p *Provider) compare(listed []server, name string) (found []server, missing []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	present := make(map[string]bool, len(listed))
	for _, s := range listed {
		if !present[s.ID] {
			found = append(found, s)
		}
		present[s.ID], p.seen[s.ID] = true, s.name()
		delete(p.unsettled, s.name())
		p.meet(s.name())
	}
	for id, its := range p.seen {
		if !present[id] && (name == "" || name == its) {
			missing = append(missing, id)
		}
	}
	return found, missing
}

func (p *Provider) remember(id, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen[id] = name
}

func (p *Provider) forget(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.seen, id)
}
