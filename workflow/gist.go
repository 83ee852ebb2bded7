package workflow

import (
	"bytes"
	"cmp"

	"github.com/spillway/spillway/jobs"
)

// A gist is what a scheduler keeps asking about a task. It visits tasks in no useful order, and
// would wait on memory for most of its time if it had to ask the tasks themselves.
type gist struct {
	runtime float64 // seconds; negative if none is stated
	kind    int32   // in Graph.kinds
	shape   int32   // an entry
}

// Shape returns task n or an earlier one that has the same Resources, PrivateOnly, Arrival, Timeout,
// Priority, Group, AbortOn and External. For those it is quicker than Spec, since many tasks share one.
func (g *Graph) Shape(n Node) *jobs.Task { return &g.job.Tasks[g.gists[g.entry(n)].shape] }

func sameShape(a, b *jobs.Task) bool {
	return a.Resources == b.Resources && a.PrivateOnly == b.PrivateOnly && a.Arrival == b.Arrival && a.Timeout == b.Timeout &&
		a.Priority == b.Priority && a.Group == b.Group && a.AbortOn == b.AbortOn && a.External == b.External
}

// Runtime returns the runtime that task n states, in seconds, if it states one.
func (g *Graph) Runtime(n Node) (seconds float64, stated bool) {
	seconds = g.gists[g.entry(n)].runtime
	return seconds, seconds >= 0
}

// takeGists sorts the tasks into kinds. One shares its shape with the last of its kind, if it can.
func (b *builder) takeGists() {
	tasks, kinds := b.job.Tasks, map[string]int32{}
	b.gists = make([]gist, len(tasks))
	var shapes []int32 // by kind
	var name []byte
	for e := range tasks {
		t := &tasks[e]
		name = appendKind(name[:0], t)
		kind, known := kinds[string(name)]
		if !known {
			kind, b.kinds, shapes = int32(len(b.kinds)), append(b.kinds, string(name)), append(shapes, b.gists[max(e-1, 0)].shape)
			kinds[b.kinds[kind]] = kind
		}
		if !sameShape(t, &tasks[shapes[kind]]) {
			shapes[kind] = int32(e)
		}
		if b.gists[e] = (gist{-1, kind, shapes[kind]}); t.HasRuntime {
			b.gists[e].runtime = max(0, t.Runtime.Seconds())
		}
	}
}

// appendKind names a task's kind, in an empty buffer. Unless stated, it is the id without its numbers.
func appendKind(name []byte, t *jobs.Task) []byte {
	if t.Kind != "" || t.Each != nil {
		return append(name, cmp.Or(t.Kind, t.ID)...)
	}
	for _, c := range []byte(t.ID) {
		if (c < '0' || c > '9') && (len(name) > 0 || !isSeparator(rune(c))) {
			name = append(name, c)
		}
	}
	if len(name) == 0 {
		return append(name, "task"...)
	}
	return bytes.TrimRightFunc(name, isSeparator)
}

func isSeparator(r rune) bool {
	return r == '-' || r == '_' || r == '.' || r == ':' || r == '/' || r == '+' || r == ' '
}
