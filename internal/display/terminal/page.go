package terminal

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// A Page gathers lines and table rows, all as Line leaves them. A line ends the table above it.
type Page struct{ text strings.Builder }

// Line adds a line.
func (p *Page) Line(text string) { p.text.WriteString(Line(text) + "\n") }

// Heading adds a line after an empty one.
func (p *Page) Heading(text string) {
	p.Line("")
	p.Line(text)
}

// Row adds an indented row to a table.
func (p *Page) Row(cells ...string) {
	for i := range cells {
		cells[i] = Line(cells[i])
	}
	p.text.WriteString("  " + strings.Join(cells, "\t") + "\n")
}

// Print writes the page with its columns aligned.
func (p *Page) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, p.text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// Count writes a number with its noun, as in "1 task" and "2 tasks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// IfAny continues a list of figures, as in ", 2 failed", unless the figure is zero.
func IfAny(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", %d %s", n, what)
}
