package workflow

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
)

// A table holds a list for each node, in two flat arrays. The zero table's lists are empty.
type table[T any] struct {
	start []int32
	items []T
}

// tabulate files each item under its node, in the order given. It reads items twice.
func tabulate[T any](nodes int, items iter.Seq2[Node, T]) table[T] {
	start, total := make([]int32, nodes+2), 0
	for n := range items {
		start[n+2]++
		total++
	}
	if total == 0 {
		return table[T]{}
	}
	for i := range nodes + 1 {
		start[i+1] += start[i]
	}
	t := table[T]{start: start[:nodes+1], items: make([]T, total)}
	for n, item := range items {
		t.items[start[n+1]] = item
		start[n+1]++
	}
	return t
}

func (t *table[T]) row(n Node) []T {
	if len(t.items) == 0 {
		return nil
	}
	return t.items[t.start[n]:t.start[n+1]:t.start[n+1]]
}

// tidy replaces each list with what shorten makes of it in place.
func (t *table[T]) tidy(shorten func([]T) []T) {
	var end int32
	for n := 0; n+1 < len(t.start); n++ {
		row := shorten(t.row(Node(n)))
		t.start[n] = end
		end += int32(copy(t.items[end:], row))
	}
	if t.start != nil {
		t.start[len(t.start)-1], t.items = end, t.items[:end]
	}
}

// A name is an id or an output path, with the task that it belongs to.
type name struct {
	text string
	node Node
	ref  int32 // for a sweep's id its entry, for a path its file; otherwise noRef
}

const noRef = -1

// An index is a sorted list of names. It is half the size of a map, and finds prefixes too.
type index []name

func (x index) sort() {
	slices.SortFunc(x, func(a, b name) int {
		if order := strings.Compare(a.text, b.text); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(b.ref, a.ref))
	})
}

func (x index) equal(text string) index {
	return x.from(text, func(s string) bool { return s == text })
}

func (x index) prefixed(prefix string) index {
	return x.from(prefix, func(s string) bool { return strings.HasPrefix(s, prefix) })
}

// from returns the run of matching names that starts where text would stand.
func (x index) from(text string, matches func(string) bool) index {
	x = x[sort.Search(len(x), func(i int) bool { return x[i].text >= text }):]
	bound := 1
	for bound < len(x) && matches(x[bound].text) {
		bound *= 2
	}
	return x[:sort.Search(min(bound, len(x)), func(i int) bool { return !matches(x[i].text) })]
}

// findEdge looks for n in a list of edges sorted by node.
func findEdge(edges []Edge, n Node) (int, bool) {
	return slices.BinarySearchFunc(edges, n, func(e Edge, n Node) int { return cmp.Compare(e.Node, n) })
}

// distinctEdges sorts edges by node and keeps the heaviest to each.
func distinctEdges(edges []Edge) []Edge {
	slices.SortFunc(edges, func(a, b Edge) int {
		if a.Node != b.Node {
			return int(a.Node - b.Node)
		}
		return cmp.Compare(b.Bytes, a.Bytes)
	})
	return slices.CompactFunc(edges, func(a, b Edge) bool { return a.Node == b.Node })
}
