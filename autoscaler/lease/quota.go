package lease

import (
	"github.com/spillway/spillway/jobs"
)

// A Quota limits all nodes together, whichever hosts they are on. A lease counts against it without a
// break, suspended or not, from its first boot until its Keep has passed.
type Quota struct {
	Size    jobs.Resources // but for GPUs, which no quota counts
	Servers int32
}

// OnQuota is the Host of a Hold that takes one server's share of the quota, and no host's room.
const OnQuota = "(quota)"

// amount lets a host keep the quota's books, with servers in place of GPUs.
func (q Quota) amount() jobs.Resources {
	q.Size.GPUs = q.Servers
	return q.Size
}

func quotaOf(amount jobs.Resources) Quota {
	return Quota{jobs.Resources{CPUs: amount.CPUs, Memory: amount.Memory}, amount.GPUs}
}

func (r *Request) quota() jobs.Resources { return times(Quota{r.Size, 1}.amount(), r.Nodes) }

// SetQuota is SetHosts for the quota. With nil there is none, as at first.
func (s *Scheduler) SetQuota(now float64, q *Quota) []Breach {
	if s.catchUp(now); s.setQuota(q) {
		s.repair()
		s.freed = true
	}
	return s.takeBreaches()
}

func (s *Scheduler) setQuota(q *Quota) (changed bool) {
	switch {
	case q == nil && s.quota == nil, q != nil && s.quota != nil && s.quota.Capacity == q.amount():
		return false
	case q == nil:
		s.markAllQuota(-1)
		s.quota = nil
		return true
	case s.quota == nil:
		s.quota = s.host(OnQuota)
		s.markAllQuota(1)
	}
	s.quota.Capacity = q.amount()
	return true
}

// QuotaLeft returns what is free of the quota throughout a stretch, and false if there is no quota.
func (s *Scheduler) QuotaLeft(from, until float64) (Quota, bool) {
	if s.quota == nil {
		return Quota{}, false
	}
	return quotaOf(s.quota.free(max(ticks(from), s.now), ticks(until))), true
}

// quotaFrom returns when the stint with some place in the plan takes over the lease's quota. It is
// false for one that has none to take over.
func (b *booking) quotaFrom(i int) (tick, bool) {
	if i > 0 {
		return b.plan[i-1].until + b.keep, true
	}
	return -forever, b.hasNodes()
}

// hasNodes reports whether they exist before the first stint of its plan.
func (b *booking) hasNodes() bool { return b.resumes || b.request.Reopens }

func (b *booking) quotaSpan(i int) (from, until tick) {
	from, follows := b.quotaFrom(i)
	if !follows {
		from = b.plan[i].from
	}
	return from, b.plan[i].until + b.keep
}

func (s *Scheduler) markQuota(b *booking, i, sign int) {
	if s.quota != nil {
		from, until := b.quotaSpan(i)
		s.quota.add(s.now, from, until, times(b.request.quota(), sign))
	}
}

func (s *Scheduler) markAllQuota(sign int) {
	for _, b := range s.inOrder() {
		for i := range b.plan {
			s.markQuota(b, i, sign)
		}
	}
}

// quotaLasts is host.lasts for the quota.
func (s *Scheduler) quotaLasts(from, limit tick, need jobs.Resources) tick {
	if from = max(from, s.now); s.quota == nil || limit <= from {
		return limit
	}
	return s.quota.lasts(from, limit, need)
}

// overQuota reports whether too much is booked while a lease has yet to run.
func (s *Scheduler) overQuota(b *booking) bool {
	from, _ := b.quotaSpan(b.begun())
	_, until := b.quotaSpan(len(b.plan) - 1)
	return s.quotaLasts(from, until, jobs.Resources{}) < until
}

// placeInQuota tries in turn each stretch throughout which the quota has room for a lease. One that
// has had its nodes can only go on in the present stretch.
func (s *Scheduler) placeInQuota(b *booking, from tick) bool {
	due, need, length := b.due, b.request.quota(), b.lead()+b.left()
	defer func() { b.due = due }()
	opens, follows := b.quotaFrom(len(b.plan))
	for {
		if !follows {
			opens = s.quota.earliest(window{from, min(due-length, forever/2), length + b.teardown + b.keep}, need, s.steps())
			if from = opens; opens == forever {
				return false
			}
		}
		closes := s.quotaLasts(opens, forever, need)
		if b.due = due; closes < forever {
			b.due = min(due, closes-b.keep-b.teardown)
		}
		if placed := s.placeOnHosts(b, from); placed || follows || b.due == due {
			return placed
		}
		from = closes
	}
}
