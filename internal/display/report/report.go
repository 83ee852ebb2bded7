// Package report writes a trace, or a replay of overbooking, as one HTML page that needs nothing else to be read.
package report

import (
	_ "embed" // the page's parts
	"fmt"
	"html/template"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/display/report/timeline"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// A Report is a trace, and what is needed to explain it.
type Report struct {
	Title  string
	Kind   Kind
	Trace  *trace.Trace
	Graphs []*workflow.Graph // one for each of Trace.Jobs
	Cloud  *providers.Cloud
}

// A Kind says where a trace comes from.
type Kind string

// Only a Run has really happened.
const (
	Quote      Kind = "quote"
	Simulation Kind = "simulation"
	Run        Kind = "run"
)

var (
	//go:embed schedule.html
	scheduleLayout string
	//go:embed schedule.js
	scheduleScript string
)

// WriteFile writes r to a file, which it leaves alone if the page cannot be made.
func WriteFile(path string, r Report) error {
	document, err := timeline.Of(r.Trace, r.Graphs, r.Cloud)
	if err != nil {
		return fmt.Errorf("report %s: %w", path, err)
	}
	return writePage(path, page{Title: r.Title, Kind: r.Kind, Main: template.HTML(scheduleLayout)}, scheduleScript, document)
}
