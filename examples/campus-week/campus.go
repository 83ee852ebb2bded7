package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
	"github.com/spillway/spillway/simulator"
)

const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour

	// The simulation begins on a Thursday, so Spillway has watched for four days when the week does.
	monday, weekEnd = 4 * day, 11 * day

	hosts, hostCores = 8, 32
	surveyEvery      = 5 * minute
)

// cores is a size with 4 GiB for each core.
func cores(n int32) jobs.Resources { return jobs.Resources{CPUs: n, Memory: int64(n) << 32} }

func flavor(n int32) providers.Type {
	return providers.Type{Name: fmt.Sprint("c", n), Resources: cores(n), MIPS: 1000}
}

func pools() *providers.Cloud {
	return &providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
		{Name: "campus", Boot: minute, Bandwidth: 125e6, MaxVMs: 200, Types: []providers.Type{flavor(4)}},
		{
			Name: "public", Paid: true, Boot: minute, Bandwidth: 125e6, MaxVMs: 200, Billing: providers.Billing{Increment: 1, Minimum: 60},
			Types: []providers.Type{{Name: "xlarge", Resources: cores(4), MIPS: 1200, Price: 0.192}},
		},
	}}
}

// site has half as much memory again as its cores' VMs take. Memory is never overbooked.
func site() simulated.Site {
	s := simulated.Site{Project: "campus", Method: recycle.ByShelving, Times: simulated.PaperTimes, Flavors: []providers.Type{flavor(2), flavor(4)}}
	for i := range hosts {
		physical := jobs.Resources{CPUs: hostCores, Memory: cores(hostCores).Memory * 3 / 2}
		s.Hosts = append(s.Hosts, providers.Host{Name: fmt.Sprint("host", i+1), Physical: physical, Ceiling: jobs.Resources{CPUs: 4 * hostCores, Memory: physical.Memory}})
	}
	return s
}

// A week is one simulation. Everything random in it comes from the seed, whatever the setup.
type week struct {
	*simulator.Stage
	setup
	tally
	rng    *rand.Rand
	leased []string
	err    error
}

// A tally is how a week went.
type tally struct {
	bill                                    float64
	jobs, leases, wakeups, waited, overload ratio
	recycled                                int
	lost                                    []string
}

type ratio struct{ some, all int }

func (r *ratio) count(is bool) {
	if r.all++; is {
		r.some++
	}
}

func (r ratio) share() float64 { return float64(r.some) / float64(max(r.all, 1)) }

func (r ratio) String() string { return fmt.Sprintf("%d of %d", r.some, r.all) }

func simulate(ctx context.Context, s setup, seed uint64) (*tally, error) {
	w, cloud, settings := &week{setup: s, rng: rand.New(rand.NewPCG(seed, 0))}, pools(), steward.DefaultSettings()
	settings.Markets = []steward.Market{{Index: 1, Pool: &cloud.Pools[1], DiskPrice: 0.002}}
	if !s.overbooks {
		settings.Overbook.Strategy = overbook.None
	}
	work, err := w.drawJobs()
	if err != nil {
		return nil, err
	}
	result, err := simulator.Run(ctx, cloud, work, simulator.Options{
		Seed: seed, Effort: 0.1, NoTrace: true, Observe: w.observe,
		Private: &simulator.Private{Site: site(), Settings: settings, SurveyEvery: surveyEvery, Until: weekEnd, Script: w.script},
	})
	if err != nil {
		return nil, err
	}
	for _, job := range result.Jobs {
		w.bill += job.Spent
		w.jobs.count(job.OnTime())
	}
	for _, id := range w.leased {
		l, _ := w.Steward.Lease(id)
		w.bill += l.Spent
		w.leases.count(kept(l))
	}
	w.lost = w.Cloud.Losses()
	return &w.tally, w.err
}

func (w *week) script(stage *simulator.Stage) {
	w.Stage = stage
	w.addPeople()
	w.askForLeases()
	for at := monday; at < weekEnd; at += surveyEvery {
		w.At(at, func() {
			for _, load := range w.Cloud.HostLoads() {
				w.overload.count(load > hostCores)
			}
		})
	}
}

func (w *week) observe(_ float64, action autoscaler.Action) {
	if a, ok := action.(autoscaler.FromSteward); ok {
		if n, ok := a.Action.(steward.Notice); ok && n.Kind == steward.VMRecycled {
			w.recycled++
		}
	}
}
