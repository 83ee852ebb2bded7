// Package jobs describes work as its owner wrote it: tasks, sweeps, files and terms.
// The readers under jobs/formats produce a Job, and package workflow links it into a DAG.
package jobs

import (
	"time"

	"github.com/spillway/spillway/sla"
)

// A Job is a set of tasks under one deadline and budget.
type Job struct {
	Name  string
	Dir   string // absolute; tasks run here, and relative paths start here
	Terms sla.Terms
	Tasks []Task
	// InferNeeds makes a task depend on whichever task writes a file that it reads.
	InferNeeds bool
	// Strict makes a command fail when one of its lines does, or a program in a pipeline.
	// Otherwise, as in the shell, only the last counts.
	Strict bool
	// DoneStaysDone makes a resumed run keep a finished task's result even if its files or the
	// environment have changed. It is for workflows that clean up after themselves.
	DoneStaysDone bool
	// Limits caps how many tasks of a Group run at once.
	Limits map[string]int
	// Obstacles say why the job cannot be run, although it can be inspected and simulated.
	Obstacles []*Error
	// Warnings tell of values that a reader repaired.
	Warnings []string
}

// A Task is one command or, with Each, a sweep of them that stays unexpanded until needed.
type Task struct {
	ID string
	// Kind groups the tasks whose runtimes predict each other. If empty it follows from ID.
	Kind  string
	At    Position
	Run   string // for /bin/sh
	Env   []Var
	Image string
	Each  *Sweep

	Needs           []string // ids of tasks; a sweep's id stands for all of its tasks
	Inputs, Outputs []File
	Arrival         time.Duration // the earliest start, counted from submission

	Resources
	Runtime     time.Duration // an estimate, on a 1000 MIPS core
	HasRuntime  bool
	PrivateOnly bool

	Retries  int
	Timeout  time.Duration // of one attempt; zero is none
	Priority int           // among ready tasks, the higher goes first
	Group    string        // a key of Job.Limits
	// NoRetryOn lists the exit codes that fail the task at once.
	NoRetryOn []int
	AbortOn   *Abort
	// Final makes the task run after all others, however they ended. Its outcome is the job's.
	Final bool
	// External marks another scheduler's job, which Spillway only finds room for and never stops.
	// Run is its id there, and Timeout the longest that it can hold a VM.
	External bool
}

// An Abort stops the whole job, all but its final task, when a task exits with Code.
type Abort struct {
	Code    int
	Success bool // the job then counts as done
}

// A Var is an environment variable.
type Var struct{ Name, Value string }

// A File is a path that a task reads or writes, with its size if that is known beforehand.
type File struct {
	Path  string
	Bytes int64
}

// Resources are what a task holds while it runs, or what a VM has to give.
type Resources struct {
	CPUs   int32 // at least 1
	GPUs   int32
	Memory int64 // bytes
}

// Covers reports whether r is enough for need.
func (r Resources) Covers(need Resources) bool {
	return r.CPUs >= need.CPUs && r.Memory >= need.Memory && r.GPUs >= need.GPUs
}

// Plus returns the sum of r and o.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.GPUs + o.GPUs, r.Memory + o.Memory}
}

// Minus returns what is left of r without o.
func (r Resources) Minus(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.GPUs - o.GPUs, r.Memory - o.Memory}
}
