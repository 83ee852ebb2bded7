package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/providers"
)

// A Lender is the providers.Lender of one installation in one project.
type Lender struct {
	p *Provider

	mu sync.Mutex
	// doubted has, for each name that Run has come to create, until when a create may yet take effect.
	doubted map[string]time.Time
	// unshelving has the ids of the servers whose unshelve has been accepted and not seen to end.
	unshelving map[string]bool
}

var _ providers.Lender = (*Lender)(nil)

// Lender returns one that shares the provider's login and settings. The pool's image is only a
// default, and its key pair is not put on people's VMs. Make one, and keep it.
func (p *Provider) Lender() *Lender {
	return &Lender{p: p, doubted: map[string]time.Time{}, unshelving: map[string]bool{}}
}

// Run implements providers.Lender. A VM that has been stopped or paused is set running again.
func (l *Lender) Run(ctx context.Context, loan providers.Loan) (providers.Lent, bool, error) {
	c, found, err := l.find(ctx, loan.Name)
	switch {
	case err != nil:
		return providers.Lent{}, false, err
	case len(found) == 0 && loan.Resumes:
		return providers.Lent{}, false, providers.ErrGone
	case len(found) == 0:
		return l.create(ctx, c, loan)
	}
	s := found[0]
	l.sweep(ctx, c, found)
	switch {
	case s.Status == "ERROR":
		return s.lent(), false, c.loanFault(ctx, s.server)
	case s.Status == "ACTIVE" && s.TaskState != "deleting" && s.TaskState != "powering-off":
		l.markUnshelving(s.ID, false)
		return s.lent(), true, nil
	case s.TaskState != "":
		return s.lent(), false, nil
	case s.Status == "SHELVED" || s.Status == "SHELVED_OFFLOADED":
		return s.lent(), false, l.unshelve(ctx, c, s.ID, loan.Host)
	case s.Status == "SHUTOFF":
		return s.lent(), false, stepOf("starting", s, servers.Start(ctx, c.Compute, s.ID).Err)
	default:
		return s.lent(), false, c.thaw(ctx, s)
	}
}

// markUnshelving returns what the mark was.
func (l *Lender) markUnshelving(id string, asked bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	was := l.unshelving[id]
	if delete(l.unshelving, id); asked {
		l.unshelving[id] = true
	}
	return was
}

// unshelve tells of a failure that Nova keeps quiet about: the server is just shelved again.
func (l *Lender) unshelve(ctx context.Context, c *Connection, id, host string) error {
	if l.markUnshelving(id, false) {
		return fmt.Errorf("%w: no host took the server, which is still shelved", providers.ErrNoCapacity)
	}
	err := c.unshelveOn(ctx, id, host)
	l.markUnshelving(id, err == nil)
	return explain("unshelving the server "+id, err)
}

// thaw lets a paused or suspended guest run, and leaves any other as it is.
func (c *Connection) thaw(ctx context.Context, s loaned) error {
	switch s.Status {
	case "PAUSED":
		return stepOf("unpausing", s, servers.Unpause(ctx, c.Compute, s.ID).Err)
	case "SUSPENDED":
		return stepOf("resuming", s, servers.Resume(ctx, c.Compute, s.ID).Err)
	default:
		return nil
	}
}

func stepOf(doing string, s loaned, err error) error {
	return explain(doing+" the server "+s.loanName(), err)
}

// loanFault is always final.
func (c *Connection) loanFault(ctx context.Context, s server) error {
	s, err := c.withFault(ctx, s, time.Now())
	if err != nil {
		return err
	}
	if err = faultOf(s.Fault); errors.Is(err, providers.ErrNoCapacity) || errors.Is(err, providers.ErrQuota) {
		return err
	}
	return fmt.Errorf("%w: %w", providers.ErrBroken, err)
}

// Keep implements providers.Lender. A VM that does not exist holds no capacity, so it counts as kept.
func (l *Lender) Keep(ctx context.Context, name string) (bool, error) {
	c, found, err := l.find(ctx, name)
	if err != nil || len(found) == 0 {
		return err == nil && l.settled(name), err
	}
	s := found[0]
	l.sweep(ctx, c, found)
	l.markUnshelving(s.ID, false)
	switch {
	case s.TaskState != "":
		return false, nil
	case s.Status == "SHELVED_OFFLOADED":
		return true, nil
	case s.Status == "ERROR":
		return false, c.loanFault(ctx, s.server)
	case s.Locked:
		return false, s.lockedError()
	case s.Status == "ACTIVE":
		return false, stepOf("stopping", s, servers.Stop(ctx, c.Compute, s.ID).Err)
	case s.Status == "RESCUE":
		return false, stepOf("ending the rescue of", s, servers.Unrescue(ctx, c.Compute, s.ID).Err)
	case s.Status == "SHUTOFF":
		return false, stepOf("shelving", s, servers.Shelve(ctx, c.Compute, s.ID).Err)
	case s.Status == "SHELVED":
		err := servers.ShelveOffload(ctx, c.Compute, s.ID).Err
		if gophercloud.ResponseCodeIs(err, http.StatusForbidden) {
			return false, errors.New("the server is shelved, but holds its host until the cloud offloads it")
		}
		return false, stepOf("offloading", s, err)
	default: // a guest must run in order to shut down cleanly
		return false, c.thaw(ctx, s)
	}
}

// Destroy implements providers.Lender.
func (l *Lender) Destroy(ctx context.Context, name string) (bool, error) {
	c, found, err := l.find(ctx, name)
	if err != nil || len(found) == 0 {
		return err == nil && l.settled(name), err
	}
	l.doubt(name, time.Time{})
	for _, s := range found {
		l.markUnshelving(s.ID, false)
		err = errors.Join(err, c.askDelete(ctx, s.server))
	}
	return false, err
}

func (l *Lender) doubt(name string, until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// After the first moments, a name that is settled needs no entry.
	if l.doubted[name] = until; until.IsZero() && time.Since(l.p.born) > l.p.settleTime {
		delete(l.doubted, name)
	}
}

// settled reports whether no create of this name can still take effect. Of a name that it has not
// met, an earlier process may have died in one.
func (l *Lender) settled(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	until, met := l.doubted[name]
	if !met {
		until = l.p.born.Add(l.p.settleTime)
	}
	return time.Now().After(until)
}
