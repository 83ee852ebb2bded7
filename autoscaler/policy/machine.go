package policy

import (
	"math"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
)

// A machine is a VM on a board, real or proposed.
type machine struct {
	id       plan.VMID
	offer    *providers.Offer
	owner    string // once it is in use
	calendar plan.Calendar
	tasks    int // booked in it
	// A settled machine has a fixed request time, and is paid for until funded. Any other is
	// requested just in time for its first task.
	settled           bool
	requested, funded float64
	last              float64 // when its last task has ended and its files have left
	until             float64 // no task may hold it longer, unless there is no other place
	retired           bool    // another takes its place in the pool's limits
	unfunded          bool    // the job that would rent it cannot pay for all that it plans
	seat              int32   // on its offer's shelf, or nowhere if the job may not use it
	// follows is the other owner's machine whose place it would take, or nowhere.
	// That one is then followed, and its place is no longer its own to give up.
	follows  int32
	followed bool
	// replaces is, for one that the board has opened, the machine that was retired for it, or nowhere.
	replaces int32
	berth    *plan.Berth
	lease    int32 // among the site's, from 1, once it has been adopted
}

// reset makes m a VM that can be requested from a time on.
func (m *machine) reset(id plan.VMID, offer *providers.Offer, from, until float64) {
	*m = machine{id: id, offer: offer, calendar: m.calendar, requested: never, last: -never, until: until, follows: nowhere}
	m.calendar.Reset(from+offer.Pool.Boot, plan.Room(offer))
}

// moor keeps tasks off the machine while its berth is closed, and while it then boots again.
func (m *machine) moor(berth *plan.Berth) {
	if m.berth = berth; berth == nil {
		return
	}
	for _, closed := range berth.Closed {
		m.calendar.Shut(closed.From, min(closed.To+m.offer.Pool.Boot, forever))
	}
}

func (m *machine) copyFrom(other *machine) {
	calendar := m.calendar
	*m = *other
	m.calendar = calendar
	m.calendar.CopyFrom(&other.calendar)
}

func (m *machine) inUse() bool { return !math.IsInf(m.requested, 1) }

// settle fixes the machine's life so far as paid for, so that a later job pays only to extend it.
func (m *machine) settle() {
	m.calendar.Close(m.requested + m.offer.Pool.Boot)
	m.settled, m.funded = true, m.last
}

// retire closes the machine from a time on, or from its last booking if that is later.
func (m *machine) retire(at float64) {
	m.retired, m.until = true, at
	m.calendar.Book(max(at, m.calendar.Outline(oneTurn).Idle), forever, plan.Room(m.offer))
}

// cost is what is still to be paid for the machine if it lives for extra seconds after its last use.
func (m *machine) cost(extra float64) float64 { return m.costOf(m.requested, m.last, extra) }

func (m *machine) costOf(requested, last, extra float64) float64 {
	switch {
	case math.IsInf(requested, 1):
		return 0
	case m.settled:
		return m.offer.Bill(last+extra-requested) - m.offer.Bill(m.funded+extra-requested)
	default:
		return m.offer.Bill(last + extra - requested)
	}
}

// stretched is the machine's life if it also runs a task from start to end.
func (m *machine) stretched(start, end float64) (requested, last float64) {
	if m.settled {
		return m.requested, max(m.last, end)
	}
	return min(m.requested, start-m.offer.Pool.Boot), max(m.last, end)
}

// paidThrough is the end of the billing step in which the machine's last use falls.
func (m *machine) paidThrough() float64 {
	return max(m.last, m.requested+m.offer.Pool.Billing.Billed(m.last-m.requested))
}
