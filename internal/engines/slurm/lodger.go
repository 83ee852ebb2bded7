package slurm

import (
	"errors"
	"slices"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
)

// A job that is let onto a node is sent back to the queue if it has not started there within
// startWithin. LodgingTime is what its task's timeout must allow for that, beyond its time limit.
const (
	startWithin = 70 * time.Second // Slurm looks at its whole queue once a minute
	LodgingTime = startWithin + 20*time.Second
)

// A lodger is someone else's job that the controller has found room and money for on a node.
type lodger struct {
	m       *machine
	attempt autoscaler.Attempt
	id      string
	since   time.Time // it was last steered, to the node or away; zero while that is under way
	evicted bool
	began   bool
}

func (m *machine) lodge(t *engines.Task) {
	l := &lodger{m: m, attempt: t.Attempt, id: t.Command}
	m.lodgers[l.attempt], m.host.paid[l.id] = l, true
	if until := time.Now().Add(t.Timeout); until.After(m.host.funded) {
		m.host.funded = until
		select {
		case m.host.news <- struct{}{}:
		default:
		}
	}
	m.e.errand(func() func() {
		err := m.e.steer(l.id, m.name, t.Timeout)
		return func() {
			if l.since = time.Now(); err != nil && !errors.Is(err, cluster.ErrBusy) { // else it may have worked
				l.end("could not be given its node: " + err.Error())
			}
		}
	})
}

func (e *Engine) steer(id, node string, funded time.Duration) error {
	queue, err := e.cluster.Queue(e.ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(queue, func(job cluster.Job) bool { return job.State == cluster.Pending && job.ID() == id })
	switch {
	case i < 0 || queue[i].Reservation != "":
		return errors.New("it no longer waits for one")
	case funded > 0 && (queue[i].Limit == 0 || queue[i].Limit+LodgingTime > funded):
		return errors.New("its time limit has been raised")
	}
	if err := e.cluster.Invite(e.ctx, node, queue[i].User); err != nil {
		return err
	}
	return e.cluster.Steer(e.ctx, &queue[i], node)
}

// compare takes the job, if it names a node's reservation, from a listing that was begun at some time.
func (l *lodger) compare(job *cluster.Job, began time.Time) {
	switch {
	case l.since.IsZero() || l.since.After(began):
	case job == nil && l.began, job != nil && job.State.Ended() && job.Nodes == l.m.name:
		l.leave("") // how it fared is its owner's business
	case job == nil || job.State.Ended() || job.Reservation != l.m.name:
		l.leave("did not start on its node")
	case !job.State.Waits():
		l.began = true
	case l.evicted || time.Since(l.since) > startWithin:
		l.since, l.evicted, l.began = time.Time{}, true, false
		l.m.e.errand(func() func() {
			_ = l.m.e.cluster.SendBack(l.m.e.ctx, l.id) // the next listing shows what came of it
			return func() { l.since = time.Now() }
		})
	}
}

// leave is for a job that is seen to be off the node, so that its money goes back.
func (l *lodger) leave(failure string) {
	l.m.host.paid[l.id] = false
	l.end(failure)
}

func (l *lodger) end(failure string) {
	if l.m.lodgers[l.attempt] == l {
		delete(l.m.lodgers, l.attempt)
		l.m.listener.Ended(&engines.Result{Attempt: l.attempt, Failure: failure})
	}
}

// tolerates is false for a job that has named the node's reservation by itself, since no budget
// covers that. One that only waits is sent back instead, if it was once let on or the node is leaving.
func (m *machine) tolerates(job *cluster.Job) bool {
	if (m.unlisted || m.stranger) && job.WasSteered(m.name) { // by the last controller
		m.host.paid[job.ID()] = true
	}
	paid, known := m.host.paid[job.ID()]
	return paid || !job.State.AtWork() && (known || m.dismissed)
}

// isStray is true for a job that waits for the node with no money set aside, as one does that is
// requeued after it has ended there.
func (m *machine) isStray(job *cluster.Job) bool {
	for _, l := range m.lodgers {
		if l.id == job.ID() {
			return false
		}
	}
	return job.State.Waits() && !m.dismissed
}
