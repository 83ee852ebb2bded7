package workflow_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dominikbraun/graph"
	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

// randomJob draws single tasks and sweeps, and lists each task's parents with no barrier between.
func randomJob(t *rapid.T) (job *jobs.Job, parents [][]workflow.Node) {
	job = &jobs.Job{InferNeeds: true}
	var members [][]workflow.Node
	for e := range rapid.IntRange(1, 8).Draw(t, "entries") {
		task := jobs.Task{
			ID:      fmt.Sprint("e", e),
			Runtime: time.Duration(rapid.IntRange(0, 9).Draw(t, "runtime")) * time.Second,
			Arrival: time.Duration(rapid.SampledFrom([]int{0, 0, 0, 7}).Draw(t, "arrival")) * time.Second,
		}
		if size := rapid.IntRange(0, 4).Draw(t, "sweep"); size > 0 {
			task.Each = &jobs.Sweep{Commands: make([]jobs.Command, size)}
			for k := range size {
				task.Each.Commands[k].Line = k + 1
			}
		}
		var needed []workflow.Node
		for range rapid.IntRange(0, min(e, 3)).Draw(t, "needs") {
			p := rapid.IntRange(0, e-1).Draw(t, "parent")
			if k := rapid.IntRange(-3, len(members[p])-1).Draw(t, "instance"); k >= 0 {
				task.Needs, needed = append(task.Needs, job.Tasks[p].InstanceID(k)), append(needed, members[p][k])
			} else {
				task.Needs, needed = append(task.Needs, job.Tasks[p].ID), append(needed, members[p]...)
			}
		}
		slices.Sort(needed)
		needed, members = slices.Compact(needed), append(members, nil)
		for range task.Len() {
			members[e], parents = append(members[e], workflow.Node(len(parents))), append(parents, needed)
		}
		job.Tasks = append(job.Tasks, task)
	}
	return job, parents
}

func checkRandomJobs(t *testing.T, check func(t *rapid.T, g *workflow.Graph, parents [][]workflow.Node)) {
	rapid.Check(t, func(t *rapid.T) {
		job, parents := randomJob(t)
		g, err := workflow.Build(job)
		if err != nil {
			t.Fatal(err)
		}
		check(t, g, parents)
	})
}

func TestBarriersChangeNothing(t *testing.T) {
	checkRandomJobs(t, func(t *rapid.T, g *workflow.Graph, parents [][]workflow.Node) {
		runtime := g.Runtimes()
		heads, end := g.Heads(runtime, 1), make([]float64, g.Tasks())
		edges := 0
		for n := range workflow.Node(g.Tasks()) {
			start := g.Spec(n).Arrival.Seconds()
			for _, p := range parents[n] {
				start = max(start, end[p])
			}
			if got := ancestors(g, n); !slices.Equal(got, parents[n]) || heads[n] != start {
				t.Fatalf("task %d starts at %g after %v, want %g after %v", n, heads[n], got, start, parents[n])
			}
			end[n], edges = start+runtime[n], edges+len(parents[n])
		}
		if g.Edges() != edges || g.Span(runtime, 1) != slices.Max(end) {
			t.Fatalf("%d edges and a span of %g, want %d and %g", g.Edges(), g.Span(runtime, 1), edges, slices.Max(end))
		}
	})
}

func TestClustersArePathsThatCoverTheJob(t *testing.T) {
	checkRandomJobs(t, func(t *rapid.T, g *workflow.Graph, parents [][]workflow.Node) {
		runtime := g.Runtimes()
		clusters := g.Clusters(runtime, 1)
		all := slices.Sorted(slices.Values(slices.Concat(clusters...)))
		if len(all) != g.Tasks() || len(slices.Compact(all)) != g.Tasks() {
			t.Fatalf("%v is no partition of %d tasks", clusters, g.Tasks())
		}
		for _, cluster := range clusters {
			for i, n := range cluster[1:] {
				if !slices.Contains(parents[n], cluster[i]) {
					t.Fatalf("%v is no path", cluster)
				}
			}
		}
		length := g.Spec(clusters[0][0]).Arrival.Seconds()
		for _, n := range clusters[0] {
			length += runtime[n]
		}
		if length != g.Span(runtime, 1) {
			t.Fatalf("the first cluster takes %g, and the critical path %g", length, g.Span(runtime, 1))
		}
	})
}

func TestLibrarySeesTheSameGraph(t *testing.T) {
	checkRandomJobs(t, func(t *rapid.T, g *workflow.Graph, _ [][]workflow.Node) {
		dag := g.DAG()
		children, err := dag.AdjacencyMap()
		if err != nil {
			t.Fatal(err)
		}
		for i, n := range g.Order() {
			if len(children[workflow.KeyOf(n)]) != len(g.Children(n)) {
				t.Fatalf("node %d has the children %v, want %v", n, children[workflow.KeyOf(n)], g.Children(n))
			}
			for _, c := range g.Children(n) {
				if _, err := dag.Edge(workflow.KeyOf(n), workflow.KeyOf(c.Node)); err != nil || slices.Index(g.Order(), c.Node) < i {
					t.Fatalf("the edge from %d to %d is missing or out of order: %v", n, c.Node, err)
				}
			}
		}
		if components, err := graph.StronglyConnectedComponents(dag); err != nil || len(components) != g.Nodes() {
			t.Fatalf("the library finds a cycle: %v, %v", components, err)
		}
		if dag.AddVertex(99) == nil {
			t.Fatal("the graph can be changed")
		}
	})
}
