package plan

import (
	"iter"
	"math"
	"slices"

	"github.com/spillway/spillway/jobs"
)

// A Floor is the room that a private cloud has for worker VMs, host by host, once leases and
// wakeups have theirs. A policy carves berths out of it.
type Floor struct {
	Pool  int
	Hosts []Bay
	// Quota is how much more the project may start, and ReserveQuota what the reserve adds to that.
	Quota, ReserveQuota Allowance
	// Recycling is how long it takes to win room by recycling.
	Recycling float64
	// Shape changes whenever the room does by a whole VM, whatever the workers hold of it.
	Shape uint64
}

// Shift moves f to a clock that is ahead by some seconds, on which the time is now.
func (f *Floor) Shift(by, now float64) {
	for _, bay := range f.Hosts {
		for i := range bay.Room {
			bay.Room[i].From += by
		}
		bay.Room[0].From = min(bay.Room[0].From, now)
	}
}

// Outsizes reports whether a VM is too large for every host, even an empty one.
func (f *Floor) Outsizes(size jobs.Resources) bool {
	size.GPUs = 0
	return len(f.Hosts) > 0 && !slices.ContainsFunc(f.Hosts, func(b Bay) bool { return b.Physical.Covers(size) })
}

// A Bay is one host's part of a Floor.
type Bay struct {
	Host     string
	Physical jobs.Resources
	// Room is what is free, can be overbooked safely, or is held by VMs that nobody is using.
	Room Timeline
	// AtOnce is how much can be had without recycling anything.
	AtOnce jobs.Resources
	// Reserve is the further room that shutting down idle VMs would win. Work that can wait leaves it alone.
	Reserve jobs.Resources
}

// An Allowance is an amount of a project's quota.
type Allowance struct {
	jobs.Resources
	Servers int32
}

// ForOne is the quota that a VM of some size takes.
func ForOne(size jobs.Resources) Allowance { return Allowance{size, 1} }

// Covers reports whether a is enough for need. No quota counts GPUs.
func (a Allowance) Covers(need Allowance) bool {
	return a.CPUs >= need.CPUs && a.Memory >= need.Memory && a.Servers >= need.Servers
}

// Plus returns the sum of a and o.
func (a Allowance) Plus(o Allowance) Allowance {
	return Allowance{a.Resources.Plus(o.Resources), a.Servers + o.Servers}
}

// Minus returns what is left of a without o.
func (a Allowance) Minus(o Allowance) Allowance {
	return Allowance{a.Resources.Minus(o.Resources), a.Servers - o.Servers}
}

// A Berth is a place for one worker VM.
type Berth struct {
	Host string
	// Closed are the times, in order, in which the VM must not exist. The last may have no end.
	Closed []Span
	// Reserve is set if idle VMs may be shut down for it.
	Reserve bool
}

// A Span is a stretch of time.
type Span struct{ From, To float64 }

// Shifted returns b, which may be nil, on a clock that is ahead by some seconds.
func (b *Berth) Shifted(by float64) *Berth {
	if b == nil {
		return nil
	}
	shifted := &Berth{Host: b.Host, Reserve: b.Reserve}
	for _, closed := range b.Closed {
		shifted.Closed = append(shifted.Closed, Span{closed.From + by, closed.To + by})
	}
	return shifted
}

// Open lists the parts of a span in which the berth is open.
func (b *Berth) Open(within Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, closed := range b.Closed {
			if to := min(closed.From, within.To); to > within.From && !yield(Span{within.From, to}) {
				return
			}
			within.From = max(within.From, closed.To)
		}
		if within.To > within.From {
			yield(within)
		}
	}
}

// Closes is when a VM that exists at a time must be gone, which may be then or never.
func (b *Berth) Closes(at float64) float64 {
	for _, closed := range b.Closed {
		if closed.To > at {
			return max(at, closed.From)
		}
	}
	return math.Inf(1)
}

// Clone returns a copy that can be carved without changing f.
func (f *Floor) Clone() *Floor {
	c := *f
	c.Hosts = slices.Clone(f.Hosts)
	for i := range c.Hosts {
		c.Hosts[i].Room = slices.Clone(c.Hosts[i].Room)
	}
	return &c
}

// Carve takes berths of one size for as long as the caller wants more: first those that are open
// now, then those that open later. With reserve, it takes those that need the reserve as well.
func (f *Floor) Carve(now float64, size jobs.Resources, reserve bool) iter.Seq[*Berth] {
	size.GPUs = 0 // only the cloud knows where those are
	return func(yield func(*Berth) bool) {
		for _, by := range []float64{now, math.Inf(1)} {
			for i := range f.Hosts {
				for bay := &f.Hosts[i]; f.hasQuota(size, reserve) && bay.opens(size, reserve, by); {
					if !yield(f.take(now, bay, size, reserve)) {
						return
					}
				}
			}
		}
	}
}

func (f *Floor) hasQuota(size jobs.Resources, reserve bool) bool {
	return f.Quota.Covers(ForOne(size)) || reserve && f.Quota.Plus(f.ReserveQuota).Covers(ForOne(size))
}

func (b *Bay) extra(reserve bool) jobs.Resources {
	if reserve {
		return b.Reserve
	}
	return jobs.Resources{}
}

func (b *Bay) opens(size jobs.Resources, reserve bool, by float64) bool {
	return slices.ContainsFunc(b.Room, func(l Level) bool { return l.From <= by && l.Free.Plus(b.extra(reserve)).Covers(size) })
}

func (f *Floor) take(now float64, bay *Bay, size jobs.Resources, reserve bool) *Berth {
	berth := &Berth{Host: bay.Host, Reserve: reserve}
	if reserve || !bay.AtOnce.Covers(size) {
		berth.Closed = []Span{{now, now + f.Recycling}}
	}
	berth.Closed = bay.Room.Take(size, bay.extra(reserve), berth.Closed)
	bay.AtOnce, f.Quota = bay.AtOnce.Minus(size), f.Quota.Minus(ForOne(size))
	return berth
}
