package progress

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

// A Summary is how a run ended. Times are seconds from its start.
type Summary struct {
	Name     string              `json:"name"`
	State    autoscaler.JobState `json:"state"`
	Why      string              `json:"why,omitempty"`
	Tasks    int                 `json:"tasks"`
	Done     int                 `json:"done"`
	Kept     int                 `json:"kept"` // of Done, by earlier runs
	Failed   int                 `json:"failed"`
	Skipped  int                 `json:"skipped"`
	Makespan float64             `json:"makespan"`
	Deadline *float64            `json:"deadline,omitempty"`
	Late     bool                `json:"late"`
	Cost     float64             `json:"cost"` // earlier runs included
	Budget   *float64            `json:"budget,omitempty"`
	Pools    []PoolUse           `json:"pools"`
	Failures []Failure           `json:"failures,omitempty"`
	Logs     string              `json:"logs,omitempty"` // if any task printed something

	paid bool
}

// A PoolUse is what one pool did in a run.
type PoolUse struct {
	Name  string  `json:"name"`
	Paid  bool    `json:"paid"`
	VMs   int     `json:"vms"`
	Tasks int     `json:"tasks"`
	Cost  float64 `json:"cost"`
}

// A Failure is a task that failed for good.
type Failure struct {
	Task     string `json:"task"`
	Reason   string `json:"reason"`
	ExitCode int    `json:"exit_code"`
	Log      string `json:"log,omitempty"`
}

// Summarize takes the status of a job that has ended.
func Summarize(s controller.Status, failures []Failure) Summary {
	sum := Summary{
		Name: s.Name, State: s.State, Why: s.Why, Cost: s.Spent, Failures: failures, paid: paid(s),
		Tasks: s.Tasks, Done: s.Done, Kept: s.Kept, Failed: s.Failed, Skipped: s.Skipped,
	}
	if s.Refusal != nil {
		sum.Why = s.Refusal.Error()
	} else {
		sum.Makespan, sum.Late = s.Finish-s.Submitted, s.Finish > s.Goal.Deadline
	}
	if s.Goal.HasDeadline() {
		sum.Deadline = new(s.Goal.Deadline - s.Submitted)
	}
	if s.Goal.HasBudget() {
		sum.Budget = new(s.Goal.Budget)
	}
	for _, pool := range s.Pools {
		sum.Pools = append(sum.Pools, PoolUse{pool.Name, pool.Paid, pool.Started, pool.Done, pool.Cost})
	}
	if _, err := os.Stat(s.Logs); err == nil {
		sum.Logs = s.Logs
	}
	return sum
}

// Print writes the summary for a person.
func (s *Summary) Print(w io.Writer) error {
	var page terminal.Page
	page.Line(s.Name + ": " + s.verdict())
	page.Row("tasks", fmt.Sprintf("%d of %d done", s.Done, s.Tasks)+terminal.IfAny(s.Kept, "of them earlier")+terminal.IfAny(s.Failed, "failed")+terminal.IfAny(s.Skipped, "skipped"))
	for _, pool := range s.Pools {
		page.Row(pool.Name, pool.describe())
	}
	if s.paid && s.Budget != nil {
		page.Row("cost", units.FormatMoney(s.Cost)+" of a budget of "+units.FormatMoney(*s.Budget))
	} else if s.paid {
		page.Row("cost", units.FormatMoney(s.Cost))
	}
	for _, f := range s.Failures[:min(len(s.Failures), shownFailures)] {
		page.Row("failed", f.Task+" "+f.Reason)
	}
	if more := s.Failed - shownFailures; more > 0 {
		page.Row("failed", fmt.Sprintf("and %d more", more))
	}
	if s.Logs != "" {
		page.Row("logs", nearby(s.Logs))
	}
	return page.Print(w)
}

func (s *Summary) verdict() string {
	took := units.FormatDuration(s.Makespan)
	switch {
	case s.State != autoscaler.JobDone:
		return fmt.Sprintf("%s after %s", s.State, took)
	case s.Deadline == nil:
		return "done in " + took
	case s.Late:
		return fmt.Sprintf("done in %s, %s late", took, units.FormatDuration(s.Makespan-*s.Deadline))
	default:
		return fmt.Sprintf("done in %s, within the deadline of %s", took, units.FormatDuration(*s.Deadline))
	}
}

func (p PoolUse) describe() string {
	if p.VMs == 0 {
		return "not used"
	}
	text := terminal.Count(p.Tasks, "task") + " on " + terminal.Count(p.VMs, "VM")
	if p.Paid {
		text += ", for " + units.FormatMoney(p.Cost)
	}
	return text
}

// nearby shortens a path that is under the working directory.
func nearby(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
