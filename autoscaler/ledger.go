package autoscaler

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
)

// The budget is a hard cap because money is taken from it before it is spent. A paid VM exists
// only for time that some job has funded, and is stopped when none can fund more. What a VM did
// not use goes back when it is released.

const (
	moneySlack = 1e-9
	// A VM that outstays its funding is funded for this share of its life more, a second at least.
	// If the budget does not cover that, it is halved as far as the shortest renewal.
	renewalShare    = 0.05
	shortestRenewal = 0.1 // seconds
)

// An account is what a job has committed.
type account struct {
	carried float64 // from the runs that this one resumes
	rent    float64
	egress  float64
	deposit float64 // for the egress of its staged runs; never stored, since real bytes are charged before they move
	reserve float64 // for its VMs' self-destruct delays
}

func (a *account) committed() float64 { return a.carried + a.rent + a.egress + a.deposit + a.reserve }

func (j *job) unspent() float64 { return max(0, j.ownGoal().Budget-j.committed()) }

// A bill is who has paid for a VM. Each job pays for the time that it adds.
type bill struct {
	funded  float64 // the time up to which it has been charged
	charged float64
	shares  []share // the last is that of the job that holds the reserve
	reserve float64
	delay   float64 // the self-destruct delay that the reserve covers
	owed    float64 // how long external tasks that are no longer followed may keep it
	waived  bool    // it never existed
}

type share struct {
	job    *job
	amount float64
}

func (v *vm) costAt(t float64) float64 { return v.offer.Bill(t - v.requested) }

func (v *vm) payer() *job { return v.shares[len(v.shares)-1].job }

// paidThrough is the end of the billing step in which the funding ends.
func (v *vm) paidThrough() float64 {
	return v.requested + v.offer.Pool.Billing.Billed(v.funded-v.requested)
}

// expiry is the last moment at which what is committed would cover a self-destruct.
func (v *vm) expiry() float64 {
	return v.requested + v.offer.Pool.Billing.Billed(v.funded+v.delay-v.requested) - v.delay
}

// pay commits j to keeping v until a time, and to some egress, if its budget covers both.
func (s *Scaler) pay(j *job, v *vm, until, egress float64) bool {
	if egress > j.unspent()+moneySlack {
		return false
	}
	before, held := j.committed(), &j.egress
	if s.Staged {
		held = &j.deposit
	}
	if *held += egress; v.offer.Pool.Paid && until > v.funded && !s.extend(j, v, until) {
		*held -= egress
		return false
	}
	if j.committed() != before {
		s.report(j, v)
	}
	return true
}

// payAsPlanned has the jobs that were planned before j pay for v as far as they need it anyway.
// j's plan took that time as free, so its budget may not cover it.
func (s *Scaler) payAsPlanned(j *job, v *vm, until float64) {
	if !v.offer.Pool.Paid || until <= v.funded || j == s.active[0] {
		return
	}
	before, queue := s.active[:slices.Index(s.active, j)], v.queue.all()
	for i, e := range queue {
		// The rest of a long queue is worth the search only if j would be refused.
		if until <= v.funded || i == lookahead && v.costAt(until+j.delayOn(v))-v.charged <= j.unspent() {
			return
		}
		if e.job != j && e.waiting() && slices.Contains(before, e.job) {
			s.pay(e.job, v, min(until, e.task().End), 0)
		}
	}
}

// affords reports whether a budget covers a new VM until a time, and the egress of its first task.
// Without the second, the VM would be rented only to be refused that task.
func (s *Scaler) affords(v *vm, first entry, until float64) bool {
	j, pool := first.job, v.offer.PoolIndex
	_, homecoming := s.net.Homecoming(j.graph, first.node, pool)
	return !v.offer.Pool.Paid || v.costAt(until+j.delayOn(v))+s.fetchCost(first, pool)+homecoming <= j.unspent()+moneySlack
}

// delayOn is the self-destruct delay for which j must keep money back.
func (j *job) delayOn(v *vm) float64 {
	if !j.goal.HasBudget() {
		return 0
	}
	return v.offer.Pool.SelfDestruct
}

func (s *Scaler) extend(j *job, v *vm, until float64) bool {
	cost, delay := v.costAt(until), j.delayOn(v)
	due, reserve := cost-v.charged, v.costAt(until+delay)-cost
	if len(v.shares) > 0 && due <= 0 && until <= v.expiry() {
		v.funded = until
		return true
	}
	ownsReserve, needed := len(v.shares) > 0 && v.payer() == j, due+reserve
	if ownsReserve {
		needed -= v.reserve
	}
	if needed > j.unspent()+moneySlack {
		return false
	}
	if !ownsReserve {
		if len(v.shares) > 0 && v.reserve > 0 {
			v.setReserve(0)
			s.report(v.payer(), v)
		}
		v.shares = append(v.shares, share{job: j})
	}
	v.charge(due)
	v.setReserve(reserve)
	v.funded, v.delay = until, delay
	return true
}

func (v *vm) charge(amount float64) {
	v.shares[len(v.shares)-1].amount += amount
	v.payer().rent += amount
	v.charged += amount
}

func (v *vm) setReserve(amount float64) {
	v.payer().reserve += amount - v.reserve
	v.reserve = amount
}

// renew keeps a needed VM funded. It reports false if no job that runs on it can pay.
func (s *Scaler) renew(v *vm, user *job) bool {
	if !v.offer.Pool.Paid {
		return true
	}
	for step := max(1, renewalShare*(s.now-v.requested)); v.expiry() <= s.now+slack; step /= 2 {
		if step < shortestRenewal {
			return false
		}
		paid := s.pay(user, v, s.now+step, 0)
		for _, r := range v.running {
			paid = paid || s.pay(r.job, v, s.now+step, 0)
		}
	}
	v.wakeBy(v.expiry(), s.now)
	return true
}

// refund gives back what v was charged above a total, to the last to pay first.
func (s *Scaler) refund(v *vm, total float64) {
	for v.charged-total > v.shares[len(v.shares)-1].amount+moneySlack && len(v.shares) > 1 {
		v.setReserve(0)
		v.charge(-v.shares[len(v.shares)-1].amount)
		s.report(v.payer(), v)
		v.shares = v.shares[:len(v.shares)-1]
	}
	v.charge(min(0, total-v.charged))
}

// shorten takes back the funding beyond a time, unless another job's reserve would have to grow.
func (s *Scaler) shorten(v *vm, until float64) {
	until = max(until, v.bound())
	if !v.offer.Pool.Paid || until >= v.funded || v.charged-v.costAt(until) > v.shares[len(v.shares)-1].amount {
		return
	}
	s.refund(v, v.costAt(until))
	v.setReserve(v.costAt(until+v.delay) - v.costAt(until))
	v.funded = until
	s.report(v.payer(), v)
	s.touch(v)
}

// settle closes v's bill and returns its total.
func (s *Scaler) settle(v *vm) float64 {
	if !v.offer.Pool.Paid {
		return 0
	}
	total := v.costAt(s.now)
	if v.owed > s.now { // it may then have to end by its own self-destruct
		total = v.costAt(v.owed + v.delay)
	}
	if v.waived {
		total = 0
	}
	v.setReserve(0)
	s.refund(v, total)
	v.charge(min(max(0, total-v.charged), v.payer().unspent()))
	s.report(v.payer(), v)
	return v.charged
}

func (s *Scaler) report(j *job, v *vm) {
	change := Charged{Job: j.id, Total: j.committed() - j.deposit, VM: plan.NoVM}
	if v != nil && v.offer.Pool.Paid {
		change.VM, change.OfVM = v.id, v.charged+v.reserve
	}
	s.emit(change)
}

// spent is j's bill if every VM were released now.
func (s *Scaler) spent(j *job) float64 {
	total := j.carried + j.rent + j.egress
	for _, v := range s.fleet {
		if v.exists() && v.offer.Pool.Paid && v.payer() == j {
			total -= min(v.shares[len(v.shares)-1].amount, max(0, v.charged-v.costAt(s.now)))
		}
	}
	return max(0, total)
}
