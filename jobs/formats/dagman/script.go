package dagman

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// A script is the shell script of one step: its PRE script, its processes and its POST script.
// The last of them to run gives the exit status, as under DAGMan. Its variables begin with dag_,
// so that they overwrite none in the user's environment.
type script struct {
	files *folder
	*step
	cluster submit.Cluster
	number  int // of the cluster
	err     error
}

func (s *script) write() (string, error) {
	if s.done {
		return ":", nil
	}
	var out lines
	if slices.ContainsFunc(s.cluster.Procs, func(p submit.Proc) bool { return p.Transfer != nil }) {
		out = append(out, sendFunction)
	}
	moves := s.dir != "." && (s.pre != nil || s.post != nil || s.cluster.Procs != nil)
	if moves {
		if s.checks != nil {
			out = append(out, "dag_top=$PWD")
		}
		out = append(out, "cd "+quotePath(s.dir)+" || exit")
	}
	if s.pre != nil {
		out = append(out, s.preScript()...)
	}
	for _, file := range s.checks {
		out = append(out, s.checkUnchanged(file, moves))
	}
	if s.post == nil {
		out = append(out, s.processes()...)
	} else {
		out = slices.Concat(out, s.processes().enclosed(""), lines{"dag_return=$?"}, s.call(s.post, true).enclosed(""))
	}
	return strings.Join(out, "\n"), s.err
}

func (s *script) preScript() lines {
	call := s.call(s.pre, false)
	if s.preSkip == 0 {
		return call.enclosed(" || exit")
	}
	return call.enclosed(fmt.Sprintf(` || exit "$(($? == %d ? 0 : $?))"`, s.preSkip))
}

// checkUnchanged stops a step whose description was written again during the run. DAGMan would
// read the new one, and running the old one would give wrong results.
func (s *script) checkUnchanged(file string, moved bool) string {
	digest, err := s.files.digest(file)
	s.err = cmp.Or(s.err, err)
	place := quotePath(file)
	if moved {
		place = quoteUnder("dag_top", file)
	}
	return fmt.Sprintf(`[ "$(sha256sum <%s)" = '%s  -' ] || { printf '%%s\n' %s >&2; exit 1; }`,
		place, digest, quote(file+" has changed since the workflow was read: run the workflow again"))
}

// processes runs the cluster's in turn, until one fails.
func (s *script) processes() lines {
	procs := s.cluster.Procs
	switch {
	case len(procs) == 0:
		return lines{":"}
	case s.cluster.Repeat > 1:
		return slices.Concat(
			lines{"dag_process=0", fmt.Sprintf(`while [ "$dag_process" -lt %d ]; do`, s.cluster.Repeat)},
			s.process(&procs[0]).enclosed(" || exit").indented(),
			lines{"  dag_process=$((dag_process + 1))", "done"})
	case len(procs) == 1:
		return s.process(&procs[0])
	}
	var out lines
	for i := range procs {
		out = append(out, s.process(&procs[i]).enclosed(" || exit")...)
	}
	return out
}

// call runs a PRE or POST script.
func (s *script) call(h *hook, post bool) lines {
	words := []string{quotePath(h.program)}
	for _, argument := range h.arguments {
		words = append(words, s.argument(h, argument, post))
	}
	switch h.debugWhat {
	case "STDOUT":
		words = append(words, ">>"+quotePath(h.debugFile))
	case "STDERR":
		words = append(words, "2>>"+quotePath(h.debugFile))
	case "ALL":
		words = append(words, ">>"+quotePath(h.debugFile), "2>&1")
	}
	command := strings.Join(words, " ")
	if !h.deferred {
		return lines{command}
	}
	return lines{
		fmt.Sprintf(`while %s; dag_status=$?; [ "$dag_status" = %d ]; do sleep %d; done`, command, h.deferStatus, h.seconds),
		`exit "$dag_status"`,
	}
}

// argument writes one argument of a PRE or POST script. A macro counts only as a whole word.
func (s *script) argument(h *hook, word string, post bool) string {
	switch macro := strings.ToUpper(word); macro {
	case "$JOB", "$NODE":
		return quote(cmp.Or(h.node, s.name()))
	case "$RETRY":
		return retryValue
	case "$MAX_RETRIES":
		return strconv.Itoa(s.retry.times)
	case "$DAG_STATUS":
		return dagStatusValue
	case "$FAILED_COUNT":
		return failedCountValue
	case "$DAGID":
		return "0"
	case "$RETURN", "$PRE_SCRIPT_RETURN", "$JOBID", "$CLUSTERID", "$JOB_COUNT", "$SUCCESS":
		if post {
			return s.outcome(macro)
		}
		s.err = cmp.Or[error](s.err, h.at.Errorf("%s is only for a POST script", word))
	case "$NODE_COUNT", "$QUEUED_COUNT", "$DONE_COUNT", "$FUTILE_COUNT", "$EXIT_CODES",
		"$EXIT_CODE_COUNTS", "$EXIT_CODE_LIST", "$JOB_ABORT_COUNT":
		s.err = cmp.Or[error](s.err, h.at.Errorf("%s is not supported", word))
	}
	return quote(word)
}

// outcome writes a macro that tells a POST script what came before it.
func (s *script) outcome(macro string) string {
	count := len(s.cluster.Procs) * s.cluster.Repeat
	switch macro {
	case "$RETURN":
		return `"$dag_return"`
	case "$SUCCESS":
		return `"$([ "$dag_return" = 0 ] && echo True || echo False)"`
	case "$JOBID":
		return fmt.Sprintf("%d.%d", s.number, max(count-1, 0))
	case "$CLUSTERID":
		return strconv.Itoa(s.number)
	case "$JOB_COUNT":
		return strconv.Itoa(count)
	}
	if s.pre == nil {
		return "-1"
	}
	return "0" // after any other status, no POST script runs
}
