package progress

import (
	"fmt"
	"strings"

	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

const (
	tailLines = 10
	// shownFailures keeps a fault that every task has from burying all else.
	shownFailures  = 10
	listedFailures = 1000
)

// describe returns "" for a notice that is not to be shown.
func (d *Display) describe(notice controller.Notice) string {
	switch n := notice.(type) {
	case controller.JobAccepted:
		return describeStart(n)
	case controller.Replanned:
		return d.replans.add(n)
	case controller.VMRequested:
		return fmt.Sprintf("starting %s: %s", nameVM(n.VM, n.Offer), n.Why)
	case controller.VMLost:
		text := fmt.Sprintf("lost %s: %s: %s", nameVM(n.VM, n.Offer), n.Cause, n.Detail) + quote(n.Console)
		if n.Log != "" {
			text += "\nconsole: " + nearby(n.Log)
		}
		return text
	case controller.VMReleased:
		text := fmt.Sprintf("releasing %s: %s", nameVM(n.VM, n.Offer), n.Why)
		if n.Offer.Pool.Paid {
			text += "; it cost " + units.FormatMoney(n.Cost)
		}
		return text
	case controller.TaskFailed:
		return d.failures.add(n)
	default:
		return fmt.Sprint(n)
	}
}

func describeStart(n controller.JobAccepted) string {
	s := n.Status
	text := fmt.Sprintf("%s: %s", s.Name, terminal.Count(s.Tasks, "task"))
	if s.Kept > 0 || n.Redone > 0 {
		text = fmt.Sprintf("resuming %s, %d already done", text, s.Kept)
	}
	if n.Redone > 0 {
		text += fmt.Sprintf(", %s out of date", terminal.Count(n.Redone, "earlier result"))
	}
	text = fmt.Sprintf("%s, %s policy; %s", text, s.Goal.Policy, outlook(s))
	if n.Unmet != nil {
		text += "\ngoing on although " + n.Unmet.Error()
	}
	return text
}

func nameVM(id string, offer *providers.Offer) string {
	market := ""
	if offer.Spot {
		market = ", spot"
	}
	return fmt.Sprintf("%s (%s %s%s)", id, offer.Pool.Name, offer.Type.Name, market)
}

type replanLog struct {
	quietUntil map[string]float64 // by reason
	outlook    string
}

// add leaves out a plan that changes nothing in sight, one whose reason was just given, and one
// on which neither time nor money depends.
func (l *replanLog) add(n controller.Replanned) string {
	s := n.Status
	if outlook(s) == l.outlook || s.Now < l.quietUntil[n.Why] || !s.Goal.HasDeadline() && !paid(s) {
		return ""
	}
	l.outlook, l.quietUntil[n.Why] = outlook(s), s.Now+firstReport.Seconds()
	return fmt.Sprintf("replanned: %s; %s", n.Why, l.outlook)
}

type failureLog struct {
	retried int
	failed  int
	final   []Failure
}

func (l *failureLog) add(f controller.TaskFailed) string {
	seen, verdict := &l.failed, "task %s failed: it %s"
	if f.Again {
		seen, verdict = &l.retried, "task %s will be retried: it %s"
	} else if len(l.final) < listedFailures {
		l.final = append(l.final, Failure{Task: f.Task, Reason: f.Reason, ExitCode: f.ExitCode, Log: f.Log})
	}
	switch *seen++; {
	case *seen <= shownFailures:
		text := fmt.Sprintf(verdict, f.Task, f.Reason) + quote(f.Tail)
		if f.Log != "" {
			text += "\nlog: " + nearby(f.Log)
		}
		return text
	case *seen == shownFailures+1:
		return fmt.Sprintf(verdict, f.Task, f.Reason) + " (no more like this are shown)"
	default:
		return ""
	}
}

// quote shows the end of what a task or VM printed.
func quote(printed string) string {
	lines := strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = append([]string{""}, lines[max(0, len(lines)-tailLines):]...)
	return strings.Join(lines, "\n| ")
}
