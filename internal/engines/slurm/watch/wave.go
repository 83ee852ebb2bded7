package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines/slurm"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
	"github.com/spillway/spillway/workflow"
)

// A wave is a job of the controller's: those of Slurm's that came up together, on the same terms.
type wave struct {
	job     *controller.Job
	purse   string
	urgency urgency
	size    int
	members map[workflow.Node]string // the ids that have not left it
}

// need allows for the part of its type's memory that a node lacks.
func need(d demand) jobs.Resources {
	const kernelShare = 20
	r := d.Need
	r.CPUs, r.Memory = max(r.CPUs, 1), r.Memory+r.Memory/kernelShare
	return r
}

func (w *watcher) barred(u urgency) []bool {
	barred := make([]bool, len(w.Serving))
	for i, pool := range w.Controller.Cloud().Pools {
		barred[i] = !w.Serving[i] || pool.Paid && u < timed
	}
	return barred
}

// placeable reports whether some VM that the job may be given is large enough.
func (w *watcher) placeable(d demand) bool {
	if d.urgency < spare {
		return false
	}
	barred, fits := w.barred(d.urgency), func(t providers.Type) bool { return t.Covers(need(d)) }
	for i, pool := range w.Controller.Cloud().Pools {
		if !barred[i] && slices.ContainsFunc(pool.Types, fits) {
			return true
		}
	}
	if d.Limit == 0 {
		w.warn("unlimited", "job %s has no time limit, so no budget can cover it: give it --time, or the partition a DefaultTime", d.ID())
	} else if d.urgency >= timed {
		w.warn("large", "job %s needs more than any type of VM has", d.ID())
	}
	return false
}

// submit brings deadlines a little forward, so that those which are close share a wave.
func (w *watcher) submit(demands []demand) error {
	type terms struct {
		urgency
		deadline time.Time
	}
	var order []terms
	groups := map[terms][]demand{}
	for _, d := range demands {
		const closeShare = 16
		step := time.Second
		for 2*step*closeShare < time.Until(d.deadline) {
			step *= 2
		}
		t := terms{d.urgency, d.deadline.Truncate(step)}
		if groups[t] = append(groups[t], d); len(groups[t]) == 1 {
			order = append(order, t)
		}
	}
	for _, t := range order {
		if err := w.launch(groups[t], t.deadline); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) launch(demands []demand, deadline time.Time) error {
	owner, u := w.owner(), demands[0].urgency
	job := &jobs.Job{Name: owner, Terms: sla.Terms{Policy: w.Policy, Deadline: sla.Deadline{At: deadline}}}
	if u == pressing {
		job.Terms.Policy = sla.Performance
	}
	for _, d := range demands {
		job.Tasks = append(job.Tasks, w.task(d))
	}
	g, err := workflow.Build(job)
	if err != nil {
		return err
	}
	run, err := w.draw()
	if err != nil {
		return err
	}
	job.Terms.Budget = new(w.purse.left)
	next := &wave{purse: w.purse.name, urgency: u, size: len(demands), members: map[workflow.Node]string{}}
	for n := range workflow.Node(next.size) {
		next.members[n] = g.ID(n)
	}
	next.job, err = w.Controller.Prepare(controller.Entry{
		Run: run, Graph: g, Terms: job.Terms, BestEffort: true, Owner: owner, Purse: next.purse, Barred: w.barred(u),
	})
	if err == nil {
		w.waves = append(w.waves, next)
		w.Controller.Admit(next.job)
	}
	return err
}

// task takes a job's time limit for its runtime, until jobs of the same user and name have shown better.
func (w *watcher) task(d demand) jobs.Task {
	const guess = time.Hour
	name := strings.Join(strings.FieldsFunc(d.Name, func(r rune) bool { return r < 'A' || r > 'z' }), "-")
	t := jobs.Task{
		ID: d.ID(), Run: d.ID(), External: true, Kind: d.User + "/" + name,
		Resources: need(d), Runtime: cmp.Or(d.Limit, guess), HasRuntime: true,
	}
	if d.Limit > 0 {
		t.Timeout = slurm.LodgingTime + d.Limit + w.overrun
	}
	return t
}
