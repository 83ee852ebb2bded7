package outlook

import (
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spillway/spillway/internal/terminal"
)

// A page gathers lines and table rows. A line ends the table above it.
type page struct{ text strings.Builder }

func (p *page) line(text string) { p.text.WriteString(terminal.Line(text) + "\n") }

func (p *page) heading(text string) {
	p.line("")
	p.line(text)
}

func (p *page) row(cells ...string) {
	for i := range cells {
		cells[i] = terminal.Line(cells[i])
	}
	p.text.WriteString("  " + strings.Join(cells, "\t") + "\n")
}

func (p *page) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, p.text.String()); err != nil {
		return err
	}
	return table.Flush()
}
