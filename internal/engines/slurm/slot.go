package slurm

import (
	"fmt"
	"syscall"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/jobs"
)

const (
	// tenure is how long a slot takes one task after another. Short tasks then do not each cost a
	// job, and long ones still take their turns in the queue.
	tenure = time.Minute
	// linger is how long a slot waits for a task.
	linger = time.Second
	// silence is how long a slot whose job is running may be out of contact. It is less than the
	// controller gives an adopted VM.
	silence = 45 * time.Second
	// mostNoShows counts arrays, since all of one may have gone to a single bad node.
	mostNoShows = 3
)

// A shape is what tasks must have in common to follow each other in a slot.
type shape struct {
	owner string
	jobs.Resources
	timeout time.Duration
}

func shapeOf(t *engines.Task) shape { return shape{t.Claim.Owner, t.Claim.Resources, t.Timeout} }

// A slot is one batch job, and the engines.Listener of its worker.
type slot struct {
	m     *machine
	array string // its job's name
	name  string // that, with its index
	// number is its array's in Slurm, once that is known. Anyone can give a job the same name.
	number string
	shape  shape // zero if it was adopted, which suits no task
	// queued is when Slurm was known to have it, and joined when its worker first reported.
	queued, joined time.Time
	silent         time.Time // since when its job has run with no contact
	needed         time.Time // when it last had a task, or one was waiting for it
	inContact      bool
	stranger       bool // it was adopted, and has yet to say what it holds
	served         int
	held           map[autoscaler.Attempt]progress
	// doubtful is the result of a task that a signal ended, which may have been Slurm's.
	doubtful *engines.Result
	doubted  time.Time
}

type progress int

const (
	unclaimed progress = iota // found after a restart
	underWay
	delivered
)

func slotName(job, index string) string { return job + "_" + index }

// addSlot expects a worker. The hub takes each for one that it may have met before.
func (m *machine) addSlot(array, index string, of shape) *slot {
	name := slotName(array, index)
	s := &slot{m: m, array: array, name: name, shape: of, needed: time.Now(), held: map[autoscaler.Attempt]progress{}}
	m.slots[name] = s
	m.e.slots.Adopt(name, hub.Badge(m.e.credential(name)), s)
	return s
}

func (s *slot) busy() bool {
	for _, p := range s.held {
		if p != delivered {
			return true
		}
	}
	return false
}

func (s *slot) coming() bool { return s.joined.IsZero() }

func (s *slot) ready() bool { return s.inContact && time.Since(s.joined) < tenure && !s.busy() }

func (s *slot) suits(t *engines.Task) bool { return shapeOf(t) == s.shape }

func (s *slot) assign(t *engines.Task) {
	s.held[t.Attempt], s.m.holders[t.Attempt] = underWay, s
	s.served++
	s.m.e.slots.Run(s.name, t)
}

func (s *slot) drop(a autoscaler.Attempt) {
	delete(s.held, a)
	delete(s.m.holders, a)
	if s.doubtful != nil && s.doubtful.Attempt == a {
		s.doubtful = nil
	}
	s.m.e.slots.Drop(s.name, a)
	s.m.match()
}

// tend retires a slot that has nothing to do, at once if it may be in the way of other tasks.
func (s *slot) tend(wanted bool) {
	switch {
	case !s.silent.IsZero() && time.Since(s.silent) > silence:
		s.end("lost contact with its Slurm job", "has a Slurm job that cannot reach "+s.m.pool.URL+" from its node: check the pool's callback")
	case wanted || s.stranger || len(s.held) > 0:
		s.needed = time.Now()
	case len(s.m.waiting) > 0 && !s.coming() || time.Since(s.needed) > linger:
		s.retire()
	}
}

// retire turns the worker away, which ends its job. The next survey cancels one that has not begun.
func (s *slot) retire() {
	delete(s.m.slots, s.name)
	for a := range s.held {
		delete(s.m.holders, a)
	}
	s.m.e.slots.Dismiss(s.name)
	s.m.e.surveys.untidy = time.Now()
}

// end reports the attempt under way as lost. If workers keep failing to report, it is not just one
// node's doing, and the failure, if there is one, goes to a task that was waiting.
func (s *slot) end(loss, failure string) {
	s.report(&engines.Result{ExitCode: -1, Failure: loss, Lost: true})
	if s.coming() && failure != "" {
		if s.m.noShows[s.array] = true; len(s.m.noShows) >= mostNoShows && (s.m.host == nil || s.m.host.inContact) {
			s.m.fail(s.shape, 1, failure)
		}
	}
	s.retire()
}

func (s *slot) report(result *engines.Result) {
	for a, p := range s.held {
		if p == underWay {
			own := *result
			own.Attempt, s.held[a] = a, delivered
			s.m.listener.Ended(&own)
		}
	}
}

// compare takes what a listing that was begun at some time says of the slot's job, which may be nil.
func (s *slot) compare(job *cluster.Job, began time.Time) {
	switch {
	case s.queued.IsZero() || s.queued.After(began):
	case job == nil:
		s.end("lost its Slurm job", "")
	case job.State.Ended():
		s.conclude(job)
	case job.State.Waits():
		s.m.reason = job.Reason
	case job.State != cluster.Running && job.State != cluster.Completing || job.Reason == "Prolog":
		s.silent = time.Time{} // it is suspended, or its node is getting ready
	case !s.inContact && s.silent.IsZero():
		s.silent = time.Now()
	case s.doubtful != nil && s.doubted.Before(began) && job.State == cluster.Running:
		s.deliver(s.doubtful)
	}
}

func (s *slot) conclude(job *cluster.Job) {
	const cannotRun, notFound = 126, 127
	failure := ""
	switch {
	case job.State == cluster.OutOfMemory:
		s.report(&engines.Result{ExitCode: -1, Failure: "used more memory than Slurm had given it"})
	case job.State == cluster.TimedOut && s.served == 1:
		s.report(&engines.Result{ExitCode: -1, Failure: "outlasted the time limit of its Slurm job"})
	case job.ExitCode == cannotRun || job.ExitCode == notFound:
		failure = fmt.Sprintf("needs the program %s, which %s cannot run on the node %s: set slurm.program", s.m.pool.Program, job.User, job.Nodes)
	case job.State == cluster.Failed:
		failure = fmt.Sprintf("has a Slurm job, %s, that failed on %s before it reached %s (%s)", job.ID(), job.Nodes, s.m.pool.URL, job.Reason)
	}
	s.end(fmt.Sprintf("lost its Slurm job %s, which is %s", job.ID(), job.State), failure)
}

func (s *slot) deliver(result *engines.Result) {
	s.doubtful = nil
	if s.held[result.Attempt] == underWay {
		s.held[result.Attempt] = delivered
		s.m.listener.Ended(result)
		s.m.match()
	}
}

// post runs f on the loop, unless the slot has been retired by then.
func (s *slot) post(f func()) {
	s.m.e.inbox.Put(func() {
		if s.m.slots[s.name] == s {
			f()
		}
	})
}

// Ended implements engines.Listener. When Slurm ends a job, the task may die before its worker does.
func (s *slot) Ended(result *engines.Result) {
	s.post(func() {
		if signal := syscall.Signal(result.ExitCode - 128); signal == syscall.SIGTERM || signal == syscall.SIGKILL {
			s.doubtful, s.doubted = result, time.Now()
		} else {
			s.deliver(result)
		}
	})
}

// Found implements engines.Listener.
func (s *slot) Found(held []engines.Held) {
	s.post(func() {
		for _, h := range held {
			if s.stranger {
				s.held[h.Attempt], s.m.holders[h.Attempt], s.m.found = unclaimed, s, append(s.m.found, h)
			}
		}
		s.stranger, s.joined = false, time.Now()
		clear(s.m.noShows)
	})
}

// Reachable implements engines.Listener.
func (s *slot) Reachable(yes bool) {
	s.post(func() {
		if s.inContact, s.silent = yes, time.Now(); yes {
			s.silent, s.needed = time.Time{}, time.Now()
			s.m.match()
		}
	})
}

// Enroll implements engines.Listener. Like the three that follow, it concerns only whole VMs.
func (*slot) Enroll([]byte) error { return nil }

// Booting implements engines.Listener.
func (*slot) Booting() {}

// Failed implements engines.Listener.
func (*slot) Failed(error, string) {}

// Rated implements engines.Listener.
func (*slot) Rated(float64) {}
