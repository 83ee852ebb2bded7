package autoscaler

import "slices"

const (
	// A private VM is kept idle for some boot times, and some seconds at least, in case a new
	// plan wants it.
	idleBoots = 3
	leastIdle = 5.0

	// An idle paid VM goes a little before its billing step ends, since going takes a moment.
	leadShare   = 0.01
	longestLead = 5.0
)

// OutOfMoney is the loss of a VM that no job can pay for.
const OutOfMoney Loss = "the budget is spent"

// keepOrRelease pays for a VM that is needed, and releases one that is not once the time that
// has been paid for is used up.
func (s *Scaler) keepOrRelease(v *vm) {
	if !v.exists() || !s.keepsBerth(v) {
		return
	}
	s.park(v)
	if j := s.user(v); j == nil {
		s.releaseWhenDue(v)
	} else if !s.renew(v, j) && s.cutOff(v) {
		s.starve(j)
		s.abandon(v, OutOfMoney, string(OutOfMoney))
	}
}

// cutOff kills the tasks of a VM that must go, and reports whether it has. It leaves that to a tick,
// so that tasks which end at this very moment are heard of first.
func (s *Scaler) cutOff(v *vm) bool {
	if !s.ticking {
		v.wake = s.now
		return false
	}
	for _, r := range v.running {
		s.emit(KillTask{r.Attempt, v.id})
	}
	return true
}

// releaseWhenDue releases an idle VM, or has it woken when that is due.
func (s *Scaler) releaseWhenDue(v *vm) {
	at := v.idleSince + max(leastIdle, idleBoots*v.offer.Pool.Boot)
	if pool := v.offer.Pool; pool.Paid {
		// Only the billing step that has begun is paid for. Funding beyond it can still go back.
		s.shorten(v, s.now)
		at = min(v.expiry(), v.paidThrough()-min(longestLead, leadShare*pool.Billing.Increment))
	}
	switch {
	case s.closing:
		s.release(v, "the work has ended")
	case at <= s.now+slack:
		s.release(v, "it is idle")
	default:
		v.wakeBy(at, s.now)
		if !s.census.HasRoom(v.offer) {
			s.touchIntended(v.offer.Pool)
		}
	}
}

// park hands an idle paid VM's queue to a new one, if booting that costs less than waiting.
func (s *Scaler) park(v *vm) {
	next, planned := v.queue.at(0)
	if !planned || !v.offer.Pool.Paid || v.state != working || len(v.running) > 0 || next.job.pinned {
		return
	}
	// The second boot time is a margin: the task may be ready early, and then waits for the VM.
	again := next.task().Start - 2*v.offer.Pool.Boot
	if again <= s.now || v.costAt(v.funded)+v.offer.Bill(v.until-again) >= v.costAt(v.until) ||
		slices.ContainsFunc(v.sending, func(p parcel) bool { return p.until > s.now }) {
		return
	}
	later := s.intend(v.offer, v.owner)
	later.queue, later.until, v.queue, v.until = v.queue, v.until, queue{}, s.now
	s.heirs = append(s.heirs, later)
	s.shorten(v, s.now)
	s.touch(later)
}

// relabel tells all the tasks in the queues that were handed on of their new VM. Until somebody
// asks, only those that a VM has looked at know, since a long queue may be handed on many times.
func (s *Scaler) relabel() {
	for _, v := range s.heirs {
		for _, e := range v.queue.all() {
			if e.waiting() {
				e.task().VM = v.id
			}
		}
	}
	s.heirs = nil
}

// user returns a job that needs v: for a running task, a planned one, or files still to leave.
func (s *Scaler) user(v *vm) *job {
	if len(v.running) > 0 {
		return v.running[0].job
	}
	if e, ok := v.queue.at(0); ok {
		return e.job
	}
	v.sending = slices.DeleteFunc(v.sending, func(p parcel) bool { return s.sentAt(v, p) <= s.now+slack })
	for _, p := range v.sending {
		v.wakeBy(s.sentAt(v, p), s.now)
	}
	if len(v.sending) > 0 {
		return v.sending[0].job
	}
	return nil
}

// A parcel is the files of a finished task, which may keep its VM until a time.
type parcel struct {
	entry
	until float64
}

// sendingTime is the longest that a task's files can take to leave its VM.
func (s *Scaler) sendingTime(e entry, pool int) float64 {
	seconds, _ := s.net.Homecoming(e.job.graph, e.node, pool)
	for _, i := range e.job.graph.Writes(e.node) {
		if f := e.job.graph.Files()[i]; !f.Result {
			seconds = max(seconds, s.net.Leaving(pool, f.Bytes))
		}
	}
	return seconds
}

func (s *Scaler) noteSending(v *vm, e entry) {
	if seconds := s.sendingTime(e, v.offer.PoolIndex); seconds > 0 && !s.Staged {
		v.sending = slices.DeleteFunc(v.sending, func(p parcel) bool { return p.until <= s.now })
		v.sending = append(v.sending, parcel{e, s.now + seconds})
	}
}

// sentAt is when a parcel's files have left. A reader that has started has its own.
func (s *Scaler) sentAt(v *vm, p parcel) float64 {
	if p.job.state == JobCanceled {
		return 0
	}
	seconds, _ := s.net.Homecoming(p.job.graph, p.node, v.offer.PoolIndex)
	for _, c := range p.job.graph.Children(p.node) {
		if p.job.graph.IsBarrier(c.Node) || (entry{p.job, c.Node}).waiting() {
			seconds = max(seconds, s.net.Leaving(v.offer.PoolIndex, c.Bytes))
		}
	}
	return p.task().End + seconds
}

// touchSenders wakes the VMs that may have stayed only for this task to get its files.
func (s *Scaler) touchSenders(e entry) {
	if len(e.job.graph.Files()) == 0 {
		return
	}
	for _, p := range e.job.graph.Parents(e.node) {
		if from := &e.job.tasks[p.Node]; from.End+s.net.Leaving(int(from.Pool), p.Bytes) > s.now {
			s.touch(s.vms[from.VM])
		}
	}
}
