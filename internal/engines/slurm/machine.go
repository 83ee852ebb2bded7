package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

// A machine is what the controller calls a VM: a dynamic node, or a share of a partition.
type machine struct {
	e        *Engine
	pool     *Pool
	name     string
	listener engines.Listener
	host     *host // nil for a share

	// An adopted machine is unlisted until its slots have been looked up in the queue, and a
	// stranger until they have all said what they hold.
	unlisted, stranger bool
	found              []engines.Held
	dismissed, failed  bool
	announced          bool

	waiting []*engines.Task
	stalled time.Time       // since when tasks have waited with no slot at work
	reason  string          // that Slurm last gave for that
	noShows map[string]bool // the arrays whose workers never reported, since one last did
	slots   map[string]*slot
	holders map[autoscaler.Attempt]*slot
	lodgers map[autoscaler.Attempt]*lodger
	// submitting is set from a submission's start until retryAt.
	submitting bool
	retryAt    time.Time
}

func newMachine(p *Pool, name string, l engines.Listener, adopted bool) *machine {
	m := &machine{
		e: p.e, pool: p, name: name, listener: l, unlisted: adopted, stranger: adopted, noShows: map[string]bool{},
		slots: map[string]*slot{}, holders: map[autoscaler.Attempt]*slot{}, lodgers: map[autoscaler.Attempt]*lodger{},
	}
	if p.Cloud != nil {
		m.host = &host{paid: map[string]bool{}, news: make(chan struct{}, 1)}
	}
	return m
}

func (m *machine) run(t *engines.Task) {
	switch s := m.holders[t.Attempt]; {
	case m.dismissed:
	case t.Claim.External:
		m.lodge(t)
	case s != nil:
		s.assign(t)
	default:
		m.waiting = append(m.waiting, t)
		m.match()
	}
}

func (m *machine) drop(a autoscaler.Attempt) {
	m.waiting = slices.DeleteFunc(m.waiting, func(t *engines.Task) bool { return t.Attempt == a })
	delete(m.lodgers, a)
	if s := m.holders[a]; s != nil {
		s.drop(a)
	}
}

func (m *machine) dismiss() {
	m.dismissed, m.waiting = true, nil
	clear(m.lodgers)
	m.listed()
	for _, s := range m.slots {
		s.retire()
	}
}

func (m *machine) listed() {
	if m.unlisted {
		m.unlisted = false
		m.e.adopting.Add(-1)
	}
}

// match hands waiting tasks to the slots that are ready for them.
func (m *machine) match() {
	for _, s := range m.slots {
		if len(m.waiting) == 0 {
			return
		}
		if !s.ready() {
			continue
		}
		if i := slices.IndexFunc(m.waiting, s.suits); i >= 0 {
			s.assign(m.waiting[i])
			m.waiting = slices.Delete(m.waiting, i, i+1)
		}
	}
}

// fail ends up to some number of the waiting tasks of a shape.
func (m *machine) fail(of shape, most int, failure string) {
	m.waiting = slices.DeleteFunc(m.waiting, func(t *engines.Task) bool {
		if most == 0 || shapeOf(t) != of {
			return false
		}
		most--
		m.listener.Ended(&engines.Result{Attempt: t.Attempt, ExitCode: -1, Failure: failure})
		return true
	})
}

// tend does what time has made due.
func (m *machine) tend() {
	if m.dismissed {
		return
	}
	m.announce()
	lacking := map[shape]int{}
	for _, t := range m.waiting {
		lacking[shapeOf(t)]++
	}
	atWork := false
	for _, s := range m.slots {
		wanted := s.coming() && lacking[s.shape] > 0
		if wanted {
			lacking[s.shape]--
		}
		atWork = atWork || s.busy()
		s.tend(wanted)
	}
	if i := slices.IndexFunc(m.waiting, func(t *engines.Task) bool { return lacking[shapeOf(t)] > 0 }); i >= 0 {
		m.submit(m.waiting[i], lacking[shapeOf(m.waiting[i])])
	}
	if atWork || len(m.waiting) == 0 || m.stalled.IsZero() {
		m.stalled = time.Now()
	} else if time.Since(m.stalled) > m.pool.MaxWait {
		m.giveUp()
	}
}

// announce tells of an adopted machine once all is known of it, and of a node once it can take jobs.
func (m *machine) announce() {
	ready := m.stranger // a new share is announced by Start
	if m.host != nil {
		ready = m.host.open && m.host.inContact
	}
	if m.announced || m.unlisted || !ready {
		return
	}
	for _, s := range m.slots {
		if s.stranger {
			return
		}
	}
	if m.stranger {
		m.listener.Found(m.found)
	}
	m.announced, m.stranger, m.found = true, false, nil
	m.listener.Reachable(true)
}

// giveUp hands back a machine on which nothing starts. A place in the queue of a partition's own
// nodes costs nothing, so only a task that is in a hurry, and has somewhere to go, leaves it.
func (m *machine) giveUp() {
	cause := fmt.Errorf("no task has started there for %s; Slurm: %s",
		units.FormatDuration(m.pool.MaxWait.Seconds()), cmp.Or(m.reason, "it has yet to give a reason"))
	hurried := slices.ContainsFunc(m.waiting, func(t *engines.Task) bool { return t.Claim.Hurried })
	switch {
	case m.failed:
	case m.host != nil:
		m.failed = true
		m.listener.Failed(cause, "")
	case hurried && m.e.options.Overflows:
		m.failed, m.pool.crowded = true, time.Now()
		m.listener.Failed(fmt.Errorf("%w: %w", providers.ErrReclaimed, cause), "")
	}
}
