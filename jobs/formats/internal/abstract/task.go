package abstract

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
)

// A draft is a task whose command is being put together.
type draft struct {
	*compiler
	doc           *document
	task          *jobs.Task
	runnable      bool     // a job with no executable is not worth a look at the disk
	before, after []string // the steps around the command
}

func (c *compiler) task(d *document, j *Job, t *jobs.Task) error {
	*t = jobs.Task{ID: j.ID, Kind: j.Program.Name, At: j.At, Resources: jobs.Resources{CPUs: 1}}
	w := draft{compiler: c, doc: d, task: t}
	if j.SubWorkflow != "" || j.SubDAG != "" {
		t.Kind = "sub-workflow"
		w.addFiles(j.Uses)
		return nil
	}
	if j.Program.Name == "" {
		return j.At.Errorf("job %q has no name", j.ID)
	}
	p := c.program(d, j.Program, j.At)
	t.Image, w.runnable = p.image, p.path != ""
	c.applyProfiles(t, d.Profiles, j.Profiles, p.profiles)
	w.addFiles(withStreams(j))
	w.addPrograms(j)
	t.Run = w.command(j, p)
	if j.HasRuntime {
		return c.repairs.SetRuntime(t, j.Runtime)
	}
	return nil
}

// withStreams adds the redirected files that a job forgot to list.
func withStreams(j *Job) []Use {
	uses := j.Uses
	for _, stream := range []Use{{Name: j.Stdin, Link: Read}, {Name: j.Stdout, Link: Written}, {Name: j.Stderr, Link: Written}} {
		if stream.Name != "" && !slices.ContainsFunc(uses, func(u Use) bool { return u.Name == stream.Name }) {
			uses = append(slices.Clip(uses), stream)
		}
	}
	return uses
}

func (w *draft) addFiles(uses []Use) {
	for _, u := range uses {
		file := jobs.File{Path: u.Name, Bytes: w.repairs.Size(u.Bytes)}
		if w.runnable && !filepath.IsLocal(u.Name) {
			w.obstacles.add(w.task.At, "the logical file %q lies outside the workflow's folder", u.Name)
		}
		if u.Link&Read != 0 {
			w.addInput(u, file)
		}
		if u.Link&Written == 0 {
			continue
		}
		w.task.Outputs = append(w.task.Outputs, file)
		if u.Optional {
			w.after = append(w.after, "{ [ -e "+operand(u.Name)+" ] || : > "+operand(u.Name)+"; }")
		}
	}
}

func (w *draft) addInput(u Use, file jobs.File) {
	if r := w.replica(w.doc, u.Name); r != nil {
		file.Bytes = cmp.Or(file.Bytes, r.bytes)
	}
	if !w.runnable || w.written[u.Name] {
		w.task.Inputs = append(w.task.Inputs, file)
		return
	}
	switch o := w.origin(w.doc, u.Name); {
	case o.err == nil && u.Link&Written == 0:
		w.bring(o.local, file)
		return
	case o.err == nil:
		w.obstacles.add(w.task.At, "the inout file %q would be changed in its only copy", u.Name)
	case u.Optional:
		return
	default:
		w.obstacles.add(w.task.At, "the input %q %v", u.Name, o.err)
	}
	w.task.Inputs = append(w.task.Inputs, file)
}

// bring makes source an input, which the task finds under its logical name.
func (w *draft) bring(source local, as jobs.File) {
	steps, err := w.link(source, as.Path)
	if err != nil {
		w.obstacles.add(w.task.At, "the input %q %v", as.Path, err)
	}
	w.before = append(w.before, steps...)
	w.task.Inputs = append(w.task.Inputs, jobs.File{Path: w.relative(source.path), Bytes: cmp.Or(as.Bytes, source.Size())})
}

// addPrograms brings what the job's transformation requires, directly or not.
func (w *draft) addPrograms(j *Job) {
	own := w.program(w.doc, j.Program, j.At)
	w.derived += len(own.uses) + len(own.requires)
	w.addFiles(own.uses)
	queue := slices.Concat(j.Requires, own.requires)
	for seen := map[Name]bool{j.Program.key(): true}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name.key()] {
			continue
		}
		seen[name.key()] = true
		p := w.program(w.doc, name, j.At)
		w.derived += len(p.uses) + len(p.requires)
		queue = append(queue, p.requires...)
		w.addFiles(p.uses)
		if p.staged != nil {
			w.bring(*p.staged, jobs.File{Path: filepath.Base(name.Name)})
		}
	}
}

// command writes the job's line of shell. An unresolved transformation goes by its name, for the
// sake of a converted job file, unless the job has no more to say than that.
func (w *draft) command(j *Job, p *program) string {
	arguments, err := split(j.Arguments)
	if err != nil {
		w.obstacles.add(j.At, "the arguments of job %q have %v", j.ID, err)
	}
	redirections := redirect(j)
	if p.path == "" && len(arguments) == 0 && redirections == "" {
		return ""
	}
	words := []string{w.launch(j, p)}
	for _, a := range arguments {
		w.noteVariable(a)
		words = append(words, imported.Quote(a))
	}
	line := strings.Join(words, " ") + redirections
	return strings.Join(slices.Concat(w.before, []string{line}, w.after), " && ")
}

// launch returns the word that starts the program. Pegasus makes its copy of a staged program
// executable, so one that is not gets copied here too.
func (w *draft) launch(j *Job, p *program) string {
	word := imported.Quote(cmp.Or(p.path, j.Program.Name))
	if p.staged == nil {
		return word
	}
	w.task.Inputs = append(w.task.Inputs, jobs.File{Path: w.relative(p.staged.path), Bytes: p.staged.Size()})
	if p.staged.Mode()&0o100 != 0 {
		return word
	}
	w.before = append(w.before, `spillway_copy=$(mktemp)`, `trap 'rm -f "$spillway_copy"' EXIT`,
		`cp `+word+` "$spillway_copy"`, `chmod +x "$spillway_copy"`)
	return `"$spillway_copy"`
}

func redirect(j *Job) (text string) {
	if j.Stdin != "" {
		text += " < " + imported.Quote(j.Stdin)
	}
	if j.Stdout != "" {
		text += " > " + imported.Quote(j.Stdout)
	}
	if j.Stderr != "" && j.Stderr == j.Stdout {
		return text + " 2>&1"
	}
	if j.Stderr != "" {
		text += " 2> " + imported.Quote(j.Stderr)
	}
	return text
}
