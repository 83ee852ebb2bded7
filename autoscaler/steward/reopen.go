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
		l.State, l.Duration, l.Budget, l.Overbooks = Suspended, r.By, nil, nil
		if err = s.admit(l); err != nil && l.Kind == lease.BestEffort {
			l.Kind = lease.Now // those that wait for its quota may be able to wait longer
			err = s.admit(l)
		}
	}
	if err != nil {
		*l = was
	}
	return err
}

// reopenRental extends a stay that begins now, and carries over the bill so far.
func (s *Steward) reopenRental(l *Lease, r ExtendLease) error {
	i := slices.IndexFunc(s.settings.Markets, func(m Market) bool { return m.Index == l.Market.Pool })
	if i < 0 {
		return conflict(fmt.Sprintf("the pool of lease %s cannot be used", l.ID))
	}
	again := *l.Market
	// If the clock has been set back, its nodes are paid for until that says that they are to stop.
	again.Earlier, again.From, again.End = again.cost(l.Nodes, again.End, s.now), s.clock, s.now+s.settings.Markets[i].Pool.Boot
	if end := again.End + r.By; r.Deadline != 0 && end > r.Deadline {
		return &Refusal{"the earliest deadline that could be met is " + date(end+timeToType), end + timeToType}
	}
	l.State, l.Duration, l.Market = Waiting, 0, &again
	return s.extendRental(l, r)
}
