package report_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/spillway/spillway/internal/display/report"
	"github.com/spillway/spillway/simulator/replay"
)

func TestReplayPage(t *testing.T) {
	trace := &replay.Trace{Step: 300, Steps: 500, Series: []replay.Series{{CPU: slices.Repeat([]float32{0.25}, 500)}}}
	b := newBrowser(t)
	path := filepath.Join(t.TempDir(), "report.html")
	b.Must(report.WriteReplay(path, "<b>usage</b>.csv", replay.Run(trace, replay.Options{Hosts: 2})))
	b.Do(chromedp.Navigate("file://" + path))
	b.Await(`document.querySelectorAll("#vms polyline").length === 4 && document.querySelector("#setup p")`)
	b.Expect("h1", "<b>usage</b>.csv")
	b.Expect("#figures", "within the risk of 1%", "which is 4,")
	b.Expect("#strategies", "none", "fixed", "paper", "forecast")
}
