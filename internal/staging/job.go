package staging

import (
	"fmt"
	"sync"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/workflow"
)

// A Job is the files of a job that is running.
type Job struct {
	depot  *Depot
	id     store.JobID
	owner  string
	graph  *workflow.Graph
	inputs manifest.Manifest

	mu       sync.RWMutex
	wrote    []bool // by task: it is done, and handed in files
	anyWrote bool
	behind   sync.Map // node to the []workflow.Node whose files pass through it
}

func jobFolder(job store.JobID) string { return fmt.Sprintf("outputs/%d", job) }

// Attach makes a manifest that has passed Check the inputs of a job that is on record. It commits all
// but the last of them, and returns the change that does the rest.
func (d *Depot) Attach(job store.JobID, owner string, inputs manifest.Manifest) (store.Change, error) {
	change := store.StageJob(job, owner)
	for ; len(inputs) > rowsPerCommit; change, inputs = store.Together(), inputs[rowsPerCommit:] {
		if err := d.state.Commit(store.Together(change, store.AddInputs(job, inputs[:rowsPerCommit]))); err != nil {
			return nil, err
		}
	}
	return store.Together(change, store.AddInputs(job, inputs)), nil
}

// Inputs returns what was attached to a job.
func (d *Depot) Inputs(job store.JobID) (manifest.Manifest, error) { return d.state.Inputs(job) }

// Job readies the files of an attached job, for its first run or a later one. It needs no closing.
func (d *Depot) Job(id store.JobID, owner string, g *workflow.Graph) (j *Job, err error) {
	j = &Job{depot: d, id: id, owner: owner, graph: g, wrote: make([]bool, g.Tasks())}
	if j.inputs, err = d.Inputs(id); err != nil {
		return nil, err
	}
	return j, d.state.Writers(id, func(task int32) {
		if int(task) < len(j.wrote) {
			j.wrote[task], j.anyWrote = true, true
		}
	})
}

func (j *Job) hasWritten(n workflow.Node) bool {
	j.mu.RLock()
	defer j.mu.RUnlock()
	return !j.graph.IsBarrier(n) && j.wrote[n]
}

// sources lists the tasks whose files task n receives because it needs them. A task that declares
// no outputs also passes on what it received, as it would in a shared folder.
func (j *Job) sources(n workflow.Node) []workflow.Node {
	const worthKeeping = 16 // a short list saves each task of a long chain a walk to its start
	g := j.graph
	var found []workflow.Node
	seen := map[workflow.Node]bool{}
	add := func(writers ...workflow.Node) {
		for _, w := range writers {
			if !seen[^w] {
				seen[^w], found = true, append(found, w)
			}
		}
	}
	for pending := j.needs(nil, n); len(pending) > 0; {
		p := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[p] {
			continue
		}
		if seen[p] = true; j.hasWritten(p) {
			add(p)
		}
		if !g.IsBarrier(p) && len(g.Spec(p).Outputs) > 0 {
			continue
		}
		if known, ok := j.behind.Load(p); ok {
			add(known.([]workflow.Node)...)
		} else if g.IsBarrier(p) && n != g.Final() { // the final task may run before a barrier is passed
			add(j.sources(p)...)
		} else {
			pending = j.needs(pending, p)
		}
	}
	if g.IsBarrier(n) || len(found) <= worthKeeping && g.Spec(n).Each == nil && len(g.Spec(n).Outputs) == 0 {
		j.behind.Store(n, found)
	}
	return found
}

// needs appends those parents of n that it asked for by name, and not just for a file of theirs.
func (j *Job) needs(to []workflow.Node, n workflow.Node) []workflow.Node {
	g := j.graph
	all := g.IsBarrier(n) || !g.Job().InferNeeds
	var named map[string]bool
	if !all {
		if named = make(map[string]bool, len(g.Spec(n).Needs)); len(g.Spec(n).Needs) == 0 {
			return to
		}
		for _, id := range g.Spec(n).Needs {
			named[id] = true
		}
	}
	for _, parent := range g.Parents(n) {
		if all || j.isNamed(parent.Node, named) {
			to = append(to, parent.Node)
		}
	}
	return to
}

func (j *Job) isNamed(n workflow.Node, ids map[string]bool) bool {
	g := j.graph
	if !g.IsBarrier(n) {
		return ids[g.Spec(n).ID] || ids[g.ID(n)]
	}
	members := g.Parents(n)
	sweep := g.Spec(members[0].Node)
	return sweep == g.Spec(members[len(members)-1].Node) && ids[sweep.ID]
}
