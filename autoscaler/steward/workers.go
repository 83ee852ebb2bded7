package steward

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A Claim is what the scaling loop wants of the private cloud for one worker VM.
type Claim struct {
	VM   plan.VMID
	Size jobs.Resources
	// Berth is where the plan has it, if it has a place. From is when it is to be requested.
	Berth       *plan.Berth
	From, Until float64
	// Busy is when its running tasks should have ended.
	Busy float64
	// Firm is set if a job's deadline counts on it, and Replaceable if the job could rent a VM in its place.
	Firm, Replaceable bool
	// An Idle VM exists, and has no tasks, running or planned.
	Exists, Idle, Stopping bool
}

type worker struct {
	Claim
	key    string
	host   string
	placed bool    // it is on that host
	leaves float64 // when its room is somebody else's
	// ousted says why it must go now, and drained why it takes no more tasks.
	ousted, drained string
	slowdown        float64
	cleared         Decision // if its room was won ahead of need
}

const workerPrefix = "worker/"

func isWorker(key string) bool { return strings.HasPrefix(key, workerPrefix) }

func (w *worker) leaving() bool { return w.Stopping || w.ousted != "" }

func (w *worker) see(seen providers.Guest) {
	if (w.Exists || w.Stopping) && (seen.Host != "" || !w.placed) {
		w.host, w.placed = seen.Host, true
	}
}

func (w *worker) where(s *Steward) string {
	if o, present := s.occupants[w.key]; present {
		return o.host
	}
	return cmp.Or(s.foreseen[w.key], w.Berth.Host)
}

// ends is as planned, or else with its running tasks if it can wind down at no risk to a deadline.
func (w *worker) ends(windDown bool) float64 {
	if windDown && (!w.Firm || w.Replaceable) {
		return w.Busy
	}
	return max(w.Until, w.Busy)
}

// class is for a need that starts at a time.
func (w *worker) class(now, start float64, windDown bool) class {
	switch {
	case w.Idle || w.leaves <= start || start > now && w.ends(windDown) <= start:
		return finished
	case w.Firm:
		return pressed
	default:
		return patient
	}
}

// spans are the times for which it has a right to its room. Work with no deadline has a right
// only to finish the tasks that it has begun.
func (w *worker) spans(now float64) []plan.Span {
	within := plan.Span{From: w.From, To: max(w.Until, w.Busy)}
	switch {
	case w.leaving() || w.Idle:
		return nil
	case w.Exists && !w.Firm:
		within.To = w.Busy
	}
	if within.To <= now {
		return nil
	}
	return slices.DeleteFunc(slices.Collect(w.Berth.Open(within)), func(span plan.Span) bool { return span.To <= now })
}

func (s *Steward) workerHolds() (holds []hold) {
	for _, w := range s.workers.all() {
		for i, span := range w.spans(s.now) {
			if w.Firm || w.Exists {
				holds = append(holds, hold{key: holdKey{w.key, "", float64(i)}, Hold: lease.Hold{Host: w.where(s), Size: footprint(w.Size), From: span.From, Until: span.To}})
			}
		}
	}
	return holds
}

// SetClaims replaces all that the scaling loop wants. It takes effect with the next call that tells the time.
func (s *Steward) SetClaims(claims []Claim) {
	s.lobby = nil
	wanted := make(map[plan.VMID]bool, len(claims))
	for _, c := range claims {
		w := s.workers.get(c.VM)
		if w == nil {
			w = s.workers.put(c.VM, &worker{key: workerPrefix + strconv.Itoa(int(c.VM)), leaves: never, slowdown: 1})
		}
		if w.Claim, wanted[c.VM] = c, true; c.Berth == nil {
			w.Berth = closed("", -never)
		}
	}
	for _, w := range s.workers.all() {
		if !wanted[w.VM] {
			s.workers.remove(w.VM)
			delete(s.seats, w.key)
		}
	}
}

// An Admission is the answer to a worker VM that is due to start. Unless it is Refused, it may boot
// on Host once it is Ready. Until then it asks again after each step.
type Admission struct {
	Decision
	Host  string
	Ready bool
}

// AdmitWorker climbs the ladder for a VM that has a Claim, and must stay until some time. Waiting and
// the public cloud are left to the plan, which is made anew after a refusal.
func (s *Steward) AdmitWorker(now float64, id plan.VMID, until float64) (Admission, []Action) {
	if !s.Ready() {
		return Admission{Decision: Decision{Refused, ErrNotReady.Error()}}, nil
	}
	if s.lobby == nil || s.now < now {
		s.now = max(s.now, now)
		s.openLobby()
	}
	w := s.workers.get(id)
	if seated := s.seats[w.key] != nil; seated && !s.cleared(w.key) && s.seats[w.key] == nil {
		s.openLobby() // its seat has been taken back
	}
	if s.seats[w.key] == nil {
		if d := s.seatWorker(w, until); d.Rung == Refused {
			return Admission{Decision: d}, nil
		}
	}
	seat := s.seats[w.key]
	a := Admission{seat.Decision, hostToAsk(seat.host, w.Size), s.cleared(w.key)}
	if a.Ready {
		w.host, w.placed, w.Exists = seat.host, true, true
		delete(s.seats, w.key)
	}
	return a, s.flush()
}

// openLobby makes a hall that suits any worker, since none is in the way of another.
func (s *Steward) openLobby() {
	s.countOccupants()
	s.lobby = s.hallFor(&need{start: s.now, until: never, worker: true})
}

func (s *Steward) seatWorker(w *worker, until float64) Decision {
	n := &need{key: w.key, size: footprint(w.Size), nodes: 1, project: s.estate.project, start: s.now, until: until, prefers: w.where(s), worker: true, worst: unused}
	if w.Berth.Reserve {
		n.worst = idle
	}
	r := s.climbIn(s.lobby, n)
	if r.Rung == Refused {
		return r.Decision
	}
	if w.cleared.Rung != "" && r.Rung != Recycling {
		r.Decision = w.cleared
	}
	p := r.placements[0]
	s.makeWay(r, "a worker VM")
	s.give(n, r.Decision, p, w.key)
	s.lobby.bays[p.host].taken = jobs.Resources{} // the guard counts it now
	if len(p.victims) > 0 {
		s.lobby = nil
	}
	return r.Decision
}

// Expects reports whether some VM waits for others to leave its room.
func (s *Steward) Expects() bool { return len(s.seats) > 0 }

// WorkerRefused says that the cloud had no room for a VM after all.
func (s *Steward) WorkerRefused(id plan.VMID) {
	if w := s.workers.get(id); w != nil && w.placed {
		s.shun(w.host, w.Size)
	}
}

// drain has as many of an overloaded host's workers take no more tasks as would end the overload, newest first.
func (h *host) drain(workers []*worker, slowdown float64) {
	excess := (slowdown - 1) * float64(h.Physical.CPUs)
	if h.overloaded { // a lack of memory slows nothing that can be measured
		excess = max(excess, 1)
	}
	for _, w := range slices.Backward(workers) {
		if w.slowdown = slowdown; excess > 0 {
			w.drained, excess = h.Name+" is overloaded", excess-float64(w.Size.CPUs)
		}
	}
}
