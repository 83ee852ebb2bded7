package simulated

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A Site describes a private cloud.
type Site struct {
	// Hosts need a Name and a Physical size. A Ceiling that is left out is the same.
	Hosts []providers.Host
	// Project is Spillway's own, and that of guests that name none.
	Project string
	// Quotas say in Left and Servers what a project may have in all. Other projects have no limit.
	// As in Nova, shelved servers and those in error count.
	Quotas []providers.Quota
	// Flavors are what can be lent.
	Flavors []providers.Type
	// Method decides which reason a survey gives as a guest's Unfit.
	Method recycle.Method
	// Parks is set if shelved servers stay on their hosts until they are offloaded.
	Parks   bool
	Times   Times
	Mishaps Mishaps
}

// Times are the seconds that a private cloud takes. To shelve is to snapshot and delete, and to
// unshelve is to boot.
type Times struct{ Stop, Start, Snapshot, Delete, Boot float64 }

// PaperTimes are from table II of the CloudGC paper, where a boot is 6 s to create the server and 9 s
// to deploy its system. The paper shuts nothing down.
var PaperTimes = Times{Snapshot: 215, Delete: 3, Boot: 15, Start: 9}

// Mishaps are the chances that a private cloud lets its users down. The zero Mishaps has none.
type Mishaps struct {
	// A call fails and has no effect, or has its effect and then fails.
	FailedCall, LostReply float64
	// A survey repeats the one before it, under that one's time.
	StaleSurvey float64
	// The cloud agrees to unshelve, snapshot or boot, and it comes to nothing.
	FailedUnshelve, FailedSnapshot, FailedBoot float64
}

// ErrMishap is the error of a failed call or a lost reply.
var ErrMishap = errors.New("the simulated cloud did not answer")

// A Private is a cloud of hosts and everybody's VMs. It is a providers.Estate, Meter and Lender,
// and a recycle.Cloud, for one installation. It is safe for concurrent use.
type Private struct {
	now func() float64

	mu       sync.Mutex
	site     Site
	rng      *rand.Rand
	hosts    []*host
	used     map[string]providers.Quota // by project
	servers  []*server                  // oldest first
	byID     map[string]*server
	busy     []*server // soonest done first
	images   []*image
	ports    map[string]*port // by MAC address, which is also its id
	loans    map[string]*machine
	machines []*machine
	serial   int
	surveyed *providers.Survey
}

var (
	_ providers.Estate = (*Private)(nil)
	_ providers.Meter  = (*Private)(nil)
	_ providers.Lender = (*Private)(nil)
	_ recycle.Cloud    = (*Private)(nil)
)

type host = providers.Host

// NewPrivate returns a cloud with no guests that reads the time, in seconds, from now.
func NewPrivate(site Site, rng *rand.Rand, now func() float64) *Private {
	c := &Private{
		site: site, rng: rng, now: now,
		used: map[string]providers.Quota{}, byID: map[string]*server{}, ports: map[string]*port{}, loans: map[string]*machine{},
	}
	for _, h := range site.Hosts {
		h.Ceiling = cmp.Or(h.Ceiling, h.Physical)
		c.hosts = append(c.hosts, &h)
	}
	slices.SortFunc(c.hosts, func(a, b *host) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

// enter takes the lock and catches up with the clock. Its result releases the lock.
func (c *Private) enter() *sync.Mutex {
	c.mu.Lock()
	for now := c.now(); len(c.busy) > 0 && c.busy[0].due <= now; {
		s := c.busy[0]
		finish := s.finish
		c.busy, s.finish = c.busy[1:], nil
		finish()
	}
	return &c.mu
}

// after keeps a server busy for some seconds, in place of whatever it was doing.
func (c *Private) after(s *server, seconds float64, finish func()) {
	if s.finish != nil {
		c.busy = slices.DeleteFunc(c.busy, func(b *server) bool { return b == s })
	}
	s.due, s.finish = c.now()+seconds, finish
	at := len(c.busy)
	for at > 0 && c.busy[at-1].due > s.due {
		at--
	}
	c.busy = slices.Insert(c.busy, at, s)
}

// Next is when the cloud next finishes something, or +Inf.
func (c *Private) Next() float64 {
	defer c.enter().Unlock()
	if len(c.busy) == 0 {
		return math.Inf(1)
	}
	return c.busy[0].due
}

// SetMishaps changes the chances from now on.
func (c *Private) SetMishaps(m Mishaps) {
	defer c.enter().Unlock()
	c.site.Mishaps = m
}

// SetClosed closes a host to new guests, or opens it.
func (c *Private) SetClosed(name string, closed bool) {
	defer c.enter().Unlock()
	for _, h := range c.hosts {
		if h.Name == name {
			h.Closed = closed
		}
	}
}

func (c *Private) happens(chance float64) bool { return chance > 0 && c.rng.Float64() < chance }

// call is an API call, which may meet a mishap.
func call[T any](c *Private, effect func() (T, error)) (none T, err error) {
	defer c.enter().Unlock()
	if c.happens(c.site.Mishaps.FailedCall) {
		return none, ErrMishap
	}
	result, err := effect()
	if c.happens(c.site.Mishaps.LostReply) {
		return none, ErrMishap
	}
	return result, err
}

func (c *Private) change(effect func() error) error {
	_, err := call(c, func() (struct{}, error) { return struct{}{}, effect() })
	return err
}

func (c *Private) newID(kind string) string {
	c.serial++
	return fmt.Sprintf("%s-%06d", kind, c.serial)
}

// place books the named host or, like Nova, the one with the most free memory.
func (c *Private) place(s *server, name string) error {
	var best *host
	for _, h := range c.hosts {
		free := h.Ceiling.Minus(h.Booked)
		if (name == "" || name == h.Name) && !h.Closed && free.Covers(s.Size) && h.Physical.Covers(s.Size) &&
			(best == nil || roomier(free, best.Ceiling.Minus(best.Booked))) {
			best = h
		}
	}
	if best == nil {
		return fmt.Errorf("%w: no valid host was found for %s", providers.ErrNoCapacity, s.Name)
	}
	s.host, s.Host, best.Booked = best, best.Name, best.Booked.Plus(s.Size)
	return nil
}

func roomier(a, b jobs.Resources) bool {
	return cmp.Or(cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.CPUs, b.CPUs)) > 0
}

func (s *server) vacate() {
	if s.host != nil {
		s.host.Booked = s.host.Booked.Minus(s.Size)
		s.host, s.Host = nil, ""
	}
}

func (c *Private) quota(project string) providers.Quota {
	for _, q := range c.site.Quotas {
		if used := c.used[project]; q.Project == project {
			return providers.Quota{Project: project, Left: q.Left.Minus(used.Left), Servers: q.Servers - used.Servers}
		}
	}
	return providers.Quota{Project: project, Servers: math.MaxInt32, Left: jobs.Resources{CPUs: math.MaxInt32, GPUs: math.MaxInt32, Memory: math.MaxInt64}}
}
