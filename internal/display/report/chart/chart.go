// Package chart holds the script and styles that draw a timeline.Timeline in a browser.
package chart

import _ "embed" // the script's parts

var (
	//go:embed text.js
	text string
	//go:embed scene.js
	scene string
	//go:embed paint.js
	paint string
	//go:embed gantt.js
	gantt string
	//go:embed plots.js
	plots string
	//go:embed chart.css
	styles string
)

// Script returns one JavaScript module. Its functions drawGantt, drawFleet and drawSpending each
// take an element and a timeline as parsed from JSON. It makes no requests.
func Script() string { return text + scene + paint + gantt + plots }

// Styles returns the CSS that the charts need, with their light and dark colours.
func Styles() string { return styles }
