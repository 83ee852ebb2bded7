package dagman

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// makeScratch makes a folder that goes when the shell, or subshell, ends.
const makeScratch = `dag_scratch=$(mktemp -d) || exit; trap 'rm -rf "$dag_scratch"' EXIT; trap 'exit 143' INT TERM`

// process runs one process of the cluster.
func (s *script) process(p *submit.Proc) lines {
	out := s.attempt(p)
	if p.Retries == 0 {
		return out
	}
	return slices.Concat(
		lines{"dag_runs=0", "until"}, out.enclosed("").indented(),
		lines{fmt.Sprintf(`do dag_status=$?; [ "$((dag_runs += 1))" -le %d ] || exit "$dag_status"; done`, p.Retries)})
}

func (s *script) attempt(p *submit.Proc) lines {
	var out lines
	program := quotePath(p.Executable)
	if p.InitialDir != "" {
		out = append(out, "cd "+quotePath(p.InitialDir)+" || exit")
		program = quoteUnder("OLDPWD", p.Executable)
	}
	if p.Installed {
		program = s.installed(p)
	}
	streams, folders := redirect(p)
	if folders != nil {
		out = append(out, "mkdir -p "+strings.Join(folders, " ")+" || exit")
	}
	if p.Transfer != nil {
		return append(out, s.inSandbox(p, program, streams)...)
	}
	if s.needsCopy(p) {
		copied := quoteUnder("dag_scratch", path.Base(p.Executable))
		out = append(out, makeScratch, fmt.Sprintf("cp %s %s && chmod +x %[2]s || exit", program, copied))
		program = copied
	}
	return append(out, invoke(p, program)+streams)
}

// needsCopy reports whether the executable can run only as HTCondor's copy of it would.
func (s *script) needsCopy(p *submit.Proc) bool {
	return !p.Installed && s.files.lacksExecuteBit(within(s.dir, p.Executable))
}

// installed names an executable that is not sent. It is in the process's folder, or in the PATH.
func (s *script) installed(p *submit.Proc) string {
	name := p.Executable
	sent := p.Transfer != nil && slices.ContainsFunc(p.Transfer.Inputs, func(f string) bool { return path.Base(f) == name })
	if sent || strings.Contains(name, "/") || name[0] == '-' || s.files.exists(within(within(s.dir, p.InitialDir), name)) {
		return quotePath(name)
	}
	return quote(name)
}

// redirect returns a process's redirections, and the folders that they write in.
func redirect(p *submit.Proc) (streams string, folders []string) {
	if p.Input != "" {
		streams = " <" + quotePath(p.Input)
	}
	for i, file := range []string{p.Output, p.Error} {
		if file == "" {
			continue
		}
		if i == 1 && path.Clean(file) == path.Clean(p.Output) {
			return streams + " 2>&1", folders
		}
		if p.Transfer != nil {
			file = remapped(p.Transfer, file, file)
		}
		streams += []string{" >", " 2>"}[i] + quotePath(file)
		if dir := quotePath(path.Dir(file)); dir != "." && !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return streams, folders
}

// invoke writes the command itself. As under HTCondor, it does not see the submitter's environment
// unless getenv says so; PATH and HOME stand in for what a machine would give it.
func invoke(p *submit.Proc, program string) string {
	words := []string{"env"}
	if !p.InheritAll {
		words = append(words, `-i PATH="$PATH" HOME="$HOME"`)
		names := p.Inherit
		if p.GPUs > 0 {
			names = append(slices.Clip(names), "CUDA_VISIBLE_DEVICES")
		}
		for _, name := range names {
			if name != "PATH" && name != "HOME" {
				words = append(words, fmt.Sprintf(`${%s+"%[1]s=$%[1]s"}`, name))
			}
		}
	}
	if p.Transfer != nil {
		words = append(words, `_CONDOR_SCRATCH_DIR="$PWD"`)
	}
	for _, v := range p.Env {
		words = append(words, quote(v.Name+"="+v.Value))
	}
	// env takes any word with = in it for a variable, and a path that the shell fills in may have one.
	if strings.Contains(program, "=") || strings.HasPrefix(program, `"$`) {
		words = append(words, `/bin/sh -c 'exec "$0" "$@"'`)
	}
	words = append(words, program)
	for _, argument := range p.Arguments {
		words = append(words, quote(argument))
	}
	return strings.Join(words, " ")
}
