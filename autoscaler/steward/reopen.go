package steward

import (
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler/lease"
)

// reopen runs a lease that is over for some more time, on the disks that it has kept. If that is
// refused, the lease is as it was.
func (s *Steward) reopen(l *Lease, r ExtendLease) (err error) {
	switch {
	case l.VMs == nil || s.now >= l.KeptUntil || !l.all(func(n Node) bool { return n.Goal == Kept }):
		return conflict(fmt.Sprintf("lease %s is over, and has kept no disks", l.ID))
	case !l.all(atRest):
		return conflict(fmt.Sprintf("the nodes of lease %s are still being shut down: try again when that is over", l.ID))
	}
	was := *l
	l.Kind, l.When, l.Why, l.Failures, l.KeptUntil = lease.BestEffort, r.Deadline, "", 0, 0
	if r.Deadline != 0 {
		l.Kind = lease.ByDeadline
	}
	if l.Market != nil {
		err = s.reopenRental(l, r)
	} else {
		err = s.readmit(l, r.By)
	}
	if err != nil {
		*l = was
	}
	return err
}

// readmit has the lease judged as a new one, which the quota of its own kept nodes does not count
// against. It cannot burst, since its disks are here.
func (s *Steward) readmit(l *Lease, duration float64) error {
	_ = s.calendar.Forget(s.now, l.ID) // it may have done so itself
	kept := l.VMs
	defer func() { l.VMs = kept }()
	l.VMs = make([]Node, len(kept))
	for i, n := range kept {
		l.VMs[i].Name = n.Name
	}
	l.State, l.Duration, l.Budget = Suspended, duration, nil
	for _, m := range s.settings.Markets {
		l.Barred = slices.Repeat([]bool{true}, max(len(l.Barred), m.Index+1))
	}
	return s.admit(l)
}

// reopenRental extends a stay that begins now, and carries over the bill so far.
func (s *Steward) reopenRental(l *Lease, r ExtendLease) error {
	i := slices.IndexFunc(s.settings.Markets, func(m Market) bool { return m.Index == l.Market.Pool })
	if i < 0 {
		return conflict(fmt.Sprintf("the pool of lease %s cannot be used", l.ID))
	}
	again := *l.Market
	again.Earlier, again.From, again.End = again.cost(l.Nodes, again.End, s.now), s.now, s.now+s.settings.Markets[i].Pool.Boot
	l.State, l.Duration, l.Market = Waiting, 0, &again
	return s.extendRental(l, r)
}
