package workflow

import (
	"slices"

	"github.com/spillway/spillway/jobs"
)

// An Option changes how Build works.
type Option func(*builder)

// WithDisk lets Build see the files that a job reads from outside itself. The function is given
// a path or pattern as the job states it, and returns the size of the largest file there.
// If the job can run and infers its needs, an input that is not found is refused.
func WithDisk(stat func(path string) (bytes int64, found bool)) Option {
	return func(b *builder) { b.stat = stat }
}

// A builder holds what is needed only while a Graph is made.
type builder struct {
	*Graph
	stat     func(string) (int64, bool)
	runnable bool
	nodes    int
	has      contents
	ids      directory
	needs    table[int32] // by entry: indexes in ids.names
	outputs  index
	arcs     []arc
	readings []reading
	groups   []*group
	sweeps   map[int32]*group // by entry
	folders  map[string]*folder
	matcher  matcher
}

// contents spare Build the passes over a long job that would find nothing.
type contents struct {
	sweeps, inputs, final bool
	outputs               int
}

type arc struct {
	parent, child Node
	bytes         float64
}

type reading struct {
	task Node
	file int32
}

// Build links and validates a job, which must not change afterwards. Its errors are *jobs.Error.
func Build(job *jobs.Job, options ...Option) (*Graph, error) {
	b := &builder{
		Graph:   &Graph{job: job, final: None},
		sweeps:  map[int32]*group{},
		folders: map[string]*folder{},
	}
	b.runnable = len(b.Obstacles()) == 0
	for _, option := range options {
		option(b)
	}
	steps := []func() error{b.number, b.describe, b.linkNeeds, b.indexOutputs, b.linkInputs, b.connect, b.sort}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return b.Graph, nil
}

// number gives each task its node, and notes what the job contains.
func (b *builder) number() error {
	tasks := b.job.Tasks
	b.first, b.needs.start = make([]Node, len(tasks)), make([]int32, len(tasks)+1)
	for e := range tasks {
		t, size := &tasks[e], tasks[e].Len()
		if size > jobs.MaxTasks-b.tasks {
			return t.At.Errorf("task %q takes the job past the limit of %d tasks", t.ID, jobs.MaxTasks)
		}
		b.first[e], b.needs.start[e+1] = Node(b.tasks), b.needs.start[e]+int32(len(t.Needs))
		b.tasks += size
		b.has.sweeps, b.has.inputs, b.has.final = b.has.sweeps || t.Each != nil, b.has.inputs || hasInputs(t), b.has.final || t.Final && size > 0
		b.has.outputs += size * len(t.Outputs)
	}
	if b.nodes = b.tasks; b.tasks == 0 {
		var at jobs.Position
		if len(tasks) > 0 {
			at = tasks[0].At
		}
		return at.Errorf("the job has no tasks")
	}
	if b.has.sweeps {
		b.entries = make([]int32, 0, b.tasks)
		for e := range tasks {
			for range tasks[e].Len() {
				b.entries = append(b.entries, int32(e))
			}
		}
	}
	return nil
}

func (b *builder) describe() (err error) {
	sideBySide(b.takeGists, func() { err = b.indexIDs() })
	return err
}

// each visits, expanded, the tasks whose entries are wanted.
func (b *builder) each(wanted func(*jobs.Task) bool, visit func(Node, *jobs.Task) error) error {
	var task jobs.Task
	for n := range Node(b.Tasks()) {
		if !wanted(b.Spec(n)) {
			continue
		}
		task = b.Task(n)
		if err := visit(n, &task); err != nil {
			return err
		}
	}
	return nil
}

// connect turns all that the tasks wait for into the tables of edges and files.
func (b *builder) connect() error {
	for _, g := range b.groups {
		b.join(g)
	}
	if err := b.placeFinal(); err != nil {
		return err
	}
	b.parents = tabulate(b.nodes, func(yield func(Node, Edge) bool) {
		b.eachArc(func(a arc) { yield(a.child, Edge{a.parent, a.bytes}) })
	})
	b.parents.tidy(distinctEdges)
	b.arcs, b.ids, b.needs = nil, directory{}, table[int32]{}
	if err := b.passFiles(); err != nil {
		return err
	}
	b.children = tabulate(b.nodes, func(yield func(Node, Edge) bool) {
		for n := range Node(b.nodes) {
			for _, p := range b.Parents(n) {
				yield(p.Node, Edge{n, p.Bytes})
			}
		}
	})
	b.tabulateFiles()
	return nil
}

// placeFinal puts the final task, if there is one, after every task that nothing waits for.
func (b *builder) placeFinal() error {
	if !b.has.final {
		return nil
	}
	for n := range Node(b.Tasks()) {
		if !b.Spec(n).Final {
			continue
		}
		if b.final != None {
			return b.Spec(n).At.Errorf("tasks %q and %q are both final, and only one can run last", b.ID(b.final), b.ID(n))
		}
		b.final = n
	}
	awaited, waiter := make([]bool, b.nodes), None
	b.eachArc(func(a arc) {
		if awaited[a.parent] = true; a.parent == b.final && waiter == None {
			waiter = b.waiterBehind(a.child)
		}
	})
	if waiter != None {
		return b.Spec(waiter).At.Errorf("task %q needs %q, which is final and so runs last", b.ID(waiter), b.ID(b.final))
	}
	for n := range Node(b.Tasks()) {
		if !awaited[n] && n != b.final {
			b.arcs = append(b.arcs, arc{parent: n, child: b.final})
			b.ordering++
		}
	}
	return nil
}

// waiterBehind returns n if it is a task, and otherwise a task that waits for it.
func (b *builder) waiterBehind(n Node) Node {
	if !b.IsBarrier(n) {
		return n
	}
	return b.arcs[slices.IndexFunc(b.arcs, func(a arc) bool { return a.parent == n })].child
}
