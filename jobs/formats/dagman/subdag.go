package dagman

import "slices"

// placeSubDAG expands a sub-DAG as a splice is expanded, and then does what it can of what DAGMan
// does for the sub-DAG as one node.
func (f *flattener) placeSubDAG(n *node, s *scope) (ends, error) {
	f.checkSubDAG(n, s)
	prefix := s.prefix + n.name + "+"
	inner := scope{
		prefix: prefix, run: prefix, options: n.inner.options,
		priority: s.priority + n.priority, retries: combineRetries(n.retry.times, s.retries),
	}
	inner.env = slices.Concat(s.env, inner.env)
	e, err := f.place(n.inner, inner)
	if err != nil {
		return ends{}, err
	}
	for _, i := range e.first {
		f.steps[i].checks = append(f.steps[i].checks, within(n.dir, n.file))
	}
	if n.pre != nil {
		carrier, added := f.carrier(n, s, e.first, "PRE")
		carrier.pre = n.pre.on(prefix[len(s.run) : len(prefix)-1])
		if added != nil {
			e.first, err = added, f.connect(added, e.first, n.at)
		}
	}
	if n.post != nil && err == nil {
		f.warn(n.post.at, "the POST script of a sub-DAG may not run if a node within it fails")
		carrier, added := f.carrier(n, s, e.last, "POST")
		carrier.post = n.post.on(prefix[len(s.run) : len(prefix)-1])
		if added != nil {
			e.last, err = added, f.connect(e.last, added, n.at)
		}
	}
	return e, err
}

func (f *flattener) checkSubDAG(n *node, s *scope) {
	if n.abort != nil {
		f.unsupported(n.abort.at, "ABORT-DAG-ON for a sub-DAG")
	}
	if n.retry.unless != nil {
		f.unsupported(n.retry.at, "UNLESS-EXIT for a sub-DAG")
	}
	if n.retry.times > 0 && (n.pre != nil || n.post != nil) {
		f.unsupported(n.retry.at, "RETRY for a sub-DAG that has a PRE or POST script")
	}
	if n.pre != nil && n.preSkip != 0 {
		f.unsupported(n.at, "PRE_SKIP for a sub-DAG")
	}
	if s.throttle.jobs > 0 {
		f.unsupported(s.throttle.at, s.throttle.category+" in a DAG that has sub-DAGs")
	}
	if n.category != "" {
		f.nestedGroups = append(f.nestedGroups, limit{at: n.at, category: s.group(n.category)})
	}
}

// carrier returns the node that is to run a sub-DAG's script. It is the one step at that end of
// the sub-DAG, if the script fits there, and otherwise a step that is added for it.
func (f *flattener) carrier(sub *node, s *scope, end []int32, when string) (carrier *node, added []int32) {
	if len(end) == 1 {
		if only := &f.steps[end[0]]; only.isPlain(when) && only.dir == sub.dir {
			only.node = new(*only.node) // other copies of the DAG share the original
			return only.node, nil
		}
	}
	carrier = &node{at: sub.at, dir: sub.dir, noop: true, priority: sub.priority}
	return carrier, f.add(carrier, s.prefix+sub.name+"."+when, s).first
}

// isPlain reports whether giving the step a PRE or POST script would change nothing else about it.
func (s *step) isPlain(when string) bool {
	if when == "PRE" && (s.pre != nil || s.post != nil) || when == "POST" && s.post != nil {
		return false
	}
	return !s.done && s.preSkip == 0 && s.retries() == 0 && len(s.scope.env) == 0
}

func (h hook) on(node string) *hook {
	h.node = node
	return &h
}
