package abstract

import (
	"cmp"
	"path/filepath"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/source"
)

// A Parser reads one file, leaving its sub-workflows unread.
type Parser func(*source.File) (*Workflow, error)

// Compile reads the workflow in f and the sub-workflows below it as one job.
func Compile(f *source.File, parse Parser) (*jobs.Job, error) {
	dir, err := filepath.Abs(source.Folder(f.Path))
	if err != nil {
		return nil, f.Errorf("%w", err)
	}
	c := compiler{
		parse: parse, dir: dir, loaded: map[string]*document{},
		written: map[string]bool{}, linked: map[string]string{}, envIndex: map[string]int{},
	}
	top, err := c.load(f, 0)
	if err != nil {
		return nil, err
	}
	for _, d := range c.documents {
		if err := c.compile(d); err != nil {
			return nil, err
		}
		if err := d.measure(d != top); err != nil {
			return nil, err
		}
	}
	tasks := c.flatten(top)
	for i := range tasks {
		if c.limits[tasks[i].Group] == 0 {
			tasks[i].Group = ""
		}
	}
	return &jobs.Job{
		Name: top.Name, Tasks: tasks, Limits: c.limits,
		Obstacles: c.obstacles.list, Warnings: c.repairs.Warnings(f.Path),
	}, nil
}

type compiler struct {
	parse Parser
	dir   string // of the top workflow, where all tasks run

	loaded    map[string]*document // by real path
	documents []*document          // each before those that include it
	catalog   Catalog              // of all documents, for what a document's own does not list
	written   map[string]bool      // the logical files that some job makes
	linked    map[string]string    // the path behind each logical file that needs a link
	envIndex  map[string]int       // of the task at hand
	derived   int                  // profiles and requirements that tasks took from elsewhere

	limits    map[string]int
	obstacles obstacles
	repairs   imported.Repairs
}

// A document is a workflow file, compiled once however often it is included.
type document struct {
	*Workflow
	subs     map[int]*document // by the job that stands for each
	height   int               // levels of sub-workflows below; negative while they are loading
	programs map[Name]*program
	origins  map[string]*origin

	tasks   []jobs.Task
	parents [][]int32
	extent
}

func (c *compiler) replica(d *document, name string) *replica {
	return cmp.Or(d.replicas[name], c.catalog.replicas[name])
}

// compile makes a task of each job, and links them.
func (c *compiler) compile(d *document) error {
	d.tasks = make([]jobs.Task, len(d.Jobs))
	for i := range d.Jobs {
		if err := c.task(d, &d.Jobs[i], &d.tasks[i]); err != nil {
			return err
		}
		if c.derived > MaxLinks {
			return d.Jobs[i].At.Errorf("the jobs inherit more than the limit of %d profiles and requirements", MaxLinks)
		}
	}
	links, err := imported.NewLinks(d.tasks)
	if err != nil {
		return err
	}
	for _, e := range d.Edges {
		if err := links.Add(e.Parent, e.Child, e.At); err != nil {
			return err
		}
	}
	links.SetNeeds()
	d.parents = make([][]int32, len(d.tasks))
	for i := range d.parents {
		d.parents[i] = links.Parents(i)
	}
	return nil
}
