package service

import (
	"sync"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/formats/jobfile"
	"github.com/spillway/spillway/workflow"
)

// An outline is a job's graph. It remembers the tasks that were last asked for by id, since that
// takes a search and a log that is followed asks again and again.
type outline struct {
	*workflow.Graph
	mu    sync.Mutex
	asked map[string]workflow.Node
}

func (o *outline) node(task string) (workflow.Node, error) {
	const mostRemembered = 1000
	o.mu.Lock()
	defer o.mu.Unlock()
	if n, known := o.asked[task]; known {
		return n, nil
	}
	if o.asked == nil || len(o.asked) == mostRemembered {
		o.asked = map[string]workflow.Node{}
	}
	for n := range workflow.Node(o.Tasks()) {
		if o.ID(n) == task {
			o.asked[task] = n
			return n, nil
		}
	}
	return workflow.None, client.Errorf(client.NotFound, "the job has no task %q", task)
}

// A shelf keeps for a while the outline of the ended job that was last looked at.
type shelf struct {
	mu      sync.Mutex
	job     store.JobID
	outline *outline
	clear   *time.Timer
}

const shelfLife = 30 * time.Second

// outlineOf returns the outline of a job, which is nil if it has ended.
func (s *Service) outlineOf(sub store.Submission, j *liveJob) (*outline, error) {
	if j != nil {
		return j.outline, nil
	}
	h := &s.shelf
	h.mu.Lock() // also while it is read, so that ended jobs never fill the memory
	defer h.mu.Unlock()
	if h.job != sub.Run.Job {
		g, err := s.reread(sub.Run.Job)
		if err != nil {
			return nil, err
		}
		h.job, h.outline = sub.Run.Job, &outline{Graph: g}
	}
	if h.clear == nil {
		h.clear = time.AfterFunc(shelfLife, h.empty)
	}
	h.clear.Reset(shelfLife)
	return h.outline, nil
}

func (h *shelf) empty() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.job, h.outline = 0, nil
}

func (s *Service) reread(id store.JobID) (*workflow.Graph, error) {
	text, err := s.state.Document(id)
	if err != nil {
		return nil, err
	}
	job, err := jobfile.Unpack(text)
	if err != nil {
		return nil, err
	}
	inputs, err := s.depot.Inputs(id)
	if err != nil {
		return nil, err
	}
	return link(job, inputs)
}
