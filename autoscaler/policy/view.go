package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
)

// viewFor returns the site's machines as one job may use them, given the offers that suit it.
// A VM never serves two owners, so another's is closed to it. But a private one holds a place that
// belongs to all, and the job is offered a new VM in that place from when the other ends. Nor may it count
// on a VM that another job plans to rent and may never pay for.
func (t *site) viewFor(job *plan.Job, suits []bool) []machine {
	view := append(make([]machine, 0, 2*len(t.machines)), t.machines...)
	for i := range t.machines {
		m := &view[i]
		m.followed = false
		foreign := m.inUse() && m.owner != job.Owner
		if m.seat = 0; foreign || m.unfunded || !suits[m.offer.Index] {
			m.seat = nowhere
		}
		switch {
		case m.retired:
		case m.seat == nowhere && m.inUse() && m.offer.Pool.Paid:
			m.until = m.last
		case foreign && suits[m.offer.Index] && !math.IsInf(t.reopens(m.offer), 1):
			var next machine
			next.reset(plan.NoVM, m.offer, max(m.last, t.reopens(m.offer)), never)
			next.moor(m.berth)
			m.until, m.followed, next.follows = never, true, int32(i)
			view = append(view, next)
		default:
			m.until = never
		}
	}
	if !job.Goal.HasDeadline() {
		t.keepToShare(view, job)
	}
	return view
}

// keepToShare closes the private machines beyond an owner's fair share: an equal part, and
// whatever the other owners with no deadline have too few tasks to use.
func (t *site) keepToShare(view []machine, job *plan.Job) {
	if len(t.sharers) < 2 {
		return
	}
	var open []*machine
	cores := 0
	for i := range view {
		if m := &view[i]; !m.offer.Pool.Paid && m.seat != nowhere && !m.retired {
			open, cores = append(open, m), cores+int(m.offer.Type.CPUs)
		}
	}
	share, equal := len(open), len(open)/len(t.sharers)
	for _, other := range t.sharers {
		if other.owner != job.Owner && cores > 0 {
			share -= min(equal, (other.cores*len(open)+cores-1)/cores)
		}
	}
	if len(open) < len(t.sharers) {
		share = 1
	}
	// The owner keeps the VMs that it has, and then takes those that are free soonest.
	free := func(m *machine) float64 {
		if m.inUse() {
			return -never
		}
		return m.calendar.Outline(oneTurn).Open
	}
	slices.SortStableFunc(open, func(a, b *machine) int { return cmp.Compare(free(a), free(b)) })
	for _, m := range open[min(share, len(open)):] {
		m.seat = nowhere
	}
}

// A sharer is an owner of work with no deadline, and the cores that its tasks could use at once.
type sharer struct {
	owner string
	cores int
}

func (t *site) addSharer(owner string, cores int) {
	i := slices.IndexFunc(t.sharers, func(s sharer) bool { return s.owner == owner })
	if i < 0 {
		i, t.sharers = len(t.sharers), append(t.sharers, sharer{owner: owner})
	}
	t.sharers[i].cores += cores
}
