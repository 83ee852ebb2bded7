package workflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dominikbraun/graph/draw"
)

// maxDrawn is the most nodes and edges in a drawing. It is far more than Graphviz can lay out.
const maxDrawn = 500_000

// DOT returns g in Graphviz's language. Tasks are boxes, and barriers are points.
func (g *Graph) DOT() (string, error) {
	if size := g.Nodes() + len(g.parents.items); size > maxDrawn {
		return "", g.job.Tasks[0].At.Errorf("the job has %d nodes and edges, past the limit of %d for a drawing", size, maxDrawn)
	}
	var dot strings.Builder
	if err := draw.DOT(g.DAG(), &dot); err != nil {
		return "", fmt.Errorf("drawing the job: %w", err)
	}
	// The library writes one statement a line, in map order. Sorted, they follow the job's order.
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(dot.String())), func(line string) bool { return line == "\n" })
	slices.Sort(lines[1 : len(lines)-1])
	return strings.Join(lines, ""), nil
}
