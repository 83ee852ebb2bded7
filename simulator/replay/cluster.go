package replay

import (
	"slices"
	"strconv"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A tenant is an arrival that got a place.
type tenant struct {
	arrival
	id string
}

func wanted(step int, tenants []tenant) (cores float64) {
	for _, t := range tenants {
		cores += t.cores(step)
	}
	return cores
}

// A gate decides who gets in, without a look at the series. It is told of each step only when that is over.
type gate interface {
	admit(a arrival, hosts [][]tenant) bool // and puts it on a host
	leave(t tenant)
	observe(step int, hosts [][]tenant)
}

// play runs the arrivals past a gate.
func play(t *Trace, hostCount int, arrivals []arrival, g gate) *Outcome {
	hosts, outcome := make([][]tenant, hostCount), &Outcome{}
	for step := range t.Steps {
		for open := true; len(arrivals) > 0 && arrivals[0].from == step; arrivals = arrivals[1:] {
			// Newcomers all look alike, so after one refusal the rest of the step's need not ask.
			if open = open && g.admit(arrivals[0], hosts); open {
				outcome.Admitted++
			}
		}
		outcome.measure(t, step, hosts)
		g.observe(step, hosts)
		for h := range hosts {
			hosts[h] = slices.DeleteFunc(hosts[h], func(t tenant) bool {
				if t.till <= step+1 {
					g.leave(t)
				}
				return t.till <= step+1
			})
		}
	}
	return outcome
}

// A ratio is Nova's rule: so many VMs to a host, each on the host that has fewest.
type ratio int

func (r ratio) admit(a arrival, hosts [][]tenant) bool {
	host := 0
	for h := range hosts {
		if len(hosts[h]) < len(hosts[host]) {
			host = h
		}
	}
	if len(hosts[host]) >= int(r) {
		return false
	}
	hosts[host] = append(hosts[host], tenant{arrival: a})
	return true
}

func (ratio) leave(tenant)            {}
func (ratio) observe(int, [][]tenant) {}

// guarded is the real admission code. Its VMs are strangers: they have no application and no past.
type guarded struct {
	guard     *overbook.Guard
	step, now float64
	hosts     map[string]int
	serial    int
}

func newGuarded(t *Trace, s Setup, strategy overbook.Strategy) *guarded {
	guard := overbook.New(overbook.Settings{Strategy: strategy, Risk: s.Risk, Step: max(t.Step, 300)})
	hosts := map[string]int{}
	for h := range s.Hosts {
		hosts[strconv.Itoa(h)] = h
		guard.SetHost(0, overbook.Host{
			Name: strconv.Itoa(h), Physical: jobs.Resources{CPUs: HostCores}, Ceiling: jobs.Resources{CPUs: int32(s.Ceiling * HostCores)},
		})
	}
	return &guarded{guard: guard, hosts: hosts, step: t.Step}
}

func (g *guarded) admit(a arrival, hosts [][]tenant) bool {
	vm := overbook.VM{Size: jobs.Resources{CPUs: VMCores}}
	verdict := g.guard.Admit(g.now, vm)
	if verdict.Outcome == overbook.Refused {
		return false
	}
	g.serial++
	vm.ID = strconv.Itoa(g.serial)
	g.guard.Arrive(g.now, vm, verdict.Host)
	h := g.hosts[verdict.Host]
	hosts[h] = append(hosts[h], tenant{a, vm.ID})
	return true
}

func (g *guarded) leave(t tenant) { g.guard.Leave(g.now, t.id) }

func (g *guarded) observe(step int, hosts [][]tenant) {
	g.now = float64(step+1) * g.step
	for _, tenants := range hosts {
		granted := min(HostCores/wanted(step, tenants), 1) // a meter sees what VMs got, not what they wanted
		for _, t := range tenants {
			if t.series.sampled(step) {
				g.guard.Observe(providers.Usage{
					VM: t.id, From: g.now - g.step, To: g.now, CPU: granted * t.cores(step),
					Memory: providers.Unknown, Disk: providers.Unknown, Network: providers.Unknown,
				})
			}
		}
	}
	g.guard.Review(g.now)
}
