package workflow

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dominikbraun/graph"
)

// ErrReadOnly is returned by any attempt to change the result of Graph.DAG.
var ErrReadOnly = errors.New("a workflow's graph cannot be changed")

// A Key stands for a Node in the graph library, which in places takes a zero key for none.
type Key int32

// KeyOf returns the key of n.
func KeyOf(n Node) Key { return Key(n + 1) }

// Node returns the node that k stands for.
func (k Key) Node() Node { return Node(k - 1) }

// String names the node in DOT.
func (k Key) String() string { return fmt.Sprintf("n%08d", k.Node()) }

// DAG returns g, barriers included, for use with the algorithms of dominikbraun/graph.
// It is a view of g's arrays, not a copy. An edge's data is its bytes, as a float64.
func (g *Graph) DAG() graph.Graph[Key, Node] {
	return graph.NewWithStore(KeyOf, store{g}, graph.Directed(), graph.Acyclic())
}

// A store is a read-only graph.Store.
type store struct{ g *Graph }

func (s store) has(k Key) bool { return 0 <= k.Node() && int(k.Node()) < s.g.Nodes() }

func (s store) VertexCount() (int, error) { return s.g.Nodes(), nil }

func (s store) ListVertices() ([]Key, error) {
	keys := make([]Key, s.g.Nodes())
	for n := range keys {
		keys[n] = KeyOf(Node(n))
	}
	return keys, nil
}

// escapeLabel keeps an id as text in DOT. The library writes attributes as they come, and
// Graphviz reads backslashes and HTML entities in them.
var escapeLabel = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`, "\r", `\r`, "\x00", "").Replace

func (s store) Vertex(k Key) (Node, graph.VertexProperties, error) {
	if !s.has(k) {
		return None, graph.VertexProperties{}, graph.ErrVertexNotFound
	}
	look := map[string]string{"shape": "point"}
	if !s.g.IsBarrier(k.Node()) {
		look = map[string]string{"shape": "box", "label": escapeLabel(s.g.ID(k.Node()))}
	}
	return k.Node(), graph.VertexProperties{Attributes: look}, nil
}

func (s store) Edge(source, target Key) (graph.Edge[Key], error) {
	if s.has(target) {
		parents := s.g.Parents(target.Node())
		if i, ok := findEdge(parents, source.Node()); ok {
			return libraryEdge(parents[i], target.Node()), nil
		}
	}
	return graph.Edge[Key]{}, graph.ErrEdgeNotFound
}

func (s store) ListEdges() ([]graph.Edge[Key], error) {
	edges := make([]graph.Edge[Key], 0, len(s.g.parents.items))
	for n := range Node(s.g.Nodes()) {
		for _, p := range s.g.Parents(n) {
			edges = append(edges, libraryEdge(p, n))
		}
	}
	return edges, nil
}

func libraryEdge(parent Edge, child Node) graph.Edge[Key] {
	return graph.Edge[Key]{
		Source:     KeyOf(parent.Node),
		Target:     KeyOf(child),
		Properties: graph.EdgeProperties{Weight: 1, Data: parent.Bytes},
	}
}

func (store) AddVertex(Key, Node, graph.VertexProperties) error { return ErrReadOnly }
func (store) RemoveVertex(Key) error                            { return ErrReadOnly }
func (store) AddEdge(Key, Key, graph.Edge[Key]) error           { return ErrReadOnly }
func (store) UpdateEdge(Key, Key, graph.Edge[Key]) error        { return ErrReadOnly }
func (store) RemoveEdge(Key, Key) error                         { return ErrReadOnly }
