package slurm

import (
	"time"

	"github.com/spillway/spillway/internal/engines/slurm/cluster"
)

// Workers report by themselves, so the queue is needed only to see what has gone wrong, unless
// something waits on it.
const (
	surveyEvery = 5 * time.Second
	searchEvery = time.Second
	sweepEvery  = 30 * time.Second
)

type surveys struct {
	began    time.Time
	underWay bool
	// untidy is when a job last became one that may have to be canceled.
	untidy time.Time
	swept  time.Time
}

func (e *Engine) surveyIfDue() {
	since := time.Since(e.surveys.began)
	if e.surveys.underWay || since < searchEvery {
		return
	}
	due := e.surveys.untidy.After(e.surveys.began) && since > surveyEvery
	for _, m := range e.machines {
		due = due || m.searches() || since > surveyEvery && (len(m.slots) > 0 || m.host != nil)
	}
	if !due {
		return
	}
	began := time.Now()
	e.surveys.began, e.surveys.underWay = began, true
	e.errand(func() func() {
		queue, err := e.cluster.Queue(e.ctx)
		return func() {
			if e.surveys.underWay = false; err == nil {
				e.tidy(e.compare(queue, began))
			} else {
				e.surveys.untidy = time.Now()
			}
		}
	})
}

// searches reports whether the machine waits for news that only the queue has.
func (m *machine) searches() bool {
	for _, s := range m.slots {
		if !s.silent.IsZero() || s.doubtful != nil {
			return true
		}
	}
	for _, l := range m.lodgers {
		if !l.began { // one that has may run for days
			return true
		}
	}
	return m.unlisted
}

// compare sets a listing against the slots and the nodes, both ways. It returns the jobs to cancel,
// and those to send back to the queue.
func (e *Engine) compare(queue []cluster.Job, began time.Time) (unwanted, strays []string) {
	slots, others := map[string]*cluster.Job{}, map[string]*cluster.Job{}
	for i := range queue {
		job, wanted := &queue[i], true
		if vm := e.vmOf(job); vm != "" {
			if wanted = e.machines[vm].claims(job); wanted {
				slots[slotName(job.Name, job.Index)] = job
			}
		} else if m := e.machines[job.Reservation]; m != nil && m.host != nil {
			if others[job.ID()], wanted = job, m.tolerates(job); wanted && m.isStray(job) {
				strays = append(strays, job.ID())
			}
		}
		if !wanted && (job.State.Waits() || job.State.AtWork()) {
			unwanted = append(unwanted, job.ID())
		}
	}
	for _, m := range e.machines {
		for _, s := range m.slots {
			s.compare(slots[s.name], began)
		}
		for _, l := range m.lodgers {
			l.compare(others[l.id], began)
		}
		m.listed()
	}
	return unwanted, strays
}

// tidy takes no notice of errors, since the next survey sees what is left.
func (e *Engine) tidy(unwanted, strays []string) {
	if len(unwanted)+len(strays) == 0 {
		return
	}
	e.surveys.untidy = time.Now()
	e.running.Go(func() {
		_ = e.cluster.Cancel(e.ctx, unwanted)
		for _, id := range strays {
			_ = e.cluster.SendBack(e.ctx, id)
		}
	})
}

// claims reports whether a job is one of the machine's slots. An adopted machine takes back those
// that have begun. The others hold no task, and are not needed.
func (m *machine) claims(job *cluster.Job) bool {
	if m == nil {
		return false
	}
	s := m.slots[slotName(job.Name, job.Index)]
	if m.unlisted && job.State.AtWork() {
		s = m.addSlot(job.Name, job.Index, shape{})
		s.stranger, s.queued, s.silent = true, time.Now(), time.Now()
	}
	return s != nil && (s.number == "" || s.number == job.Number)
}
