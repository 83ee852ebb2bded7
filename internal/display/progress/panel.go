package progress

import (
	"fmt"
	"math"
	"strings"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

const barWidth = 24

// panelOf returns the rows of the live panel.
func panelOf(s controller.Status) []string {
	if s.State == autoscaler.JobPlanning {
		return []string{"", "planning " + terminal.Count(s.Tasks, "task")}
	}
	width := len("tasks")
	for _, pool := range s.Pools {
		width = max(width, len(pool.Name))
	}
	rows := []string{""}
	row := func(label, text string) {
		rows = append(rows, terminal.Text(fmt.Sprintf("  %-*s  %s", width, label, text)))
	}

	filled := barWidth * (s.Done + s.Failed + s.Skipped) / max(s.Tasks, 1)
	row("tasks", strings.Repeat("█", filled)+strings.Repeat("░", barWidth-filled)+"  "+tasksOf(s))
	for _, pool := range s.Pools {
		row(pool.Name, vmsOf(pool)+fmt.Sprintf(", %s running", terminal.Count(pool.Running, "task")))
	}
	row("time", units.FormatDuration(math.Floor(s.Now-s.Submitted))+" so far, "+timeOf(s))
	if paid(s) {
		row("money", units.FormatMoney(s.Spent)+" spent, expected "+moneyOf(s))
	}
	return rows
}

// reportOf is the panel in one line.
func reportOf(s controller.Status) string {
	if s.State == autoscaler.JobPlanning {
		return "planning " + terminal.Count(s.Tasks, "task")
	}
	parts := []string{tasksOf(s)}
	for _, pool := range s.Pools {
		if pool.Up+pool.Booting > 0 {
			parts = append(parts, pool.Name+" "+vmsOf(pool))
		}
	}
	parts = append(parts, timeOf(s))
	if paid(s) {
		parts = append(parts, units.FormatMoney(s.Spent)+" spent")
	}
	return strings.Join(parts, "; ")
}

func outlook(s controller.Status) string {
	if paid(s) {
		return timeOf(s) + ", cost " + moneyOf(s)
	}
	return timeOf(s)
}

func tasksOf(s controller.Status) string {
	return fmt.Sprintf("%d of %d done", s.Done, s.Tasks) + terminal.IfAny(s.Running, "running") + terminal.IfAny(s.Failed, "failed") + terminal.IfAny(s.Skipped, "skipped")
}

func vmsOf(pool controller.PoolStatus) string {
	return terminal.Count(pool.Up, "VM") + terminal.IfAny(pool.Booting, "booting")
}

func timeOf(s controller.Status) string {
	text := "expected finish " + units.FormatDuration(s.Finish-s.Submitted)
	if !s.Goal.HasDeadline() {
		return text
	}
	text += " (deadline " + units.FormatDuration(s.Goal.Deadline-s.Submitted)
	if s.AtRisk {
		text += ", at risk"
	}
	return text + ")"
}

func moneyOf(s controller.Status) string {
	text := units.FormatMoney(s.Expected)
	if s.Goal.HasBudget() {
		text += " (budget " + units.FormatMoney(s.Goal.Budget) + ")"
	}
	return text
}

func paid(s controller.Status) bool {
	for _, pool := range s.Pools {
		if pool.Paid {
			return true
		}
	}
	return s.Spent > 0
}
