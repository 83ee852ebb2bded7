package soak

import (
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/simulated"
)

// A machine is a worker VM as it really is. It goes on with its tasks while there is no service,
// holds each result until told to drop it, and destroys itself if it is alone for too long.
type machine struct {
	*world
	simulated.Fate
	name, owner string
	offer       *providers.Offer
	held        []*attempt
	link        *worker // nil while it is out of contact
	cutOffUntil float64
	aloneSince  float64
	off         bool
}

type attempt struct {
	autoscaler.TaskEnded
	start float64
	ended bool
}

func (w *world) boot(r *rental, offer *providers.Offer) {
	m := &machine{world: w, Fate: w.pools[offer.PoolIndex].Fate(r.name), name: r.name, owner: r.owner, offer: offer}
	w.machines = append(w.machines, m)
	w.audit.booted(m)
	if !math.IsInf(m.Ends, 1) {
		w.at(m.Ends, func() {
			if !m.off {
				w.tally[map[bool]string{true: "spot reclaim", false: "VM lost"}[m.Reclaimed]]++
				m.powerOff()
			}
		})
	}
	if m.lightFuse(); m.Joins < m.Ends {
		w.at(m.Joins, m.connect)
	}
}

func (w *world) machine(name string) *machine {
	if i := slices.IndexFunc(w.machines, func(m *machine) bool { return m.name == name }); i >= 0 {
		return w.machines[i]
	}
	return nil
}

func (m *machine) powerOff() {
	m.log("%s is off", m.name)
	m.off = true
	m.machines = slices.DeleteFunc(slices.Clone(m.machines), func(other *machine) bool { return other == m })
	m.audit.unbilled(m.name)
	m.disconnect()
}

func (m *machine) lightFuse() {
	since := m.now
	m.aloneSince = since
	m.after(m.offer.Pool.SelfDestruct, func() {
		if !m.off && m.link == nil && m.aloneSince == since {
			m.tally["self-destruct"]++
			m.powerOff()
		}
	})
}

func (m *machine) connect() {
	if !m.off && m.link == nil && m.service != nil && m.now >= max(m.Joins, m.cutOffUntil) {
		m.service.greet(m)
	}
}

func (m *machine) disconnect() {
	if v := m.link; v != nil {
		m.link, v.machine = nil, nil
		m.lightFuse()
		v.awaitContact(patience)
	}
}

func (m *machine) run(a autoscaler.Attempt) {
	m.audit.taskStarted(m, a)
	took, ended := m.faults.Attempt(m.seed, &m.jobs[a.Job].Job, a, m.offer.Speed())
	held := &attempt{TaskEnded: ended, start: m.now}
	m.held = append(m.held, held)
	m.after(took, func() {
		if !m.off && slices.Contains(m.held, held) {
			held.ended = true
			m.audit.taskRan(ended)
			m.report(held)
		}
	})
}

func (m *machine) drop(a autoscaler.Attempt) {
	m.held = slices.DeleteFunc(m.held, func(held *attempt) bool { return held.Attempt == a })
}

func (m *machine) report(a *attempt) {
	if v := m.link; v != nil && a.ended {
		v.post(0, func() { v.takeResult(a.TaskEnded) })
		if m.duplicates() {
			v.post(m.rng.between(0, 10*minute), func() { v.takeResult(a.TaskEnded) })
		}
	}
}
