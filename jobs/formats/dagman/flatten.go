package dagman

import (
	"strings"

	"github.com/spillway/spillway/jobs"
)

// A step is a node in its place in the whole workflow. It becomes a task.
type step struct {
	*node
	id      string
	scope   *scope
	parents []int32
	// checks are files that were read beforehand, and that earlier steps may have written again.
	checks []string
}

// A scope is what the DAGs around a node mean for it.
type scope struct {
	prefix  string // of ids, such as "outer+inner+"
	run     string // the part of prefix that ends with the nearest sub-DAG
	spliced bool
	options
	priority, retries int
}

// name is what the step's own run of DAGMan would call it.
func (s *step) name() string { return s.id[len(s.scope.run):] }

// retries counts those of the sub-DAGs around the step too: each gives it a fresh set of attempts.
func (s *step) retries() int { return combineRetries(s.retry.times, s.scope.retries) }

func combineRetries(inner, outer int) int { return min((inner+1)*(outer+1)-1, 1<<30) }

// group names a category. One that begins with + is shared by all splices.
func (s *scope) group(category string) string {
	if strings.HasPrefix(category, "+") {
		return s.run + category
	}
	return s.prefix + category
}

// ends are the steps at which links to a node, splice or sub-DAG arrive and leave.
type ends struct{ first, last []int32 }

// A flattener expands splices and sub-DAGs in place.
type flattener struct {
	*notes
	steps        []step
	limits       map[string]int
	nestedGroups []limit // the categories of sub-DAG nodes
	edges, bytes int
}

func (f *flattener) place(d *dag, s scope) (ends, error) {
	placed := make([]ends, len(d.nodes))
	for i, n := range d.nodes {
		var err error
		if placed[i], err = f.placeNode(n, &s); err != nil {
			return ends{}, err
		}
	}
	hasParent, hasChild := make([]bool, len(placed)), make([]bool, len(placed))
	for _, l := range d.links {
		for _, child := range l.children {
			for _, parent := range l.parents {
				hasParent[child.index], hasChild[parent.index] = true, true
				if err := f.connect(placed[parent.index].last, placed[child.index].first, l.at); err != nil {
					return ends{}, err
				}
			}
		}
	}
	// An outer DAG's limits come last, so they win.
	for _, l := range d.limits {
		f.limits[s.group(l.category)] = l.jobs
	}
	var whole ends
	for i, e := range placed {
		if !hasParent[i] {
			whole.first = append(whole.first, e.first...)
		}
		if !hasChild[i] {
			whole.last = append(whole.last, e.last...)
		}
	}
	return whole, nil
}

func (f *flattener) placeNode(n *node, s *scope) (ends, error) {
	if err := f.spend(len(s.prefix)+len(n.name), n.at); err != nil {
		return ends{}, err
	}
	switch {
	case n.final && s.spliced:
		return ends{}, n.at.Errorf("a splice cannot have a FINAL node")
	case n.inner == nil:
		return f.add(n, s.prefix+n.name, s), nil
	case len(n.inner.nodes) == 0: // a step in its place keeps its parents before its children
		empty := *n
		empty.noop = true
		return f.add(&empty, s.prefix+n.name, s), nil
	case n.splice:
		inner := *s
		inner.prefix, inner.spliced = s.prefix+n.name+"+", true
		return f.place(n.inner, inner)
	}
	return f.placeSubDAG(n, s)
}

func (f *flattener) add(n *node, id string, s *scope) ends {
	only := []int32{int32(len(f.steps))}
	f.steps = append(f.steps, step{node: n, id: id, scope: s})
	return ends{only, only}
}

func (f *flattener) connect(parents, children []int32, at jobs.Position) error {
	if f.edges += max(len(parents)*len(children), 1); f.edges > maxEdges {
		return at.Errorf("the workflow is past the limit of %d edges: put a NOOP node between many parents and many children", maxEdges)
	}
	for _, child := range children {
		f.steps[child].parents = append(f.steps[child].parents, parents...)
	}
	return nil
}

func (f *flattener) spend(bytes int, at jobs.Position) error {
	if f.bytes += bytes; f.bytes > maxBytes {
		return at.Errorf("the workflow's names and commands are past the limit of %d GiB", maxBytes>>30)
	}
	return nil
}
