package jobs

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MaxTasks limits the tasks of a job, with its sweeps expanded.
const MaxTasks = 10_000_000

// A Sweep turns one Task into many: one for each combination of its axes' rows, with the last
// axis changing fastest, or else one for each of its commands.
type Sweep struct {
	Axes     []Axis
	Commands []Command
}

// A Command is one line of a list of commands.
type Command struct {
	Line int
	Run  string
}

// Len is the number of tasks that t stands for.
func (t *Task) Len() int {
	if t.Each == nil {
		return 1
	}
	n := max(1, len(t.Each.Commands))
	for i := range t.Each.Axes {
		n *= t.Each.Axes[i].Len()
	}
	return n
}

// Instance returns the k-th task that t stands for, with its own id and paths, and with the
// sweep's values in its environment. They are never pasted into the command.
func (t *Task) Instance(k int) Task {
	one := *t
	if t.Each == nil {
		return one
	}
	one.ID, one.Each = t.InstanceID(k), nil
	if t.Each.Commands != nil {
		one.Run, one.At.Line = t.Each.Commands[k].Run, t.Each.Commands[k].Line
		return one
	}
	one.Env = t.Each.appendValues(slices.Clip(t.Env), k)
	one.Inputs, one.Outputs = expandFiles(t.Inputs, one.Env), expandFiles(t.Outputs, one.Env)
	return one
}

// InstanceID is the id of Instance(k), such as fit[7,g]. It is made of the instance's values, so
// it stays the same when the sweep grows or is reordered. A listed command goes by its line.
func (t *Task) InstanceID(k int) string {
	switch {
	case t.Each == nil:
		return t.ID
	case t.Each.Commands != nil:
		return t.ID + "[" + strconv.Itoa(t.Each.Commands[k].Line) + "]"
	}
	return t.ID + "[" + label(t.Each.appendValues(make([]Var, 0, 4), k)) + "]"
}

func (s *Sweep) appendValues(env []Var, k int) []Var {
	stride := 1
	for i := range s.Axes {
		stride *= s.Axes[i].Len()
	}
	for i := range s.Axes {
		axis := &s.Axes[i]
		stride /= axis.Len()
		for column, name := range axis.Names {
			env = append(env, Var{name, axis.Value(k/stride%axis.Len(), column)})
		}
	}
	return env
}

// label joins values so that different ones never give the same text. A long label ends in a hash.
func label(values []Var) string {
	const longest, kept = 80, 60
	parts := make([]string, 0, 4)
	for _, v := range values {
		if v.Value == "" || strings.ContainsFunc(v.Value, needsQuotes) {
			v.Value = strconv.Quote(v.Value)
		}
		parts = append(parts, v.Value)
	}
	text := strings.Join(parts, ",")
	if len(text) <= longest {
		return text
	}
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return fmt.Sprintf("%s~%016x", strings.ToValidUTF8(text[:kept], ""), hash.Sum64())
}

func needsQuotes(r rune) bool {
	return r == ',' || r == '"' || r == '[' || r == ']' || r == unicode.ReplacementChar || !unicode.IsPrint(r)
}

func expandFiles(templates []File, env []Var) []File {
	files := slices.Clone(templates)
	for i := range files {
		// Readers have checked each template, and one that is faulty comes back unchanged.
		files[i].Path, _ = ExpandPath(files[i].Path, env)
	}
	return files
}
