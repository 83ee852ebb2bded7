package imported

import "github.com/spillway/spillway/jobs"

// Links collects the declared dependencies among a list of tasks.
type Links struct {
	tasks   []jobs.Task
	index   map[string]int32
	parents [][]int32
}

// NewLinks indexes tasks by id, and refuses a missing or repeated one.
func NewLinks(tasks []jobs.Task) (*Links, error) {
	l := &Links{tasks, make(map[string]int32, len(tasks)), make([][]int32, len(tasks))}
	for i := range tasks {
		t := &tasks[i]
		if t.ID == "" {
			return nil, t.At.Errorf("this task has no id")
		}
		if first, taken := l.index[t.ID]; taken {
			return nil, t.At.Errorf("the id %q is already used at %s", t.ID, tasks[first].At)
		}
		l.index[t.ID] = int32(i)
	}
	return l, nil
}

// Alias lets name stand for the i-th task too, unless it already stands for a task.
func (l *Links) Alias(name string, i int) {
	if _, taken := l.index[name]; !taken {
		l.index[name] = int32(i)
	}
}

// Find returns the index of the task with this id.
func (l *Links) Find(id string) (int, bool) {
	i, ok := l.index[id]
	return int(i), ok
}

// Add records that child waits for parent, as declared at a place in the file.
func (l *Links) Add(parent, child string, at jobs.Position) error {
	p, ok := l.index[parent]
	if !ok {
		return at.Errorf("%q has the parent %q, but no task has that id", child, parent)
	}
	c, ok := l.index[child]
	if !ok {
		return at.Errorf("%q has the child %q, but no task has that id", parent, child)
	}
	l.parents[c] = append(l.parents[c], p)
	return nil
}

// SetNeeds gives each task its parents, once each and in the order declared.
func (l *Links) SetNeeds() {
	lastChild := make([]int, len(l.tasks)) // counted from 1
	for c, parents := range l.parents {
		distinct := parents[:0]
		for _, p := range parents {
			if lastChild[p] != c+1 {
				lastChild[p] = c + 1
				distinct = append(distinct, p)
			}
		}
		if l.parents[c] = distinct; len(distinct) == 0 {
			continue
		}
		needs := make([]string, len(distinct))
		for k, p := range distinct {
			needs[k] = l.tasks[p].ID
		}
		l.tasks[c].Needs = needs
	}
}

// Parents returns the indexes of the i-th task's parents. They are distinct after SetNeeds.
func (l *Links) Parents(i int) []int32 { return l.parents[i] }
