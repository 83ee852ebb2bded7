package dagman

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// sendFunction copies a file or folder to a path, merging folders as HTCondor does.
const sendFunction = `send() { if [ -d "$1" ]; then mkdir -p "$2" && cp -RLf "$1/." "$2"; else mkdir -p "${2%/*}" && cp -f "$1" "$2"; fi; }`

// inSandbox runs a process as HTCondor's file transfer does: in a folder of its own, on copies of
// its inputs.
func (s *script) inSandbox(p *submit.Proc, program, streams string) lines {
	t := p.Transfer
	out := lines{makeScratch, `dag_job=$dag_scratch/job; mkdir "$dag_job" || exit`}
	if !p.Installed && (!path.IsAbs(p.Executable) || s.needsCopy(p)) {
		name := path.Base(p.Executable)
		out = append(out, fmt.Sprintf("send %s %s && chmod +x %[2]s || exit", program, quoteUnder("dag_job", name)))
		program = quotePath(name)
	}
	for _, file := range p.Sent() {
		out = append(out, fmt.Sprintf("send %s %s || exit", quotePath(file), quoteUnder("dag_job", arrival(t, file))))
	}
	if !t.Listed {
		// Inputs are dated to the past, so that a change shows however soon it comes.
		out = append(out, `dag_sent=/$(ls -A "$dag_job" | tr '\n' /)`,
			`find "$dag_job" -maxdepth 1 -exec touch -t 200001010000 "$dag_scratch/sent" {} +`)
	}
	out = append(out, `(cd "$dag_job" && `+invoke(p, program)+")"+streams)
	if t.OnlyOnSuccess {
		out[len(out)-1] += " || exit"
	}
	return slices.Concat(out, lines{"dag_status=$?"}, bringBack(t), lines{`exit "$dag_status"`})
}

// A file that does not come back fails a process that has not failed already.
const orFail = ` || [ "$dag_status" != 0 ] || dag_status=1`

func bringBack(t *submit.Transfer) (out lines) {
	if t.Listed {
		for _, file := range t.Outputs {
			to := remapped(t, file, remapped(t, arrival(t, file), arrival(t, file)))
			out = append(out, "send "+quoteUnder("dag_job", file)+" "+quotePath(to)+orFail)
		}
		return out
	}
	out = lines{
		`for dag_file in "$dag_job"/* "$dag_job"/.*; do`,
		`  dag_to=${dag_file##*/}`,
		`  [ -f "$dag_file" ] || continue`,
		`  case $dag_sent in */"$dag_to"/*) [ "$dag_file" -nt "$dag_scratch/sent" ] || continue ;; esac`,
		`  case $dag_to in`,
	}
	for _, r := range t.Remaps {
		out = append(out, fmt.Sprintf("    %s) dag_to=%s ;;", "''"+quote(r.From), quotePath(r.To)))
	}
	return append(out, `    *) dag_to=./$dag_to ;;`, "  esac", `  send "$dag_file" "$dag_to"`+orFail, "done")
}

// arrival is the path that a file or folder gets on the other side of a transfer.
func arrival(t *submit.Transfer, file string) string {
	switch clean := path.Clean(file); {
	case t.KeepPaths && !path.IsAbs(clean) && clean != ".." && !strings.HasPrefix(clean, "../"):
		return clean
	case strings.HasSuffix(file, "/") || path.Base(clean) == "..":
		return "."
	}
	return path.Base(file)
}

func remapped(t *submit.Transfer, name, fallback string) string {
	for _, r := range t.Remaps {
		if r.From == name {
			return r.To
		}
	}
	return fallback
}
