package dagman

import (
	"errors"
	"slices"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// maxScript leaves a task's script within what Linux allows for one argument of a program.
const maxScript = 120 << 10

// A writer turns steps into tasks.
type writer struct {
	*flattener
	files     *folder
	submitter submit.Submitter
}

func (w *writer) writeTasks() error {
	for _, l := range w.nestedGroups {
		if w.limits[l.category] > 0 {
			w.unsupported(l.at, "MAXJOBS for the CATEGORY of a sub-DAG")
		}
	}
	descriptions := make([]*description, len(w.steps))
	for i := range w.steps {
		descriptions[i] = w.describe(&w.steps[i])
	}
	w.job.Tasks = make([]jobs.Task, len(w.steps))
	for i := range w.steps {
		s, t := &w.steps[i], &w.job.Tasks[i]
		w.schedule(t, s)
		if err := w.command(t, s, descriptions[i], i+1); err != nil {
			return err
		}
	}
	return nil
}

// describe returns a step's submit description, or nil if it submits nothing.
func (w *writer) describe(s *step) *description {
	if s.noop || s.done {
		return nil
	}
	d := s.inline
	if d == nil {
		file := within(s.dir, s.file)
		if d = w.files.description(file, s.at); s.pre != nil && d.err == nil {
			s.checks = append(s.checks, file)
		}
	}
	d.users++
	return d
}

// schedule fills in what the scheduler does for a step.
func (w *writer) schedule(t *jobs.Task, s *step) {
	*t = jobs.Task{
		ID: s.id, At: s.at, Env: s.scope.env, Resources: jobs.Resources{CPUs: 1},
		Retries: s.retries(), Priority: s.scope.priority + s.priority, Group: w.group(s),
	}
	if s.scope.retries == 0 {
		t.NoRetryOn = s.retry.unless
	}
	slices.Sort(s.parents)
	s.parents = slices.Compact(s.parents)
	t.Needs = slices.Grow(t.Needs, len(s.parents))
	for _, parent := range s.parents {
		t.Needs = append(t.Needs, w.steps[parent].id)
	}
	nested := s.scope.run != ""
	if t.Final = s.final && !nested; s.final && nested {
		w.unsupported(s.at, "FINAL within a sub-DAG")
	}
	if s.abort != nil && !s.done {
		if t.AbortOn = &s.abort.Abort; nested {
			w.unsupported(s.abort.at, "ABORT-DAG-ON within a sub-DAG")
		}
	}
}

// group returns the key of the limit that a step is under, if there is one.
func (w *writer) group(s *step) string {
	group, throttle := s.scope.group(s.category), s.scope.throttle
	most := w.limits[group]
	if most > 0 && throttle.jobs > 0 {
		w.unsupported(throttle.at, throttle.category+" together with MAXJOBS")
	} else if throttle.jobs > 0 {
		group, most = s.scope.run+throttle.category, throttle.jobs
	}
	if most == 0 {
		return ""
	}
	if w.job.Limits == nil {
		w.job.Limits = map[string]int{}
	}
	w.job.Limits[group] = most
	return group
}

// command fills in what a step runs. It fails only for input that is past a limit.
func (w *writer) command(t *jobs.Task, s *step, d *description, id int) error {
	cluster, err := w.submit(s, d, id)
	if err == nil {
		t.Run, err = (&script{files: w.files, step: s, cluster: cluster, number: id}).write()
	}
	if err := w.spend(len(t.Run), s.at); err != nil {
		return err
	}
	if err == nil && len(t.Run) > maxScript {
		err = s.at.Errorf("the commands of node %s are longer than %d KiB", s.id, maxScript>>10)
	}
	if errors.Is(err, submit.ErrLimit) {
		return err
	} else if err != nil {
		t.Run = ""
		w.obstruct(fault(err, s.at))
		return nil
	}
	if d != nil && d.users > 1 {
		t.Kind = d.name
	}
	w.reserve(t, s, cluster)
	t.Inputs, err = w.inputs(s, cluster)
	return err
}

func (w *writer) submit(s *step, d *description, id int) (submit.Cluster, error) {
	if d == nil {
		return submit.Cluster{}, nil
	}
	if d.err != nil {
		return submit.Cluster{}, d.err
	}
	n := submit.Node{Name: s.name(), Cluster: id, MaxRetries: s.retry.times, Env: s.scope.env}
	n.Parents = func() (names []string) {
		for _, i := range s.parents {
			if parent := &w.steps[i]; parent.scope.run == s.scope.run {
				names = append(names, parent.name())
			}
		}
		return names
	}
	for _, v := range s.vars {
		if v.placement == "APPEND" || v.placement == "" && s.scope.appendVars {
			n.After = append(n.After, v.macros...)
		} else {
			n.Before = append(n.Before, v.macros...)
		}
	}
	return w.submitter.Submit(d.Description, n)
}

// reserve gives a task the most that any of its processes asks for, since they run in turn.
func (w *writer) reserve(t *jobs.Task, s *step, cluster submit.Cluster) {
	for _, p := range cluster.Procs {
		t.CPUs, t.GPUs, t.Memory = max(t.CPUs, p.CPUs), max(t.GPUs, p.GPUs), max(t.Memory, p.Memory)
		if p.UnknownMemory != nil {
			w.warn(*p.UnknownMemory, "no memory is reserved where request_memory is not a size or plain arithmetic")
		}
		if p.Priority != nil {
			t.Priority = s.scope.priority + *p.Priority
		}
	}
}
