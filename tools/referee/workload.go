package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// A Workload is a DAG of single-core tasks. Order lists parents before children.
type Workload struct {
	Name  string
	Tasks []Task
	Files []File
	Order []int
}

// Task runtimes are seconds on a 1000 MIPS core.
type Task struct {
	ID                string
	Runtime           float64
	Parents, Children []Edge
}

// An Edge waits for the largest file that crosses it; files move side by side.
type Edge struct {
	Task  int
	Bytes float64
}

// A File is made by one task and read by some of that task's children.
type File struct {
	Bytes     float64
	Producer  int
	Consumers []int
}

type rawTask struct {
	id      string
	runtime float64
	parents []string
	reads   []string
	writes  map[string]float64
}

// link resolves names, keeping only the files that pass from a parent to a child.
func link(name string, raw []rawTask) *Workload {
	w := &Workload{Name: name, Tasks: make([]Task, len(raw))}
	index := map[string]int{}
	for i, t := range raw {
		index[t.id] = i
		w.Tasks[i] = Task{ID: fmt.Sprintf("t%d", i), Runtime: max(t.runtime, 0.1)}
	}
	type key struct {
		producer int
		name     string
	}
	files := map[key]int{}
	for i, t := range raw {
		reads := slices.Compact(slices.Sorted(slices.Values(t.reads)))
		for _, id := range slices.Compact(slices.Sorted(slices.Values(t.parents))) {
			p, largest := index[id], 0.0
			for _, name := range reads {
				bytes, ok := raw[p].writes[name]
				if !ok {
					continue
				}
				k := key{p, name}
				if _, seen := files[k]; !seen {
					files[k] = len(w.Files)
					w.Files = append(w.Files, File{Bytes: bytes, Producer: p})
				}
				w.Files[files[k]].Consumers = append(w.Files[files[k]].Consumers, i)
				largest = max(largest, bytes)
			}
			w.Tasks[i].Parents = append(w.Tasks[i].Parents, Edge{p, largest})
			w.Tasks[p].Children = append(w.Tasks[p].Children, Edge{i, largest})
		}
	}
	waiting := make([]int, len(raw))
	for i, t := range w.Tasks {
		if waiting[i] = len(t.Parents); waiting[i] == 0 {
			w.Order = append(w.Order, i)
		}
	}
	for k := 0; k < len(w.Order); k++ {
		for _, c := range w.Tasks[w.Order[k]].Children {
			if waiting[c.Task]--; waiting[c.Task] == 0 {
				w.Order = append(w.Order, c.Task)
			}
		}
	}
	return w
}

// disturbed is w as it really turns out: every estimate is off by a common bias of
// 0.8 to 1.4 and by its own log-normal error, and one task in twenty takes twice as long.
func (w *Workload) disturbed(seed uint64) *Workload {
	rng := rand.New(rand.NewPCG(seed, uint64(len(w.Tasks))))
	bias := 0.8 + 0.6*rng.Float64()
	actual := w.clone()
	for i := range actual.Tasks {
		factor := bias * math.Exp(0.2*rng.NormFloat64())
		if rng.IntN(20) == 0 {
			factor *= 2
		}
		actual.Tasks[i].Runtime *= factor
	}
	return actual
}

func (w *Workload) clone() *Workload {
	c := *w
	c.Tasks = slices.Clone(w.Tasks)
	return &c
}

func (w *Workload) work() (seconds float64) {
	for _, t := range w.Tasks {
		seconds += t.Runtime
	}
	return seconds
}

// heads and tails give, per task, the longest path before it and from its start on,
// at one speed and one bandwidth.
func (w *Workload) heads(speed, bandwidth float64) []float64 {
	head := make([]float64, len(w.Tasks))
	for _, i := range w.Order {
		for _, p := range w.Tasks[i].Parents {
			head[i] = max(head[i], head[p.Task]+w.Tasks[p.Task].Runtime/speed+p.Bytes/bandwidth)
		}
	}
	return head
}

func (w *Workload) tails(speed, bandwidth float64) []float64 {
	tail := make([]float64, len(w.Tasks))
	for _, i := range slices.Backward(w.Order) {
		for _, c := range w.Tasks[i].Children {
			tail[i] = max(tail[i], tail[c.Task]+c.Bytes/bandwidth)
		}
		tail[i] += w.Tasks[i].Runtime / speed
	}
	return tail
}
