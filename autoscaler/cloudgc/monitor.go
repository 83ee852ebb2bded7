package cloudgc

import (
	"cmp"
	"slices"

	"github.com/spillway/spillway/providers"
)

// A Monitor knows which VMs are idle (the paper's Algorithm 1). It keeps a History of fixed size for
// each guest that has been in scope, until it is told to Forget it.
type Monitor struct {
	settings  Settings
	guests    []providers.Guest
	histories map[string]*History
}

// NewMonitor returns a Monitor that knows of no VM.
func NewMonitor(settings Settings) *Monitor {
	return &Monitor{settings: settings, histories: map[string]*History{}}
}

// Survey replaces the list of guests. The history of one that has left the list is kept.
func (m *Monitor) Survey(guests []providers.Guest) {
	m.guests = slices.Clone(guests)
	for i := range guests {
		if guest := &guests[i]; guest.InScope && guest.Ours == "" {
			m.history(guest.ID)
		}
	}
}

func (m *Monitor) history(id string) *History {
	h := m.histories[id]
	if h == nil {
		h = &History{}
		m.histories[id] = h
	}
	return h
}

// Observe takes samples, each VM's in order of time. It ignores VMs that no survey has shown in scope.
func (m *Monitor) Observe(samples ...providers.Usage) {
	for _, sample := range samples {
		if h := m.histories[sample.VM]; h != nil {
			h.observe(sample, &m.settings)
		}
	}
}

// Woke says that a VM was woken at now. It is left alone for the Grace, and must be seen idle anew.
func (m *Monitor) Woke(id string, now float64) {
	m.history(id).WokeAt = now
}

// Wanted says that somebody asked for a sleeping VM at now, by connecting or by command. That goes
// into its pattern as work, however little they then do. A timer's wake is no such thing.
func (m *Monitor) Wanted(id string, now float64) {
	m.history(id).Pattern.record(now, now, true)
}

// Forget drops the history of a VM that is gone for good.
func (m *Monitor) Forget(id string) { delete(m.histories, id) }

// A Candidate is a VM that may be recycled.
type Candidate struct {
	providers.Guest
	// Explicit is set if its owner paused, suspended or stopped it.
	Explicit  bool
	IdleSince float64
	// Risk is how many wakes to expect for each hour that a running VM sleeps. It is 0 with no Horizon.
	Risk float64
}

// Queue returns the explicit queue, oldest first, followed by the implicit queue, by least Risk and
// then longest idle. It leaves out the VMs that excluded, which may be nil, says are pinned or held awake.
func (m *Monitor) Queue(now float64, excluded func(id string) bool) []Candidate {
	var queue []Candidate
	for i := range m.guests {
		guest := &m.guests[i]
		if excluded != nil && excluded(guest.ID) {
			continue
		}
		if v := m.judge(now, guest); v.Recyclable() {
			queue = append(queue, Candidate{Guest: *guest, Explicit: v.Status == Halted, IdleSince: v.IdleSince, Risk: v.Risk})
		}
	}
	slices.SortFunc(queue, func(a, b Candidate) int {
		if order := cmp.Or(cmp.Compare(a.running(), b.running()), cmp.Compare(a.Risk, b.Risk), cmp.Compare(a.IdleSince, b.IdleSince)); order != 0 {
			return order
		}
		return cmp.Compare(a.ID, b.ID)
	})
	return queue
}

// running counts the running VMs that recycling c shuts down.
func (c *Candidate) running() int {
	if c.Explicit {
		return 0
	}
	return 1
}

// StillIdle is the look just before a running VM is recycled: whether it is idle by a sample that
// ends after the given time, and all those before it. Until such a sample has come, known is false.
func (m *Monitor) StillIdle(id string, after float64) (idle, known bool) {
	h := m.histories[id]
	if h == nil || h.SeenUntil <= after {
		return false, false
	}
	return h.quietFor(h.WokeAt) >= m.settings.IdleFor, true
}

// Saved is all that a Monitor has learned, as plain data.
type Saved struct {
	VMs map[string]History
}

// Save returns a copy of what m has learned.
func (m *Monitor) Save() Saved {
	saved := Saved{VMs: make(map[string]History, len(m.histories))}
	for id, h := range m.histories {
		saved.VMs[id] = *h
	}
	return saved
}

// Restore returns a Monitor that goes on from saved. It has no guests until the next Survey.
func Restore(settings Settings, saved Saved) *Monitor {
	m := NewMonitor(settings)
	for id, h := range saved.VMs {
		m.histories[id] = &h
	}
	return m
}
