package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
)

const megabyte = 1e6

// bag draws n independent tasks with log-normal runtimes.
func bag(n int, median, sigma float64, seed uint64) *Workload {
	rng := rand.New(rand.NewPCG(seed, uint64(n)))
	raw := make([]rawTask, n)
	for i := range raw {
		raw[i] = rawTask{id: fmt.Sprint(i), runtime: math.Round(median * math.Exp(sigma*rng.NormFloat64()))}
	}
	return link(fmt.Sprintf("bag-%d", n), raw)
}

// workflows draws each family at a small and a large size.
func workflows(seed uint64) []*Workload {
	return []*Workload{
		mosaic(6, seed), mosaic(14, seed),
		pipelines(3, 12, seed), pipelines(6, 40, seed),
		forkJoin(3, 40, seed), forkJoin(5, 160, seed),
		layered(6, 30, seed), layered(10, 120, seed),
	}
}

// A sketch is a workflow being drawn. Each task writes one file, which all its children read.
type sketch struct {
	*rand.Rand
	tasks []rawTask
}

func newSketch(seed uint64, size int) *sketch {
	return &sketch{Rand: rand.New(rand.NewPCG(seed, uint64(size)))}
}

// A step is a kind of task: the medians of its runtime and output, and their log-normal spread.
type step struct{ seconds, megabytes, sigma float64 }

func (s *sketch) add(kind step, parents ...string) (id string) {
	id = strconv.Itoa(len(s.tasks))
	size := math.Exp(kind.sigma * s.NormFloat64())
	s.tasks = append(s.tasks, rawTask{
		id: id, runtime: math.Round(kind.seconds * size), parents: parents, reads: parents,
		writes: map[string]float64{id: math.Round(kind.megabytes * megabyte * size)},
	})
	return id
}

func (s *sketch) workload(family string) *Workload {
	return link(fmt.Sprintf("gen-%s-%d", family, len(s.tasks)), s.tasks)
}

// mosaic projects a square of images, compares neighbours, fits one model to all the differences,
// corrects each image by it, and adds them up.
func mosaic(side int, seed uint64) *Workload {
	s := newSketch(seed, side)
	var images, differences, corrected []string
	for i := range side * side {
		images = append(images, s.add(step{900, 60, 0.15}))
		if i%side > 0 {
			differences = append(differences, s.add(step{40, 0.3, 0.5}, images[i-1], images[i]))
		}
		if i >= side {
			differences = append(differences, s.add(step{40, 0.3, 0.5}, images[i-side], images[i]))
		}
	}
	model := s.add(step{200, 0.1, 0.1}, s.add(step{30, 1, 0.1}, differences...))
	for _, image := range images {
		corrected = append(corrected, s.add(step{90, 60, 0.3}, image, model))
	}
	s.add(step{60, 5, 0.1}, s.add(step{240, 30 * float64(len(images)), 0.1}, corrected...))
	return s.workload("mosaic")
}

// pipelines splits each sample into chunks, takes each chunk through a chain of which one step
// dominates, and merges by sample and then over all.
func pipelines(samples, chunks int, seed uint64) *Workload {
	s := newSketch(seed, samples*chunks)
	var merged []string
	for range samples {
		split, depth := s.add(step{60, 400, 0.3}), 0.5+s.Float64()
		var ends []string
		for range chunks {
			last := split
			for _, kind := range []step{{45, 250, 0.3}, {20, 120, 0.3}, {1500 * depth, 80, 0.35}, {120, 20, 0.4}} {
				last = s.add(kind, last)
			}
			ends = append(ends, last)
		}
		merged = append(merged, s.add(step{150, 500, 0.2}, ends...))
	}
	s.add(step{180, 10, 0.1}, merged...)
	return s.workload("pipelines")
}

// forkJoin is an iterated ensemble: stages of differing width and length, each closed by one task.
func forkJoin(stages, width int, seed uint64) *Workload {
	s := newSketch(seed, stages*width)
	join := s.add(step{90, 200, 0.2})
	for range stages {
		member := step{300 + 900*s.Float64(), 40, 0.3}
		members := make([]string, width/2+s.IntN(width))
		for i := range members {
			members[i] = s.add(member, join)
		}
		join = s.add(step{120, 200, 0.2}, members...)
	}
	return s.workload("forkjoin")
}

// layered has no regular shape: each task reads up to three of the layer above, and now and then
// one from further back.
func layered(layers, width int, seed uint64) *Workload {
	s := newSketch(seed, layers*width)
	var above, older []string
	for range layers {
		kind := step{150 + 600*s.Float64(), 5 + 300*s.Float64(), 0.6}
		layer := make([]string, width/3+s.IntN(width*4/3))
		for i := range layer {
			var parents []string
			for range min(len(above), 1+s.IntN(3)) {
				parents = append(parents, above[s.IntN(len(above))])
			}
			if len(older) > 0 && s.IntN(5) == 0 {
				parents = append(parents, older[s.IntN(len(older))])
			}
			layer[i] = s.add(kind, parents...)
		}
		above, older = layer, append(older, above...)
	}
	return s.workload("layered")
}
