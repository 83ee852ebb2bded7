// Package report writes a trace as one HTML page that needs nothing else to be read.
package report

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed" // the page's parts
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/report/chart"
	"github.com/spillway/spillway/internal/report/timeline"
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
	//go:embed page.html
	pageLayout string
	//go:embed page.css
	pageStyles string
	//go:embed page.js
	pageScript string
)

type page struct {
	Report
	Styles     template.CSS
	Script     template.JS
	ScriptHash string
	Timeline   template.HTML
}

// Write writes r as a page.
func Write(w io.Writer, r Report) error {
	document, err := timeline.Of(r.Trace, r.Graphs, r.Cloud)
	if err != nil {
		return err
	}
	packed, err := pack(document)
	if err != nil {
		return err
	}
	layout, err := template.New("page").Parse(pageLayout)
	if err != nil {
		return err
	}
	script := chart.Script() + pageScript
	hash := sha256.Sum256([]byte(script))
	return layout.Execute(w, page{
		Report:     r,
		Styles:     template.CSS(chart.Styles() + pageStyles),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Timeline:   template.HTML(packed),
	})
}

// WriteFile writes r to a file, which it leaves alone if the page cannot be made.
func WriteFile(path string, r Report) error {
	var html bytes.Buffer
	if err := Write(&html, r); err != nil {
		return fmt.Errorf("report %s: %w", path, err)
	}
	return os.WriteFile(path, html.Bytes(), 0o666)
}

// pack returns gzipped JSON in base64, which is small and holds nothing that HTML gives a meaning to.
func pack(document *timeline.Timeline) (string, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zip).Encode(document), zip.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}
