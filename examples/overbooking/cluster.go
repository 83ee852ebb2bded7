package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/providers"
)

// A result is a column of the paper's table 3. Loads are shares of the cluster's cores.
type result struct {
	mean, highest float64
	hostOverload  float64 // the share of host minutes
	accepted      int     // jobs
}

type vm struct {
	id, host string
	cores    []float64 // what remains of a job's use
}

type cluster struct {
	result
	guard    *overbook.Guard
	strategy overbook.Strategy
	minute   int
	started  int
	jobs     []vm
	sites    [][]vm
}

// simulate runs the day under one strategy. As in the paper, memory may be overbooked too.
func simulate(strategy overbook.Strategy, risk float64, submitted [][]job) (result, error) {
	c := &cluster{strategy: strategy, sites: make([][]vm, len(websites))}
	c.guard = overbook.New(overbook.Settings{Strategy: strategy, Risk: risk, Memory: true, Step: 60})
	ceiling := hostSize
	ceiling.CPUs, ceiling.Memory = 16*ceiling.CPUs, 16*ceiling.Memory
	for h := range hosts {
		c.guard.SetHost(0, overbook.Host{Name: strconv.Itoa(h), Physical: hostSize, Ceiling: ceiling})
	}
	for _, w := range websites {
		if !c.guard.Book(0, w.service()) {
			return result{}, fmt.Errorf("%s refuses the %s", strategy, w.name)
		}
	}
	for c.minute = range minutes {
		if err := c.scaleSites(); err != nil {
			return result{}, err
		}
		c.admit(submitted[c.minute])
		c.runMinute()
	}
	return c.result, nil
}

func (c *cluster) now() float64 { return 60 * float64(c.minute) }

// start boots a VM where decide says, unless it refuses.
func (c *cluster) start(application string, decide func(float64, overbook.VM) overbook.Verdict) (vm, bool) {
	c.started++
	asked := overbook.VM{ID: strconv.Itoa(c.started), Size: small, Application: application}
	verdict := decide(c.now(), asked)
	if verdict.Outcome == overbook.Refused {
		return vm{}, false
	}
	c.guard.Arrive(c.now(), asked, verdict.Host)
	return vm{id: asked.ID, host: verdict.Host}, true
}

func (c *cluster) scaleSites() error {
	for i, w := range websites {
		wanted := w.vms(c.minute, c.strategy)
		for len(c.sites[i]) < wanted {
			v, placed := c.start(w.name, c.guard.Place)
			if !placed {
				return fmt.Errorf("%s has no place for the %s", c.strategy, w.name)
			}
			c.sites[i] = append(c.sites[i], v)
		}
		for _, v := range c.sites[i][wanted:] {
			c.guard.Leave(c.now(), v.id)
		}
		c.sites[i] = c.sites[i][:wanted]
	}
	return nil
}

func (c *cluster) admit(submitted []job) {
	for _, j := range submitted {
		if v, admitted := c.start(j.application, c.guard.Admit); admitted {
			v.cores = j.cores
			c.jobs = append(c.jobs, v)
			c.accepted++
		}
	}
}

func (c *cluster) runMinute() {
	end, total, byHost := c.now()+60, 0.0, map[string]float64{}
	use := func(v vm, cores float64) {
		total += cores
		byHost[v.host] += cores
		c.guard.Observe(providers.Usage{
			VM: v.id, From: c.now(), To: end, CPU: cores, Memory: memoryUsed * float64(small.Memory),
			Disk: providers.Unknown, Network: providers.Unknown,
		})
	}
	for i, w := range websites {
		for _, v := range c.sites[i] {
			use(v, w.demand(c.minute)/float64(len(c.sites[i])))
		}
	}
	for i, v := range c.jobs {
		use(v, v.cores[0])
		c.jobs[i].cores = v.cores[1:]
	}
	c.guard.Review(end)
	c.jobs = slices.DeleteFunc(c.jobs, func(v vm) bool {
		if len(v.cores) == 0 {
			c.guard.Leave(end, v.id)
		}
		return len(v.cores) == 0
	})
	c.count(total/(hosts*hostCores), byHost)
}

func (c *cluster) count(load float64, byHost map[string]float64) {
	c.mean += load / minutes
	c.highest = max(c.highest, load)
	for _, cores := range byHost {
		if cores > hostCores {
			c.hostOverload += 1.0 / hosts / minutes
		}
	}
}
