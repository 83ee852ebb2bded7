package replay

import "slices"

// An Outcome is how one strategy did.
type Outcome struct {
	// VMs is the mean number on all hosts together, and MeanCPU the mean share of their cores in use.
	VMs     float64 `json:"vms"`
	MeanCPU float64 `json:"mean_cpu"`
	// Overload is the share of host samples in which the VMs wanted more cores than there are.
	Overload float64 `json:"overload"`
	Admitted int     `json:"admitted"`
	// Ratio is of booked to physical cores, and is set for the fixed one.
	Ratio float64 `json:"ratio,omitempty"`

	overloaded int
	moments    []Moment // one for each step
}

// A Moment is the state of the hosts at some seconds into the replay.
type Moment struct {
	At  float64 `json:"at"`
	VMs float64 `json:"vms"`
	CPU float64 `json:"cpu"`
	// OverloadSoFar ends at the outcome's Overload.
	OverloadSoFar float64 `json:"overload_so_far"`
}

func (o *Outcome) measure(t *Trace, step int, hosts [][]tenant) {
	m, steps, n := Moment{At: float64(step+1) * t.Step}, float64(t.Steps), float64(len(hosts))
	for _, tenants := range hosts {
		load := wanted(step, tenants) / HostCores
		m.VMs += float64(len(tenants))
		m.CPU += min(load, 1)
		if load > 1 {
			o.overloaded++
		}
	}
	m.CPU /= n
	o.VMs += m.VMs / steps
	o.MeanCPU += m.CPU / steps
	o.Overload = float64(o.overloaded) / (n * steps)
	m.OverloadSoFar = o.Overload
	o.moments = append(o.moments, m)
}

// Condensed returns the replay's course as at most so many moments, each the mean of some steps.
func (o *Outcome) Condensed(most int) []Moment {
	var means []Moment
	for steps := range slices.Chunk(o.moments, (len(o.moments)+most-1)/most) {
		last := steps[len(steps)-1]
		mean := Moment{At: last.At, OverloadSoFar: last.OverloadSoFar}
		for _, m := range steps {
			mean.VMs, mean.CPU = mean.VMs+m.VMs, mean.CPU+m.CPU
		}
		mean.VMs, mean.CPU = mean.VMs/float64(len(steps)), mean.CPU/float64(len(steps))
		means = append(means, mean)
	}
	return means
}
