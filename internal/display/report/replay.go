package report

import (
	_ "embed" // the page's parts
	"html/template"

	"github.com/spillway/spillway/simulator/replay"
)

var (
	//go:embed replay.html
	replayLayout string
	//go:embed replay.js
	replayScript string
)

// replayPoints is about as many as a chart has room for.
const replayPoints = 400

// WriteReplay writes a replay of overbooking to a file, as a page.
func WriteReplay(path, title string, r *replay.Result) error {
	data := struct {
		*replay.Result
		Moments map[string][]replay.Moment `json:"moments"`
	}{r, map[string][]replay.Moment{}}
	for name, outcome := range r.Outcomes() {
		data.Moments[name] = outcome.Condensed(replayPoints)
	}
	return writePage(path, page{Title: title, Kind: "overbooking replay", Main: template.HTML(replayLayout)}, replayScript, data)
}
