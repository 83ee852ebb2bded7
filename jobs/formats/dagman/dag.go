package dagman

import (
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// A dag is one DAG file as it was written, with what it includes.
type dag struct {
	dir          string // that its paths are relative to
	nodes        []*node
	byName       map[string]*node
	descriptions map[string]*description
	links        []link
	limits       []limit
	options      options
	size         int // in nodes, with inner DAGs expanded
}

// options belong to one run of DAGMan, so a sub-DAG has its own and a splice has none.
type options struct {
	env        []jobs.Var
	appendVars bool
	throttle   limit // on all nodes, if it is positive
}

// A node is a job, or stands for an inner DAG.
type node struct {
	name   string
	at     jobs.Position
	index  int // in its dag's nodes
	dir    string
	file   string       // its submit file or DAG file, or the name of a description
	inline *description // nil if it has a submit file
	inner  *dag

	splice, final, noop, done bool

	pre, post *hook
	preSkip   int // zero is none
	vars      []*vars
	retry     retry
	abort     *abort
	priority  int
	category  string
}

// A description is a submit description, or the reason why it cannot be used.
type description struct {
	*submit.Description
	err   error
	name  string
	users int
}

// A hook is a PRE or POST script.
type hook struct {
	at        jobs.Position
	program   string
	arguments []string
	node      string // what $JOB stands for, if not the node that runs the script

	deferred             bool
	deferStatus, seconds int
	debugFile, debugWhat string
}

// vars are the macros of one VARS line.
type vars struct {
	placement string // PREPEND, APPEND, or empty for the default
	macros    []submit.Macro
}

type retry struct {
	at     jobs.Position
	times  int
	unless []int
}

type abort struct {
	at jobs.Position
	jobs.Abort
}

// A link is a PARENT ... CHILD ... line.
type link struct {
	at                jobs.Position
	parents, children []*node
}

type limit struct {
	at       jobs.Position
	category string
	jobs     int
}
