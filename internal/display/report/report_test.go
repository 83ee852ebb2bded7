package report_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/display/browsertest"
	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

func build(t testing.TB, tasks ...jobs.Task) *workflow.Graph {
	t.Helper()
	g, err := workflow.Build(&jobs.Job{Tasks: tasks})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func cloudOf(suffix string) *providers.Cloud {
	types := []providers.Type{{Name: "large" + suffix, Resources: jobs.Resources{CPUs: 2}}}
	return &providers.Cloud{Pools: []providers.Pool{
		{Name: "lab" + suffix, Types: types},
		{Name: "aws" + suffix, Types: types, Paid: true, Billing: providers.Billing{Increment: 1, Minimum: 60}},
	}}
}

// small is a job with a failed and a lost attempt. Every name in it ends in a suffix.
func small(t testing.TB, suffix string) report.Report {
	fetch, fit, rank, one := "fetch"+suffix, "fit"+suffix, "rank"+suffix, jobs.Resources{CPUs: 1}
	g := build(t, jobs.Task{ID: fetch, Resources: one}, jobs.Task{ID: fit, Resources: one},
		jobs.Task{ID: rank, Needs: []string{fetch, fit}, Resources: jobs.Resources{CPUs: 2}})
	return report.Report{
		Title: "stars" + suffix, Kind: report.Run, Graphs: []*workflow.Graph{g}, Cloud: cloudOf(suffix),
		Trace: &trace.Trace{
			Cost: 1.25, Makespan: 3000,
			Jobs: []trace.Job{{Name: "stars" + suffix, Ended: 3000, Deadline: new(3600.0), Budget: new(2.0), Cost: 1.25, Egress: 0.25, Done: 3}},
			VMs: []trace.VM{
				{ID: "vm-1", Pool: "lab" + suffix, Type: "large" + suffix, Ready: 100, Released: 3000},
				{ID: "vm-2", Pool: "aws" + suffix, Type: "large" + suffix, Ready: 100, Released: 900, Cost: 1, Spot: true},
			},
			Runs: []trace.Run{
				{Node: 0, Task: fetch, VM: "vm-1", Start: 100, End: 600, Outcome: trace.Failed},
				{Node: 1, Task: fit, VM: "vm-2", Start: 100, End: 900, Outcome: trace.Lost, Egress: 0.25},
				{Node: 0, Task: fetch, VM: "vm-1", Start: 600, End: 1200, Outcome: trace.Done},
				{Node: 1, Task: fit, VM: "vm-1", Start: 900, End: 2000, Outcome: trace.Done},
				{Node: 2, Task: rank, VM: "vm-1", Start: 2000, End: 3000, Outcome: trace.Done},
			},
		},
	}
}

// withLateJob adds a second job, which misses its deadline and runs nothing.
func withLateJob(r report.Report) report.Report {
	r.Graphs = append(r.Graphs, r.Graphs[0])
	r.Trace.Jobs = append(r.Trace.Jobs, trace.Job{Name: "late " + r.Title, Submitted: 60, Ended: 1800, Deadline: new(1500.0)})
	return r
}

func (b browser) hover(colour string) {
	at := b.Patch(colour)
	b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y))
}

func TestPage(t *testing.T) {
	shared := newBrowser(t)
	path := shared.save(small(t, ""))
	for name, test := range map[string]func(browser){
		"figures": figures, "hover": hover, "zoom and pan": zoomAndPan, "search": search, "colours": colours,
		"several jobs": severalJobs, "resumed": resumed, "nothing ran": nothingRan,
		"a queue on the critical path": queueOnThePath, "names stay text": namesStayText,
	} {
		t.Run(name, func(t *testing.T) {
			b := browser{shared.For(t)}
			b.open(path)
			test(b)
		})
	}
}

func figures(b browser) {
	b.Expect("#figures", "50m", "10m before the deadline of 1h", "1.25", "within the budget of 2.00",
		"1 private, 1 paid", "1 failed attempt, 1 lost attempt")
	b.Expect("#bill", "large (spot)", "Egress0.25")
	b.Expect("#critical", "3 steps", "fit (lost)", "its earlier attempt", "rank")
	b.Expect("#spending", "budget 2.00", "deadline", "1.25 in all")
	b.Expect("#fleet", "lab (private)", "aws (paid)")
}

func hover(b browser) {
	b.hover("failed")
	b.Expect("#gantt .chart-tip:not([hidden])", "fetch", "failed", "8m 20s", "vm-1")
	b.hover("lost")
	b.Expect("#gantt .chart-tip:not([hidden])", "fit", "lost", "vm-2")
}

func zoomAndPan(b browser) {
	const rank = "series-2"
	whole := b.Patch(rank)
	b.Do(chromedp.MouseClickXY(whole.X, whole.Y, chromedp.ClickCount(2)))
	zoomed := b.Patch(rank)
	if ratio := zoomed.Pixels / whole.Pixels; ratio < 1.9 || ratio > 2.2 || math.Abs(zoomed.X-whole.X) > 10 {
		b.Errorf("zooming in on %v gave %v", whole, zoomed)
	}
	b.Do(chromedp.DragAndDropXY(640, whole.Y, 600, whole.Y))
	if moved := zoomed.X - b.Patch(rank).X; moved < 35 || moved > 45 {
		b.Errorf("a drag of 40 pixels moved the chart by %g", moved)
	}
	b.Do(chromedp.KeyEvent("0"))
	if again := b.Patch(rank); again != whole {
		b.Errorf("fitting gave %v, want %v", again, whole)
	}
}

func search(b browser) {
	b.Do(chromedp.SendKeys(chromedp.CSS("[type=search]"), "FIT"))
	b.Expect("output", "2 attempts found")
	if b.Patch("failed").Pixels > 0 || b.Patch("lost").Pixels == 0 {
		b.Error("the matches are not the only attempts in colour")
	}
	b.Do(chromedp.KeyEvent("\r"))
	b.Expect("output", "1 of 2: fit")
	b.Do(chromedp.KeyEvent("z"))
	b.Expect("output", "No task matches")
}

func colours(b browser) {
	defer b.Emulate("", "light")
	for _, c := range []struct{ media, paper string }{{"screen", "#161c25"}, {"print", "#ffffff"}} {
		b.Emulate(c.media, "dark")
		paper := browsertest.Evaluate[string](b.Tab, `getComputedStyle(document.body).getPropertyValue("--paper")`)
		if paper != c.paper || b.Patch("paper").Pixels < 1000 {
			b.Errorf("on %s the chart's background is not %s", c.media, c.paper)
		}
	}
}

func severalJobs(b browser) {
	b.open(b.save(withLateJob(small(b, ""))))
	b.Expect("#figures", "1 of 2 deadlines kept", "3 not done")
	b.Expect("#jobs:not([hidden])", "late stars", "5m after the deadline of 24m", "0 of 3")
}

func resumed(b browser) {
	r := small(b, "")
	r.Trace.Runs, r.Trace.Jobs[0].Carried = r.Trace.Runs[4:], 0.5
	b.open(b.save(r))
	b.Expect("#figures", "2 done in earlier runs", "with 0.50 from earlier runs")
	b.Expect("#spending", "budget left 1.50")
}

func queueOnThePath(b browser) {
	b.open(b.save(large(b, 800, 2)))
	b.Expect("#critical", "200 steps", "and 49 more", "a free core")
}

func nothingRan(b browser) {
	r := small(b, "")
	r.Trace = &trace.Trace{Jobs: []trace.Job{{}}}
	b.open(b.save(r))
	b.Do(chromedp.Click(chromedp.CSS(`[title="Zoom in"]`)))
	b.Expect("#figures", "0s", "no deadline", "3 not done")
	if browsertest.Evaluate[bool](b.Tab, `document.querySelector("main").innerHTML.includes("NaN")`) {
		b.Error("the page holds NaN")
	}
}

func namesStayText(b browser) {
	const markup = `</title></script><img src=x onerror="window.ran=1"><!--'&amp;${x}{{.}}星`
	b.open(b.save(withLateJob(small(b, markup))))
	b.hover("failed")
	b.Expect("title", "stars"+markup)
	b.Expect("h1", "stars"+markup)
	b.Expect("#jobs", "stars"+markup)
	b.Expect("#gantt .chart-tip:not([hidden])", "fetch"+markup, "stars"+markup, "lab"+markup, "large"+markup)
	b.Expect("#bill", "aws"+markup, "large"+markup)
	b.Expect("#fleet", "aws"+markup)
	b.Expect("#critical", "rank"+markup)
	if browsertest.Evaluate[bool](b.Tab, `"ran" in window || document.images.length > 0`) {
		b.Error("a name became markup")
	}
}

func TestAFailureKeepsTheOldFile(t *testing.T) {
	path, r := filepath.Join(t.TempDir(), "report.html"), small(t, "")
	if err := os.WriteFile(path, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	r.Graphs = nil
	if err := report.WriteFile(path, r); err == nil {
		t.Error("a report with no graphs was written")
	}
	if text, err := os.ReadFile(path); string(text) != "old" {
		t.Errorf("the file holds %q, %v", text, err)
	}
}
