package client

import (
	"encoding/json"
	"time"
)

// A JobState is how far a job has come.
type JobState string

// A job that is neither JobPlanning nor JobRunning has ended.
const (
	JobPlanning   JobState = "planning"
	JobRunning    JobState = "running"
	JobDone       JobState = "done"
	JobFailed     JobState = "failed"
	JobCanceled   JobState = "canceled"
	JobRefused    JobState = "refused"
	JobOverBudget JobState = "over budget"
)

// Ended reports whether a job in this state will run nothing more, unless it is retried.
func (s JobState) Ended() bool { return s != JobPlanning && s != JobRunning }

// A Job is a job's terms, progress and bill. Money is in the currency of the pools' prices.
type Job struct {
	ID    string   `json:"id"`
	Name  string   `json:"name"`
	Owner string   `json:"owner"`
	State JobState `json:"state" enum:"planning,running,done,failed,canceled,refused,over budget"`
	Why   string   `json:"why,omitzero" doc:"The reason, for a job that ended early"`

	Policy   string    `json:"policy"`
	Deadline time.Time `json:"deadline,omitzero"`
	Budget   *float64  `json:"budget,omitzero"`

	Tasks     TaskCounts `json:"tasks"`
	Submitted time.Time  `json:"submitted"`
	Finish    time.Time  `json:"finish,omitzero" doc:"When the job ended, or is expected to"`
	Released  time.Time  `json:"released,omitzero" doc:"When its owner fetched or gave up its outputs. Until then, a job that has any is kept"`
	AtRisk    bool       `json:"at_risk" doc:"The job may miss its deadline"`
	Unmet     string     `json:"unmet,omitzero" doc:"Only in the reply to an amendment: why the new terms, which stand all the same, cannot be met"`

	Spent    float64 `json:"spent" doc:"The bill so far"`
	Egress   float64 `json:"egress" doc:"The part of spent that moved files"`
	Expected float64 `json:"expected" doc:"The expected bill at the end"`
	Quote    *Quote  `json:"quote,omitzero"`
}

// TaskCounts counts tasks by state.
type TaskCounts struct {
	Total   int `json:"total"`
	Waiting int `json:"waiting"`
	Running int `json:"running"`
	Done    int `json:"done"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// A Quote is what a job was expected to take and to cost when it was accepted.
type Quote struct {
	Finish time.Time `json:"finish"`
	Cost   float64   `json:"cost"`
	Notes  []string  `json:"notes,omitzero" doc:"What the quote assumes or leaves out"`
}

// MaxSubmission is the most bytes in a Submission's JSON.
const MaxSubmission = 256 << 20

// A Submission is a job whose inputs have been uploaded.
type Submission struct {
	Job        json.RawMessage `json:"job" doc:"A job file in JSON, with no dir, globs or CSV files"`
	Inputs     []File          `json:"inputs,omitzero"`
	BestEffort bool            `json:"best_effort,omitzero" doc:"Run even if the terms cannot be met; the budget still holds"`
}

// NoDeadline as an Amendment's Deadline frees a job of the one that it has.
const NoDeadline = "none"

// An Amendment changes a job's terms. What it leaves out stays as it is.
type Amendment struct {
	Deadline string   `json:"deadline,omitzero" doc:"A span from now such as 2h, a date and time in RFC 3339, or none"`
	Budget   *float64 `json:"budget,omitzero" minimum:"0"`
}

// An Explanation says in plain words why things stand as they do, a sentence to a line.
type Explanation struct {
	Job   string   `json:"job"`
	Task  string   `json:"task,omitzero"`
	Lines []string `json:"lines"`
}

// A JobQuery selects jobs, which come newest first. Its zero fields select everything.
type JobQuery struct {
	Paging
	Owner string   `query:"owner" doc:"For admins; others see only their own jobs"`
	State JobState `query:"state" enum:"planning,running,done,failed,canceled,refused,over budget"`
}
