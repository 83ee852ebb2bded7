package submit

import (
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// A Proc is one process of a cluster. Its executable and InitialDir are relative to the folder
// that it is submitted from, and its other files to InitialDir.
type Proc struct {
	Executable string
	// Installed means that the executable is not sent, but found where the process runs.
	Installed bool
	Arguments []string
	Env       []jobs.Var
	// InheritAll passes on the submitter's environment, and Inherit just those variables.
	InheritAll bool
	Inherit    []string

	InitialDir           string
	Input, Output, Error string
	Transfer             *Transfer // nil if the process runs in InitialDir

	jobs.Resources
	// UnknownMemory is the place of a request_memory that could not be worked out.
	UnknownMemory *jobs.Position
	Retries       int
	Priority      *int
}

func (s *Submitter) proc(d *Description) Proc {
	s.refuseUnsupported()
	p := Proc{
		Executable: s.command("executable").Value,
		Installed:  !s.flag(true, "transfer_executable", "transferexecutable"),
		Arguments:  parse(s, splitArguments, "arguments", "args"),
		Env:        parse(s, ParseEnvironment, "environment", "env"),
		InitialDir: s.command("initialdir", "initial_dir", "iwd").Value,
		Input:      s.stream("input", "stdin"),
		Output:     s.stream("output", "stdout"),
		Error:      s.stream("error", "stderr"),
		Transfer:   s.transfer(),
		Retries:    s.amount("max_retries"),
	}
	if shell := s.command("shell").Value; shell != "" {
		p.Executable, p.Arguments = "/bin/sh", []string{"-c", shell}
	}
	if p.Executable == "" {
		s.fail(d.At, "the submit description names no executable")
	}
	if n, ok := evaluate(s.command("priority", "prio").Value); ok {
		p.Priority = new(int(n))
	}
	s.inherit(&p)
	s.request(&p)
	return p
}

// command returns, expanded, the first of a submit command's spellings that is defined.
func (s *Submitter) command(names ...string) Macro {
	for _, name := range names {
		if m, ok := s.macros[name]; ok {
			m.Value = strings.TrimSpace(s.expand(m.Value, m.At))
			return m
		}
	}
	return Macro{}
}

func parse[T any](s *Submitter, read func(string) ([]T, error), names ...string) []T {
	m := s.command(names...)
	if m.Value == "" {
		return nil
	}
	values, err := read(m.Value)
	if err != nil {
		s.fail(m.At, "%s: %v", m.Name, err)
	}
	return values
}

func (s *Submitter) flag(fallback bool, names ...string) bool {
	m := s.command(names...)
	if m.Value == "" {
		return fallback
	}
	truth, ok := ParseBool(m.Value)
	if !ok {
		s.fail(m.At, "%s must be true or false, not %q", m.Name, shown(m.Value))
	}
	return truth
}

func (s *Submitter) amount(names ...string) int {
	m := s.command(names...)
	if m.Value == "" || strings.EqualFold(m.Value, "undefined") {
		return 0
	}
	n := s.integer(m.Name, m.Value, m.At)
	if n < 0 || n > math.MaxInt32 {
		s.fail(m.At, "%s cannot be %d", m.Name, n)
	}
	return n
}

func (s *Submitter) stream(names ...string) string {
	m := s.command(names...)
	if s.refuseURL(m); m.Value == "/dev/null" {
		return ""
	}
	return m.Value
}

func (s *Submitter) request(p *Proc) {
	p.CPUs = int32(max(s.amount("request_cpus", "requestcpus"), 1))
	p.GPUs = int32(s.amount("request_gpus", "requestgpus"))
	if m := s.command("request_memory", "requestmemory"); m.Value != "" {
		var ok bool
		if p.Memory, ok = parseMemory(m.Value); !ok {
			p.UnknownMemory = new(m.At)
		}
	}
}

// inherit reads getenv: true, false, or names, in which * is a wildcard and ! excludes.
func (s *Submitter) inherit(p *Proc) {
	text := s.command("getenv", "get_env").Value
	if all, ok := ParseBool(text); ok || text == "" {
		p.InheritAll = all
		return
	}
	var wanted, unwanted []string
	for _, pattern := range splitItems(strings.ReplaceAll(strings.ToUpper(text), ";", ",")) {
		if pattern, excluded := strings.CutPrefix(pattern, "!"); excluded {
			unwanted = append(unwanted, pattern)
		} else {
			wanted = append(wanted, pattern)
		}
	}
	for _, name := range s.envNames() {
		matches := func(pattern string) bool {
			s.work++
			ok, _ := path.Match(pattern, strings.ToUpper(name))
			return ok
		}
		if (wanted == nil || slices.ContainsFunc(wanted, matches)) && !slices.ContainsFunc(unwanted, matches) {
			p.Inherit = append(p.Inherit, name)
		}
	}
	slices.Sort(p.Inherit)
}

// envNames lists the submitter's variables that a shell can name.
func (s *Submitter) envNames() []string {
	names := os.Environ()
	for i, entry := range names {
		names[i], _, _ = strings.Cut(entry, "=")
	}
	for _, v := range s.node.Env {
		names = append(names, v.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !IsName(name) || name[0] <= '9' || strings.Contains(name, ".")
	})
}
