package replay

import (
	"math/rand/v2"
	"slices"
)

// An arrival is a VM that asks for a place at one step and, if it gets one, leaves at another.
// In between it uses what its series used at the same time.
type arrival struct {
	series     *Series
	from, till int
}

func (a arrival) cores(step int) float64 { return VMCores * float64(a.series.CPU[step-a.series.First]) }

// arrivals draws a Poisson stream of VMs with exponential lifetimes. A VM that is refused goes away.
func (s Setup) arrivals(t *Trace) []arrival {
	random := rand.New(rand.NewPCG(s.Seed, 0))
	lifetime := s.Lifetime / t.Step
	perStep := s.Offered / min(lifetime, float64(t.Steps)/fills) // or VMs that stay long would never fill the hosts
	var all []arrival
	var present []*Series
	starting := map[int][]*Series{}
	for i := range t.Series {
		starting[t.Series[i].First] = append(starting[t.Series[i].First], &t.Series[i])
	}
	for step := range t.Steps {
		present = slices.DeleteFunc(append(present, starting[step]...), func(s *Series) bool { return s.end() <= step })
		for at := random.ExpFloat64(); at < perStep && len(present) > 0; at += random.ExpFloat64() {
			series := present[random.IntN(len(present))]
			stay := 1 + int(min(random.ExpFloat64()*lifetime, maxSteps))
			all = append(all, arrival{series, step, min(step+stay, series.end())})
		}
	}
	return all
}
