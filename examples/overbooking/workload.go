package main

import (
	"math"
	"math/rand/v2"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
)

// From sections 3.1 and 3.2. README.md says where the rest comes from.
const (
	hosts, hostCores = 16, 32
	minutes          = 24 * 60
	jobsPerMinute    = 20
)

var (
	hostSize = jobs.Resources{CPUs: hostCores, Memory: 64 << 30}
	small    = jobs.Resources{CPUs: 1, Memory: 2 << 30}
)

// memoryUsed is the share of its memory that every VM uses.
const memoryUsed = 0.4

// A job has one VM, and knows the cores that it uses in each minute of its life.
type job struct {
	application string
	cores       []float64
}

func steadyJob(random *rand.Rand) job {
	j := job{"steady", make([]float64, 24)}
	for i := range j.cores {
		j.cores[i] = 0.84 + 0.1*random.Float64()
	}
	return j
}

func burstyJob(random *rand.Rand) job {
	j := job{"bursty", make([]float64, 112)}
	for i := range j.cores {
		j.cores[i] = 0.05
		if random.Float64() < 0.088 {
			j.cores[i] = 1
		}
	}
	return j
}

// submissions returns the jobs that come in each minute.
func submissions(seed uint64) [][]job {
	random, byMinute := rand.New(rand.NewPCG(seed, 0)), make([][]job, minutes)
	for at := 0.0; at < minutes; at += random.ExpFloat64() / jobsPerMinute {
		kind := []func(*rand.Rand) job{steadyJob, burstyJob}[random.IntN(2)]
		byMinute[int(at)] = append(byMinute[int(at)], kind(random))
	}
	return byMinute
}

// A website is an elastic service whose demand follows the time of day.
type website struct {
	name       string
	peakMinute float64
}

var websites = []website{{"first site", 4 * 60}, {"second site", 14 * 60}}

func (w website) service() overbook.Service {
	return overbook.Service{Application: w.name, Size: small, Min: 100, Avg: 150, Max: 200}
}

// demand is in cores, from 80 to 180.
func (w website) demand(minute int) float64 {
	return 130 + 50*math.Cos(2*math.Pi*(float64(minute)-w.peakMinute)/minutes)
}

// vms is how many VMs the site runs: a tenth more than its demand, and never fewer than it began with.
func (w website) vms(minute int, strategy overbook.Strategy) int {
	s := w.service()
	return min(max(int(math.Ceil(1.1*w.demand(minute))), s.Objective(strategy)), s.Max)
}
