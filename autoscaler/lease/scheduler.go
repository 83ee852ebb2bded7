// Package lease keeps the calendar of a private cloud: which leases run when and on which hosts,
// within a quota and around the holds of whatever else uses them.
//
// Leases queue by deadline and then by number of nodes (mEDF). Admission is a transaction, which
// may move or suspend accepted leases but never makes one late. The package has no clock: every
// change is told the time, in seconds, and times are kept to the microsecond.
package lease

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Backfill says when a lease may pass those ahead of it in the queue.
type Backfill int8

// The kinds of backfilling.
const (
	Aggressive   Backfill = iota // if it can start now, and neither delays the first nor makes any late
	Conservative                 // if it delays none
	NoBackfill                   // never
)

var backfillNames = []string{"aggressive", "conservative", "off"}

func (b Backfill) String() string { return backfillNames[b] }

// ParseBackfill reads the name of a kind of backfilling.
func ParseBackfill(name string) (Backfill, error) {
	if i := slices.Index(backfillNames, strings.ToLower(name)); i >= 0 {
		return Backfill(i), nil
	}
	return 0, fmt.Errorf("unknown backfilling %q: use one of %s", name, strings.Join(backfillNames, ", "))
}

// A Policy says how hard admission tries. All but the first are there to be compared with it.
type Policy int8

// The policies.
const (
	Thorough  Policy = iota // by deadline, then by least laxity and other orders, then with suspensions
	PlainEDF                // by deadline alone
	FirstCome               // in order of arrival
)

// Options tune a Scheduler. The zero value is the usual one.
type Options struct {
	Backfill Backfill
	Policy   Policy
	// Patience is for how many seconds after its first planned end a best-effort lease gives way to
	// others. The default is six hours.
	Patience float64
	// Reach is how many leases one change may move, which bounds every search.
	Reach int
}

// A Scheduler is the calendar. It is not safe for concurrent use, even by queries.
type Scheduler struct {
	options  Options
	now      tick
	hosts    []*host
	byName   map[string]*host // with those that have gone
	quota    *host            // nil if there is none
	bookings map[string]*booking
	holds    map[string]Hold
	serial   int
	work     int

	waiting    series[*booking] // by when their next stint begins
	active     series[*booking] // by when their present stint ends or is cleared away
	backlog    []*booking       // best-effort leases with no place yet, oldest first
	stranded   []*booking
	standingBy int // how many in waiting are best effort

	freed      bool // room has come free that pullForward has not seen
	outOfReach bool // the last pullForward moved leases, and left others unseen
	changed    bool // something has happened that backfill has not seen

	pending  []Step
	breaches []Breach

	trial   trial
	near    []*booking
	chances byChance
}

// New returns an empty calendar of some hosts, which it fills in their order.
func New(hosts []Host, options Options) *Scheduler {
	options.Patience = cmp.Or(options.Patience, 6*3600)
	s := &Scheduler{
		options: options, now: -forever,
		byName: map[string]*host{}, bookings: map[string]*booking{}, holds: map[string]Hold{},
	}
	s.SetReach(cmp.Or(options.Reach, DefaultReach))
	s.setHosts(hosts)
	return s
}

// DefaultReach is the usual Options.Reach.
const DefaultReach = 128

// SetReach changes Options.Reach, even to zero, with which no lease makes way for another. A
// refusal's advice holds for the same reach.
func (s *Scheduler) SetReach(reach int) { s.options.Reach = max(reach, 0) }

// Work counts the steps of all searches so far. A step takes a few nanoseconds.
func (s *Scheduler) Work() int { return s.work }

// steps bounds a walk along one host's calendar.
func (s *Scheduler) steps() int { return 64 + 8*s.options.Reach }

// rounds bounds the tries at mending one order.
func (s *Scheduler) rounds() int { return 1 + min(s.options.Reach/8, 15) }

// Get returns a lease, unless it has ended and been forgotten.
func (s *Scheduler) Get(id string) (Lease, bool) {
	b, ok := s.bookings[id]
	if !ok {
		return Lease{}, false
	}
	return b.lease(), true
}

// Leases returns all that Get would, in order of admission.
func (s *Scheduler) Leases() []Lease {
	var list []Lease
	for _, b := range s.inOrder() {
		list = append(list, b.lease())
	}
	return list
}

func (s *Scheduler) inOrder() []*booking {
	return slices.SortedFunc(maps.Values(s.bookings), func(a, b *booking) int { return a.serial - b.serial })
}

// file brings the agendas into line with a lease's plan.
func (s *Scheduler) file(b *booking) {
	waitingAt, activeAt := forever, forever
	if next := b.begun(); next < len(b.plan) {
		waitingAt = b.plan[next].from
	}
	switch b.phase {
	case open:
		activeAt = b.plan[0].end
	case closing:
		if activeAt = b.plan[0].until; b.state() == Ending {
			activeAt += b.keep
		}
	}
	if b.request.Kind == BestEffort && (waitingAt == forever) != (b.waitingAt == forever) {
		s.standingBy += cmp.Compare(b.waitingAt, waitingAt)
	}
	refile(&s.waiting, b, &b.waitingAt, waitingAt)
	refile(&s.active, b, &b.activeAt, activeAt)
}

func refile(agenda *series[*booking], b *booking, key *tick, at tick) {
	if *key == at {
		return
	}
	if *key < forever {
		agenda.remove(agenda.floor(*key, b.serial))
	}
	if *key = at; at < forever {
		agenda.insertAfter(agenda.floor(at, b.serial), entry[*booking]{at, b.serial, b})
	}
}

// settle is arrange, for good.
func (s *Scheduler) settle(b *booking) bool {
	t := s.arrange(b)
	if t != nil {
		t.commit()
		s.changed = true
	}
	return t != nil
}

// could is arrange, as a question. It returns when the lease would finish.
func (s *Scheduler) could(b *booking) (tick, bool) {
	t := s.arrange(b)
	if t == nil {
		return forever, false
	}
	defer t.undo()
	return b.finish(), true
}
