package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

// Overview lists jobs, and then the pools.
func Overview(jobs client.Page[client.Job], pools []client.Pool) *terminal.Page {
	p := new(terminal.Page)
	if len(jobs.Items) == 0 {
		p.Line("There are no jobs.")
	} else {
		p.Line("Jobs")
		p.Row("id", "name", "owner", "state", "done", "finish", "deadline", "spent")
	}
	for _, j := range jobs.Items {
		p.Row(j.ID, j.Name, j.Owner, state(j), fmt.Sprintf("%d/%d", j.Tasks.Done, j.Tasks.Total),
			moment(j.Finish), moment(j.Deadline), units.FormatMoney(j.Spent))
	}
	more(p, jobs.Next)
	p.Heading("Pools")
	p.Row("name", "provider", "VMs", "cores", "tasks", "an hour")
	for _, pool := range pools {
		p.Row(pool.Name, pool.Provider, strconv.Itoa(pool.Up)+terminal.IfAny(pool.Booting, "booting"),
			strconv.Itoa(pool.CPUs), strconv.Itoa(pool.Running), units.FormatMoney(pool.Price))
	}
	return p
}

func more(p *terminal.Page, next string) {
	if next != "" {
		p.Line("  There are more: --limit 0 shows all.")
	}
}

// Tasks lists tasks. The times of those that have not run are as planned.
func Tasks(tasks client.Page[client.Task]) *terminal.Page {
	p := new(terminal.Page)
	p.Row("task", "state", "attempts", "VM", "start", "end")
	for _, t := range tasks.Items {
		cells := []string{t.ID, string(t.State), strconv.Itoa(t.Attempts), cmp.Or(t.VM, "-"), moment(t.Start), moment(t.End)}
		if t.Reason != "" {
			cells = append(cells, t.Reason)
		}
		p.Row(cells...)
	}
	more(p, tasks.Next)
	return p
}

// Explanation gives each sentence its line.
func Explanation(e client.Explanation) *terminal.Page {
	p := new(terminal.Page)
	for _, line := range e.Lines {
		p.Line(line)
	}
	return p
}

// Event is one line, which needs no others to be aligned.
func Event(e client.Event) *terminal.Page {
	p := new(terminal.Page)
	text := e.Text
	if about := cmp.Or(e.Task, e.VM, e.Host); about != "" && !strings.HasPrefix(text, about+" ") {
		text = about + ": " + text
	}
	if e.Job != "" {
		text = "job " + e.Job + ": " + text
	}
	if e.Lease != "" && !strings.HasPrefix(text, "lease "+e.Lease+" ") {
		text = "lease " + e.Lease + ": " + text
	}
	p.Line(fmt.Sprintf("%s  %-15s  %s", moment(e.Time), e.Kind, text))
	return p
}

// Fetched tells what has been fetched into a folder.
func Fetched(f client.Fetched, dir string) *terminal.Page {
	p := new(terminal.Page)
	p.Line(fmt.Sprintf("fetched %s (%s) into %s%s",
		terminal.Count(f.Files, "file"), Size(f.Bytes), dir, terminal.IfAny(f.Unchanged, "already there")))
	if f.Kept != "" {
		p.Line(fmt.Sprintf("moved %s out of the way, to %s", terminal.Count(f.Replaced, "different file"), f.Kept))
	}
	return p
}

// Size writes a number of bytes.
func Size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

// TokenMade goes with a new token's secret.
func TokenMade(t client.Token) string {
	until := "it is revoked"
	if !t.Expires.IsZero() {
		until = moment(t.Expires)
	}
	return fmt.Sprintf("made %s token %s for %s, to set as SPILLWAY_TOKEN; it is good until %s, and is not shown again", t.User.Role, t.ID, t.User.Name, until)
}

// Tokens lists tokens, without their secrets.
func Tokens(tokens ...client.Token) *terminal.Page {
	p := new(terminal.Page)
	p.Row("id", "user", "role", "created", "expires", "revoked", "note")
	for _, t := range tokens {
		p.Row(t.ID, t.User.Name, string(t.User.Role), moment(t.Created), moment(t.Expires), moment(t.Revoked), t.Note)
	}
	return p
}

// Audit lists entries of the audit trail.
func Audit(entries client.Page[client.AuditEntry]) *terminal.Page {
	p := new(terminal.Page)
	p.Row("time", "user", "token", "from", "action", "target", "status", "detail")
	for _, e := range entries.Items {
		p.Row(moment(e.Time), cmp.Or(e.User, "-"), cmp.Or(e.Token, "-"), e.From, e.Action, cmp.Or(e.Target, "-"), strconv.Itoa(e.Status), e.Detail)
	}
	more(p, entries.Next)
	return p
}
