package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
)

// patience is how long a VM may be out of contact.
const patience = minute

// A worker is what a service knows of a worker VM.
type worker struct {
	*service
	*rental
	id      plan.VMID // NoVM until the Scaler knows of it
	offer   *providers.Offer
	machine *machine // nil while it is out of contact
	outbox  []func(*machine)
	silence int // counts the times that it has gone out of contact

	found bool // it has told this service what it holds
	holds []autoscaler.Resumed

	starting, joined, stopping, released, gone bool
	loss                                       autoscaler.Loss // until the Scaler is told
}

func (s *service) worker(id plan.VMID) *worker {
	if i := slices.IndexFunc(s.workers, func(v *worker) bool { return v.id == id }); i >= 0 && id != plan.NoVM {
		return s.workers[i]
	}
	return nil
}

func (s *service) startVM(a autoscaler.StartVM) {
	s.disk.serial++
	r := &rental{name: fmt.Sprint("worker", s.disk.serial), owner: a.Owner, offer: a.Offer.Index, requested: s.wall(), payer: a.Job, charged: s.deposits[a.VM]}
	v := &worker{service: s, rental: r, id: a.VM, offer: a.Offer, starting: true}
	s.disk.rentals, s.workers = append(s.disk.rentals, r), append(s.workers, v)
	s.log("VM %d is %s", a.VM, r.name)
	s.audit.ordered(r.name)
	s.mayCrash()
	loss := v.request(a.Host)
	s.post(s.latency(), func() {
		switch v.starting = false; {
		case v.released:
			v.destroy()
		case loss != "":
			v.lose(loss)
		case v.machine == nil:
			v.awaitContact(patience + 3*a.Offer.Pool.Boot)
		}
	})
}

func (v *worker) request(host string) autoscaler.Loss {
	if v.rng.chance(v.faults.throttle) {
		v.tally["throttled"]++
		return autoscaler.OverQuota
	}
	err := v.pools[v.offer.PoolIndex].Start(context.Background(), providers.Request{Name: v.name, Type: *v.offer.Type, Spot: v.offer.Spot, Host: host})
	if err == nil {
		v.boot(v.rental, v.offer)
	}
	switch {
	case errors.Is(err, providers.ErrQuota):
		return autoscaler.OverQuota
	case errors.Is(err, providers.ErrNoCapacity):
		return autoscaler.NoCapacity
	case err != nil || v.rng.chance(v.faults.mishaps.LostReply):
		return autoscaler.BootFailed
	}
	return ""
}

func (v *worker) awaitContact(seconds float64) {
	v.silence++
	silence := v.silence
	v.post(seconds, func() {
		switch {
		case v.silence != silence || v.machine != nil || v.stopping || v.starting:
		case !v.joined:
			v.lose(autoscaler.BootFailed)
		case v.offer.Spot && v.world.machine(v.name) == nil:
			v.lose(autoscaler.Reclaimed)
		default:
			v.lose(autoscaler.Vanished)
		}
	})
}

func (s *service) greet(m *machine) {
	i := slices.IndexFunc(s.workers, func(v *worker) bool { return v.name == m.name })
	if i < 0 || s.workers[i].stopping || s.workers[i].released {
		return
	}
	v := s.workers[i]
	v.machine, m.link, v.enrolled = m, v, true
	for _, message := range v.outbox {
		message(m)
	}
	switch v.outbox = nil; {
	case !v.joined:
		v.joined = true
		s.deliver(autoscaler.VMJoined{VM: v.id})
	case s.restored:
		v.collect()
	case !v.found:
		v.found = true
		for _, a := range m.held {
			v.holds = append(v.holds, autoscaler.Resumed{Attempt: a.Attempt, Start: a.start - s.began})
		}
		s.restoreIfReady()
	}
}

// collect asks for the results that the VM holds.
func (v *worker) collect() {
	if m := v.machine; m != nil {
		for _, a := range m.held {
			m.report(a)
		}
	}
}

func (v *worker) send(message func(*machine)) {
	if v.machine != nil {
		message(v.machine)
	} else {
		v.outbox = append(v.outbox, message)
	}
}

func (v *worker) drop(a autoscaler.Attempt) { v.send(func(m *machine) { m.drop(a) }) }

// takeResult pays for the files that leave a paid pool first. They may be larger than was said.
func (v *worker) takeResult(e autoscaler.TaskEnded) {
	if !v.restored || v.id == plan.NoVM {
		return
	}
	if pool := v.offer.Pool; pool.Paid && !pool.KeepsFiles && !e.Failed {
		bytes := float64(v.jobs[e.Job].Graph.Job().Tasks[e.Task].Outputs[0].Bytes) * v.rng.between(0.5, 1.2)
		cost := bytes / 1e9 * pool.EgressPerGB
		v.mayMove = false
		if v.step(autoscaler.Egress{Attempt: e.Attempt, Cargo: autoscaler.Outputs, Cost: cost}); v.mayMove {
			v.audit.egress[v.owner] += cost
		}
	}
	v.step(e)
}

// lose gives a VM up. The Scaler hears of it after the first try at destroying it.
func (v *worker) lose(cause autoscaler.Loss) {
	if cause == autoscaler.BootFailed {
		v.audit.failedBoots++
	}
	v.loss, v.released = cause, v.id == plan.NoVM
	v.destroy()
	v.restoreIfReady()
}

func (v *worker) release() {
	switch v.released = true; {
	case v.gone:
		v.post(0, v.confirm)
	case !v.starting && !v.stopping:
		v.destroy()
	}
	v.audit.unbilled(v.name)
}

func (v *worker) destroy() {
	v.stopping = true
	v.audit.unbilled(v.name)
	v.post(0, v.stop)
}

func (v *worker) stop() {
	works := !v.rng.chance(v.faults.mishaps.FailedCall)
	if works {
		v.must(v.pools[v.offer.PoolIndex].Stop(context.Background(), v.name))
		if m := v.world.machine(v.name); m != nil {
			m.powerOff()
		}
	}
	v.post(v.latency(), func() {
		if v.gone = works && !v.rng.chance(v.faults.mishaps.LostReply); !v.gone {
			v.post(v.rng.between(1, 30), v.stop)
		} else if v.disk.rentals = slices.DeleteFunc(v.disk.rentals, func(r *rental) bool { return r == v.rental }); v.released {
			v.confirm()
		}
		if cause := v.loss; cause != "" && !v.released {
			v.loss = ""
			v.deliver(autoscaler.VMLost{VM: v.id, Cause: cause})
		}
	})
}

func (v *worker) confirm() {
	v.workers = slices.DeleteFunc(v.workers, func(other *worker) bool { return other == v })
	if v.id != plan.NoVM {
		v.deliver(autoscaler.VMStopped{VM: v.id})
	}
}
