package outlook

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
)

// A Quote is what `spillway plan` prints.
type Quote struct {
	Job
	Policy      sla.Policy      `json:"policy"`
	FinishRange simulator.Range `json:"finish_range"`
	CostRange   simulator.Range `json:"cost_range"`
	Fleet       []Use           `json:"fleet"`
	Deadlines   []Alternative   `json:"deadlines"`
	LeftOut     []string        `json:"left_out"`
	// Caveat is why the job may not finish, though it does if its tasks take what is expected.
	Caveat string `json:"caveat,omitempty"`
}

// An Alternative is the price of another deadline, or of none.
type Alternative struct {
	Deadline *float64 `json:"deadline"`
	Finish   float64  `json:"finish"`
	Cost     float64  `json:"cost"`
	Asked    bool     `json:"asked,omitempty"`
	// Rough is set if a quote for this deadline may differ.
	Rough      bool `json:"rough,omitempty"`
	OverBudget bool `json:"over_budget,omitempty"`
}

// OfQuote sums up a job's quote, with whatever alternatives have been priced.
func OfQuote(cloud *providers.Cloud, job simulator.Job, q *simulator.Quote, alternatives []simulator.Alternative) Quote {
	expected := q.Expected.Jobs[0]
	quote := Quote{
		Job: jobOf(job.Graph.Job().Name, expected), Policy: expected.Goal.Policy, FinishRange: q.Finish, CostRange: q.Cost,
		Fleet: fleetOf(q.Expected.Trace), Deadlines: []Alternative{}, LeftOut: leftOut(cloud, job),
	}
	if expected.State == autoscaler.JobDone {
		quote.Caveat = q.Caveat
	}
	for _, a := range alternatives {
		row := Alternative{Finish: a.Finish, Cost: a.Cost, Asked: a.Asked, Rough: a.Rough, OverBudget: a.OverBudget}
		if !math.IsInf(a.Deadline, 1) {
			row.Deadline = &a.Deadline
		}
		quote.Deadlines = append(quote.Deadlines, row)
	}
	return quote
}

func leftOut(cloud *providers.Cloud, job simulator.Job) []string {
	var list []string
	if n := simulator.Unknown(job.Graph, job.Lessons); n > 0 {
		list = append(list, fmt.Sprintf("the true runtime of %d of the %d tasks: with no estimate and no earlier run, each is taken as %s",
			n, job.Graph.Tasks(), units.FormatDuration(simulator.Assumed)))
	}
	list = append(list, "failed tasks and their retries, lost VMs, and other jobs on the same pools")
	if slices.ContainsFunc(cloud.Offers(), func(o providers.Offer) bool { return o.Spot }) {
		list = append(list, "spot VMs that are reclaimed, and changes in their price")
	}
	if slices.ContainsFunc(cloud.Pools, func(p providers.Pool) bool { return p.Paid }) {
		list = append(list, "the time and egress of files whose size the job does not state",
			"the cloud's charges for disks, object storage, addresses, NAT and tax")
	}
	return list
}

// Print writes the quote for a person.
func (q Quote) Print(w io.Writer) error {
	var p page
	p.Line(fmt.Sprintf("%s: %d tasks, by the %s policy", q.Name, q.Tasks, q.Policy))
	p.Row("finish", q.finish())
	p.Row("cost", spanning(q.CostRange, units.FormatMoney)+against("budget", q.Budget, units.FormatMoney))
	if q.Egress > q.Cost/100 {
		p.Row("egress", units.FormatMoney(q.Egress)+" of that")
	}
	if q.Caveat != "" {
		p.Row("risk", "it may not finish: in a likely run, "+q.Caveat)
	}
	p.fleet(q.Fleet, q.Finish)
	if len(q.Deadlines) > 1 {
		heading := "Other deadlines"
		if slices.ContainsFunc(q.Deadlines, func(a Alternative) bool { return a.Rough }) {
			heading += ", roughly (--deadline quotes one in full)"
		}
		p.Heading(heading)
		p.Row("deadline", "finish", "cost")
		for _, a := range q.Deadlines {
			p.Row(a.cells()...)
		}
	}
	p.Heading("Not in this quote")
	for _, item := range q.LeftOut {
		p.Line("  - " + item)
	}
	return p.Print(w)
}

func (q Quote) finish() string {
	if q.State != autoscaler.JobDone {
		return fmt.Sprintf("never: it stops after %s with %d done (%s)", units.FormatDuration(q.Finish), q.Done, q.result())
	}
	finish := spanning(q.FinishRange, units.FormatDuration)
	if q.Deadline != nil && *q.Deadline < 0 {
		return finish + ", for a deadline that has passed"
	}
	return finish + against("deadline", q.Deadline, units.FormatDuration)
}

func (a Alternative) cells() []string {
	cells := []string{"none", units.FormatDuration(a.Finish), units.FormatMoney(a.Cost)}
	if a.Deadline != nil {
		cells[0] = units.FormatDuration(*a.Deadline)
	}
	switch {
	case a.Asked:
		cells[2] += "  (yours)"
	case a.OverBudget:
		cells[2] += "  (over budget)"
	}
	return cells
}

func spanning(r simulator.Range, format func(float64) string) string {
	if format(r.Low) == format(r.High) {
		return format(r.Expected)
	}
	return fmt.Sprintf("%s (likely %s to %s)", format(r.Expected), format(r.Low), format(r.High))
}

func against(name string, limit *float64, format func(float64) string) string {
	if limit == nil {
		return ""
	}
	return fmt.Sprintf(", for a %s of %s", name, format(*limit))
}
