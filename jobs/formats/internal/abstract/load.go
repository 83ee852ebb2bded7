package abstract

import (
	"path/filepath"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/source"
)

// MaxDepth limits how deep sub-workflows nest.
const MaxDepth = 32

var unread = imported.Repair{Noun: "sub-workflow", Remedy: "left unread, at one task each"}

// load parses a file and, once each, those below it.
func (c *compiler) load(f *source.File, depth int) (*document, error) {
	w, err := c.parse(f)
	if err != nil {
		return nil, err
	}
	if len(w.Jobs) == 0 {
		return nil, f.Errorf("the workflow has no jobs")
	}
	d := &document{Workflow: w, height: -1}
	c.loaded[realPath(f.Path)] = d
	c.catalog.Absorb(&w.Catalog)
	for _, o := range w.Obstacles {
		c.obstacles.add(o.At, "%v", o.Err)
	}
	c.noteWritten(w)
	height := 0
	for i := range w.Jobs {
		sub, err := c.include(d, &w.Jobs[i], depth+1)
		if err != nil {
			return nil, err
		}
		if sub != nil {
			put(&d.subs, i, sub)
			height = max(height, sub.height+1)
		}
	}
	d.height = height
	c.documents = append(c.documents, d)
	return d, nil
}

func (c *compiler) noteWritten(w *Workflow) {
	for i := range w.Jobs {
		for _, u := range withStreams(&w.Jobs[i]) {
			if u.Link == Written {
				c.written[u.Name] = true
			}
		}
	}
}

// include returns the sub-workflow that j stands for, if it is one and can be read now.
func (c *compiler) include(d *document, j *Job, depth int) (*document, error) {
	path := c.subWorkflowPath(d, j)
	if path == "" {
		return nil, nil
	}
	sub := c.loaded[realPath(path)]
	switch {
	case sub != nil && sub.height < 0:
		return nil, j.At.Errorf("the sub-workflow %q includes itself", j.SubWorkflow)
	case depth > MaxDepth || sub != nil && depth+sub.height > MaxDepth:
		return nil, j.At.Errorf("sub-workflows nest deeper than the limit of %d levels", MaxDepth)
	case sub != nil:
		return sub, nil
	}
	f, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	return c.load(f, depth)
}

// subWorkflowPath looks in the replica catalogs, then beside the including file.
func (c *compiler) subWorkflowPath(d *document, j *Job) string {
	switch {
	case j.SubDAG != "":
		return c.leaveUnread(j.At, "the planned DAG %q is not supported as a sub-workflow", j.SubDAG)
	case j.SubWorkflow == "":
		return ""
	case c.written[j.SubWorkflow]:
		return c.leaveUnread(j.At, "the sub-workflow %q is written during the run, which is not supported", j.SubWorkflow)
	}
	file, err := c.replica(d, j.SubWorkflow).find()
	if err != nil {
		file, err = Location{j.At, j.SubWorkflow}.find()
	}
	if err != nil || !file.Mode().IsRegular() {
		return c.leaveUnread(j.At, "the sub-workflow %q is not a file on this machine", j.SubWorkflow)
	}
	return file.path
}

func (c *compiler) leaveUnread(at jobs.Position, reason, name string) (noPath string) {
	c.repairs.Count(unread)
	c.obstacles.add(at, reason, name)
	return ""
}

// realPath gives one name to all the ways of reaching a file.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
