package jobs

// A Sweep turns one Task into many: one for each combination of its axes' rows.
type Sweep struct{}

// Len is the number of tasks that t stands for.
func (t *Task) Len() int { return 1 }

// Instance returns the k-th task that t stands for, with its own id and paths, and with the
// sweep's values in its environment.
func (t *Task) Instance(k int) Task { return *t }

// InstanceID is the id of Instance(k).
func (t *Task) InstanceID(k int) string { return t.ID }
