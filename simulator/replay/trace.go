package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/spillway/spillway/jobs/units"
)

// Limits on a trace: its length in steps, and the sum of its series' lengths.
const (
	maxSteps   = 200_000
	maxSamples = 20_000_000
)

// A Trace is the CPU use of some VMs, on a common grid of time.
type Trace struct {
	Step   float64 // seconds
	Steps  int
	Series []Series
}

// A Series is one VM's use of its cores, from 0 to 1, at each step from First on.
type Series struct {
	Name  string
	First int
	CPU   []float32
	// Missing marks the steps with no sample, where CPU repeats the one before. It may be nil.
	Missing []bool
}

func (s *Series) end() int { return s.First + len(s.CPU) }

func (s *Series) sampled(step int) bool { return s.Missing == nil || !s.Missing[step-s.First] }

// meanCPU is over all samples.
func (t *Trace) meanCPU() float64 {
	sum, n := 0.0, 0
	for _, s := range t.Series {
		for _, share := range s.CPU {
			sum += float64(share)
		}
		n += len(s.CPU)
	}
	return sum / float64(n)
}

type sample struct{ at, cpu float64 }

// grid makes a trace whose step is the usual time between two samples of a VM.
func grid(samples map[string][]sample) (*Trace, error) {
	first, last := math.Inf(1), math.Inf(-1)
	for _, list := range samples {
		slices.SortStableFunc(list, func(a, b sample) int { return cmp.Compare(a.at, b.at) })
		first, last = min(first, list[0].at), max(last, list[len(list)-1].at)
	}
	t := &Trace{Step: usualGap(samples)}
	if t.Step == 0 {
		return nil, errors.New("no VM has cpu figures for two different times")
	}
	if (last-first)/t.Step >= maxSteps {
		return nil, fmt.Errorf("t_seconds runs from %.0f to %.0f, which is more than the limit of %d steps of %s",
			first, last, maxSteps, units.FormatDuration(t.Step))
	}
	stepOf := func(s sample) int { return int(math.Round((s.at - first) / t.Step)) }
	total := 0
	for _, list := range samples {
		total += stepOf(list[len(list)-1]) - stepOf(list[0]) + 1
	}
	if total > maxSamples {
		return nil, errTooMany
	}
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		s := seriesOf(name, samples[name], stepOf)
		t.Series, t.Steps = append(t.Series, s), max(t.Steps, s.end())
	}
	return t, nil
}

var errTooMany = errors.New("there are more than the limit of 20 million samples, gaps included: take fewer VMs or days")

func usualGap(samples map[string][]sample) float64 {
	var gaps []float64
	for _, list := range samples {
		for i := 1; i < len(list); i++ {
			if gap := list[i].at - list[i-1].at; gap > 0 {
				gaps = append(gaps, gap)
			}
		}
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return gaps[(len(gaps)-1)/2]
}

// seriesOf keeps the highest of the samples that share a step.
func seriesOf(name string, list []sample, stepOf func(sample) int) Series {
	s := Series{Name: name, First: stepOf(list[0])}
	steps := stepOf(list[len(list)-1]) - s.First + 1
	s.CPU, s.Missing = make([]float32, steps), slices.Repeat([]bool{true}, steps)
	for _, one := range list {
		i := stepOf(one) - s.First
		s.CPU[i], s.Missing[i] = max(s.CPU[i], float32(min(one.cpu, 1))), false
	}
	for i, missing := range s.Missing {
		if missing {
			s.CPU[i] = s.CPU[i-1]
		}
	}
	return s
}
