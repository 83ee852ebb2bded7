package outline

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

// shown is how many items of a list are printed. The JSON has them all.
const shown = 12

// Print writes the outline for a person to read.
func (o *Outline) Print(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s, %s\n\n", terminal.Line(o.Name), count(o.Tasks, "task"), count(o.Edges, "edge"))
	o.writeFacts(&text)
	o.writeKinds(&text)
	o.writeObstacles(&text)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func (o *Outline) writeFacts(text *strings.Builder) {
	fact := func(known bool, name, value string) {
		if known {
			fmt.Fprintf(text, "%s\t%s\n", name, value)
		}
	}
	estimated := o.Unestimated < o.Tasks
	fact(true, "Shape", count(o.Levels, "level")+", the widest with "+count(o.Width, "task"))
	fact(estimated, "Work", units.FormatDuration(o.Work)+" on one 1000 MIPS core")
	fact(estimated, "Critical path", units.FormatDuration(o.Span)+": "+path(o.CriticalPath))
	fact(o.Unestimated > 0, "No runtime", count(o.Unestimated, "task"))
	fact(o.Bytes > 0, "Outputs", humanize.Bytes(uint64(o.Bytes)))
	fact(o.Deadline > 0, "Deadline", units.FormatDuration(o.Deadline))
	fact(!o.DeadlineAt.IsZero(), "Deadline", o.DeadlineAt.Format("2006-01-02 15:04:05 MST"))
	if o.Budget != nil {
		fact(true, "Budget", units.FormatMoney(*o.Budget))
	}
	fact(o.Policy != "", "Policy", string(o.Policy))
}

func (o *Outline) writeKinds(text *strings.Builder) {
	kinds := slices.Clone(o.Kinds)
	if len(kinds) > shown {
		slices.SortStableFunc(kinds, func(a, b Kind) int {
			return cmp.Or(cmp.Compare(b.Work, a.Work), cmp.Compare(b.Tasks, a.Tasks))
		})
	}
	text.WriteString("\nKind\tTasks\tWork\n")
	for _, k := range kinds[:min(len(kinds), shown)] {
		work := "-"
		if k.Work > 0 {
			work = units.FormatDuration(k.Work)
		}
		fmt.Fprintf(text, "%s\t%s\t%s\n", terminal.Line(k.Name), humanize.Comma(int64(k.Tasks)), work)
	}
	if len(kinds) > shown {
		fmt.Fprintf(text, "and %s\n", count(len(kinds)-shown, "smaller kind"))
	}
}

func (o *Outline) writeObstacles(text *strings.Builder) {
	if len(o.Obstacles) == 0 {
		return
	}
	text.WriteString("\nThis job can be planned and simulated, but not run:\n")
	for _, obstacle := range o.Obstacles[:min(len(o.Obstacles), shown)] {
		fmt.Fprintf(text, "  %s\n", terminal.Line(obstacle))
	}
	if len(o.Obstacles) > shown {
		fmt.Fprintf(text, "  and %s\n", count(len(o.Obstacles)-shown, "more reason"))
	}
}

func path(ids []string) string {
	const atEachEnd = 3
	if hidden := len(ids) - 2*atEachEnd; hidden > 1 {
		ids = slices.Concat(ids[:atEachEnd], []string{"(" + count(hidden, "task") + ")"}, ids[len(ids)-atEachEnd:])
	}
	return terminal.Line(strings.Join(ids, " → "))
}

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, noun+"s")
}
