package client

import "time"

// A TaskState is how far a task has come.
type TaskState string

// A TaskSkipped task did not run because one before it failed, or because its job ended early.
const (
	TaskWaiting TaskState = "waiting"
	TaskRunning TaskState = "running"
	TaskDone    TaskState = "done"
	TaskFailed  TaskState = "failed"
	TaskSkipped TaskState = "skipped"
)

// A Task is one command of a job.
type Task struct {
	ID       string    `json:"id"`
	State    TaskState `json:"state" enum:"waiting,running,done,failed,skipped"`
	Run      string    `json:"run"`
	Attempts int       `json:"attempts" doc:"How many have started"`
	VM       string    `json:"vm,omitzero"`
	Start    time.Time `json:"start,omitzero" doc:"As planned, while the task waits"`
	End      time.Time `json:"end,omitzero" doc:"As planned, until the task ends"`
	Reason   string    `json:"reason,omitzero" doc:"How its last attempt failed"`
}

// A TaskQuery selects a job's tasks, which come in the job's order.
type TaskQuery struct {
	Paging
	State  TaskState `query:"state" enum:"waiting,running,done,failed,skipped"`
	Prefix string    `query:"prefix" maxLength:"4096" doc:"Only tasks whose ids start with this"`
}

// An Attempt is a try at a task that has ended.
type Attempt struct {
	Seq      int64     `json:"seq" doc:"Rises in the order of ending"`
	Task     string    `json:"task"`
	Number   int       `json:"number" doc:"Counts from 1"`
	VM       string    `json:"vm"`
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	Outcome  string    `json:"outcome" enum:"done,failed,lost,canceled"`
	ExitCode int       `json:"exit_code"`
	LogBytes int64     `json:"log_bytes" doc:"How much it printed"`
}

// An AttemptQuery selects a job's ended attempts, which come in the order of ending. Its Cursor is
// the Seq, in decimal, of the last one seen, so a reader can come back for more.
type AttemptQuery struct {
	Paging
	Task string `query:"task" maxLength:"4096"`
}

// MaxLogChunk is the most bytes in one Log.
const MaxLogChunk = 1 << 20

// A LogQuery selects part of what an attempt printed.
type LogQuery struct {
	Task    string `query:"task" required:"true" maxLength:"4096"`
	Attempt int    `query:"attempt" minimum:"0" doc:"The latest, if absent"`
	Offset  int64  `query:"offset" minimum:"0"`
}

// A Log is part of what an attempt printed. To follow it, ask again from Offset plus the length of
// Data, until Complete is set.
type Log struct {
	Task     string `json:"task"`
	Attempt  int    `json:"attempt" doc:"0 if the task has not started"`
	Offset   int64  `json:"offset"`
	Data     []byte `json:"data"`
	Size     int64  `json:"size" doc:"Of the whole log so far"`
	Complete bool   `json:"complete" doc:"The attempt has ended, and nothing follows this part"`
}
