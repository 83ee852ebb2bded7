// Package trace is the record of what happened in a run, real or simulated.
package trace

// A Trace lists every VM and every attempt. Times are seconds from the first submission.
type Trace struct {
	Cost     float64 `json:"cost"`
	Makespan float64 `json:"makespan"`
	Jobs     []Job   `json:"jobs"`
	VMs      []VM    `json:"vms"`
	Runs     []Run   `json:"runs"`
}

// A Job is one job's terms and result.
type Job struct {
	Name      string   `json:"name"`
	Submitted float64  `json:"submitted"`
	Ended     float64  `json:"ended"`
	Deadline  *float64 `json:"deadline,omitempty"`
	Budget    *float64 `json:"budget,omitempty"`
	Cost      float64  `json:"cost"`
	Egress    float64  `json:"egress"` // the part of Cost paid for moving files
	// Carried is what the runs that this one resumes had spent. Done counts their tasks too.
	Carried float64 `json:"carried,omitempty"`
	Done    int     `json:"done"`
}

// A VM is billed from Requested to Released.
type VM struct {
	ID        string  `json:"id"`
	Pool      string  `json:"pool"`
	Type      string  `json:"type"`
	Spot      bool    `json:"spot,omitempty"`
	Requested float64 `json:"requested"`
	Ready     float64 `json:"ready"` // when it could take tasks
	Released  float64 `json:"released"`
	Cost      float64 `json:"cost"`
}

// A Run is one attempt at a task.
type Run struct {
	Job     int     `json:"job,omitempty"` // index in Trace.Jobs
	Node    int32   `json:"-"`             // the task's node in its job's graph
	Task    string  `json:"task"`
	VM      string  `json:"vm"`
	Start   float64 `json:"start"`
	End     float64 `json:"end"`
	Outcome Outcome `json:"outcome"`
	Egress  float64 `json:"egress,omitempty"` // what its files cost to move
}

// An Outcome is how an attempt ended.
type Outcome string

// Only Failed counts against a task's retries.
const (
	Done     Outcome = "done"
	Failed   Outcome = "failed"
	Lost     Outcome = "lost" // its VM vanished or was reclaimed
	Canceled Outcome = "canceled"
)
