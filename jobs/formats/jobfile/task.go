package jobfile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// sharedFields are those of a task that the job's defaults may also have.
func (r *reader) sharedFields() yamlfile.Fields {
	t := &r.task
	return yamlfile.Fields{
		"env":          r.addEnv,
		"image":        yamlfile.Set(&t.Image, yamlfile.Verbatim),
		"cpus":         yamlfile.Set(&t.CPUs, yamlfile.AtLeast[int32](1)),
		"gpus":         yamlfile.Set(&t.GPUs, yamlfile.AtLeast[int32](0)),
		"memory":       yamlfile.Set(&t.Memory, units.ParseMemory),
		"private_only": yamlfile.Set(&t.PrivateOnly, yamlfile.Bool),
		"retries":      yamlfile.Set(&t.Retries, yamlfile.AtLeast(0)),
		"timeout":      yamlfile.Set(&t.Timeout, units.ParseDuration),
		"priority":     yamlfile.Set(&t.Priority, yamlfile.AtLeast(math.MinInt32)),
		"group":        yamlfile.Set(&t.Group, yamlfile.Verbatim),
		"no_retry_on":  yamlfile.SetList(&t.NoRetryOn, readExitCode),
		"runtime": yamlfile.Set(&t.Runtime, func(text string) (time.Duration, error) {
			t.HasRuntime = true
			return units.ParseDuration(text)
		}),
	}
}

func (r *reader) fieldsOfTask() yamlfile.Fields {
	t := &r.task
	fields := yamlfile.Fields{
		"id":       yamlfile.Set(&t.ID, yamlfile.Verbatim),
		"kind":     yamlfile.Set(&t.Kind, yamlfile.Verbatim),
		"run":      yamlfile.Set(&t.Run, withoutNUL),
		"each":     func(n yamlfile.Node) error { r.each = n; return nil },
		"commands": r.readCommands,
		"needs":    yamlfile.SetList(&t.Needs, yamlfile.Node.Text),
		"inputs":   yamlfile.SetList(&t.Inputs, r.readFile),
		"outputs":  yamlfile.SetList(&t.Outputs, r.readFile),
		"arrival":  yamlfile.Set(&t.Arrival, units.ParseDuration),
		"final":    yamlfile.Set(&t.Final, yamlfile.Bool),
		"abort_on": r.readAbort,
	}
	maps.Copy(fields, r.sharedFields())
	return fields
}

func (r *reader) fieldsOfFile() yamlfile.Fields {
	return yamlfile.Fields{
		"path": yamlfile.Set(&r.file.Path, withoutNUL),
		"size": yamlfile.Set(&r.file.Bytes, units.ParseSize),
	}
}

// readTask leaves the task in r.task.
func (r *reader) readTask(n yamlfile.Node, defaults *jobs.Task) (err error) {
	t := &r.task
	*t, r.each = *defaults, yamlfile.Node{}
	t.At = n.At()
	if err := r.taskFields.Decode(n, "a task"); err != nil {
		return err
	}
	if t.ID == "" {
		return n.Errorf("a task needs an id")
	}
	if t.Each != nil {
		if t.Run != "" || !r.each.IsNull() {
			return n.Errorf("a task with commands can have neither run nor each")
		}
		t.Run = t.Each.Commands[0].Run
	} else if !r.each.IsNull() {
		if t.Each, err = r.readSweep(r.each); err != nil {
			return err
		}
	}
	if more := int64(t.Len() - 1); more > 0 && r.taken.Add(more) > jobs.MaxTasks {
		return tooManyTasks(n)
	}
	return r.fillPaths()
}

func tooManyTasks(n yamlfile.Node) error {
	return n.Errorf("this makes more than the limit of %d tasks in a job", jobs.MaxTasks)
}

// fillPaths puts a plain task's variables into its paths. A sweep's paths are only checked.
func (r *reader) fillPaths() error {
	t := &r.task
	if len(t.Inputs)+len(t.Outputs) == 0 {
		return nil
	}
	env := t.Instance(0).Env
	for _, files := range [][]jobs.File{t.Inputs, t.Outputs} {
		for i, file := range files {
			path, err := jobs.ExpandPath(file.Path, env)
			if err != nil {
				return t.At.Errorf("in the path %q of task %q: %w", file.Path, t.ID, err)
			}
			if !hasTemplates(t) {
				files[i].Path = path
			}
		}
	}
	return nil
}

func (r *reader) readFile(n yamlfile.Node) (jobs.File, error) {
	r.file = jobs.File{}
	var err error
	if n.IsMap() {
		err = r.fileFields.Decode(n, "a file")
	} else if !n.IsNull() {
		err = r.fileFields["path"](n)
	}
	if err == nil && r.file.Path == "" {
		err = n.Errorf("a file needs a path")
	}
	if !r.packed {
		r.file.Path = fromHome(r.file.Path)
	}
	return r.file, err
}

// addEnv sets variables on r.task, over those that it has from the job.
func (r *reader) addEnv(n yamlfile.Node) error {
	if !n.IsMap() {
		return errors.New("expected variables, written as NAME: value")
	}
	var env []jobs.Var
	set := map[string]bool{}
	for key, value := range n.Pairs() {
		v := jobs.Var{Name: key.String()}
		if err := yamlfile.Set(&v.Value, withoutNUL)(value); err != nil {
			return err
		}
		switch {
		case v.Name == "" || strings.ContainsAny(v.Name, "=\x00"):
			return key.Errorf("%q cannot name a variable", v.Name)
		case set[v.Name]:
			return key.Errorf("the variable %s is set twice", v.Name)
		}
		r.noteShellSyntax(key, v)
		env, set[v.Name] = append(env, v), true
	}
	inherited := slices.DeleteFunc(slices.Clone(r.task.Env), func(v jobs.Var) bool { return set[v.Name] })
	r.task.Env = slices.Concat(inherited, env)
	return nil
}

// noteShellSyntax warns, once, of a value that was surely written for a shell to fill in.
func (r *reader) noteShellSyntax(key yamlfile.Node, v jobs.Var) {
	value := strings.ReplaceAll(v.Value, "${", "$")
	meant := strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "$HOME") ||
		strings.HasPrefix(value, "$PWD") || strings.Contains(value, "$"+v.Name)
	if meant && r.shellNote == nil {
		r.shellNote = key.Errorf("%s is set to the very text %q: to have it filled in, export it in run", v.Name, v.Value)
	}
}

func (r *reader) readAbort(n yamlfile.Node) (err error) {
	abort := new(jobs.Abort)
	r.task.AbortOn = abort
	if !n.IsMap() {
		abort.Code, err = readExitCode(n)
		return err
	}
	stated := false
	err = yamlfile.Fields{
		"code":    func(n yamlfile.Node) (err error) { stated = true; abort.Code, err = readExitCode(n); return err },
		"success": yamlfile.Set(&abort.Success, yamlfile.Bool),
	}.Decode(n, "abort_on")
	if err == nil && !stated {
		err = n.Errorf("abort_on needs a code")
	}
	return err
}

func readExitCode(n yamlfile.Node) (int, error) { return yamlfile.AtLeast(math.MinInt32)(n.String()) }

func withoutNUL(text string) (string, error) {
	if strings.Contains(text, "\x00") {
		return "", fmt.Errorf("%q holds a NUL byte, which cannot reach a program", text)
	}
	return text, nil
}
