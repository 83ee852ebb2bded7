package sla

// A Lesson is what finished tasks have shown about one kind of task. Lessons are stored by job
// name and handed to that job's next run.
type Lesson struct {
	Kind string
	// Stated tells what was measured: the ratio of runtime to the task's own estimate or, for
	// tasks that state none, the runtime in seconds on a 1000 MIPS core.
	Stated  bool
	Samples float64
	// Mean and Spread are the mean and standard deviation of the measure's natural logarithm.
	Mean, Spread float64
	Profile      Profile
}
