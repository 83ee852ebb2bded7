// Package replay tries the strategies of overbooking on recorded usage. VMs drawn from a trace
// arrive at and leave a row of hosts, and the real admission code sees only their past.
package replay

import (
	"cmp"
	"fmt"
	"iter"
	"sort"
	"sync"

	"github.com/spillway/spillway/autoscaler/overbook"
)

// The sizes of every VM and host.
const (
	VMCores   = 4
	HostCores = 32
	unshared  = HostCores / VMCores
)

// fills is how many times, at least, the VMs on offer arrive in the course of a trace.
const fills = 4

// Options shape a replay. A field left at zero takes its default.
type Options struct {
	Risk float64 `json:"risk"`
	Seed uint64  `json:"seed"`
	// Hosts is 32, or fewer for a trace so long that they would take more than some seconds.
	Hosts int `json:"hosts"`
	// Ceiling is the ratio of booked to physical cores that no strategy may pass: 32.
	Ceiling float64 `json:"ceiling"`
	// Lifetime is a VM's mean stay in seconds: 12 hours or 72 steps, whichever is longer, but no
	// more than a quarter of the trace. It is never taken as less than 6 steps.
	Lifetime float64 `json:"lifetime_s"`
}

// Validate reports an option that is out of range.
func (o Options) Validate() error {
	switch {
	case o.Hosts < 0 || o.Hosts > 1000:
		return fmt.Errorf("the number of hosts is from 1 to 1000, not %d", o.Hosts)
	case o.Ceiling != 0 && !(o.Ceiling >= 1 && o.Ceiling <= 64):
		return fmt.Errorf("the ceiling is a ratio from 1 to 64, not %v", o.Ceiling)
	}
	return overbook.Settings{Risk: o.Risk}.Validate()
}

// A Setup is the options as they were applied to a trace.
type Setup struct {
	Options
	// Offered is how many VMs arrive in a lifetime, or in a quarter of the trace if that is shorter:
	// twice what the hosts could run if each VM always used the trace's mean.
	Offered float64 `json:"offered_vms"`
}

// A Result compares the strategies on the same arrivals.
type Result struct {
	Setup
	Series     int     `json:"series"`
	Step       float64 `json:"step_s"`
	Arrivals   int     `json:"arrivals"`
	Strategies struct {
		None     *Outcome `json:"none"`
		Fixed    *Outcome `json:"fixed"`
		Paper    *Outcome `json:"paper"`
		Forecast *Outcome `json:"forecast"`
	} `json:"strategies"`
}

// Outcomes yields each strategy's name and outcome.
func (r *Result) Outcomes() iter.Seq2[string, *Outcome] {
	return func(yield func(string, *Outcome) bool) {
		s := r.Strategies
		_ = yield("none", s.None) && yield("fixed", s.Fixed) && yield("paper", s.Paper) && yield("forecast", s.Forecast)
	}
}

// Run replays a trace under each strategy. The options must be valid.
func Run(t *Trace, o Options) *Result {
	s := o.setup(t)
	arrivals := s.arrivals(t)
	r := &Result{Setup: s, Series: len(t.Series), Step: t.Step, Arrivals: len(arrivals)}
	guard := func(strategy overbook.Strategy) *Outcome {
		return play(t, s.Hosts, arrivals, newGuarded(t, s, strategy))
	}
	var all sync.WaitGroup
	all.Go(func() { r.Strategies.None = guard(overbook.None) })
	all.Go(func() { r.Strategies.Fixed = s.bestRatio(t, arrivals) })
	all.Go(func() { r.Strategies.Paper = guard(overbook.Paper) })
	all.Go(func() { r.Strategies.Forecast = guard(overbook.Forecast) })
	all.Wait()
	return r
}

func (o Options) setup(t *Trace) Setup {
	const workLimit = 10e6 // steps times the VMs that fit
	steps := float64(t.Steps)
	o.Risk = cmp.Or(o.Risk, overbook.DefaultRisk)
	o.Ceiling = cmp.Or(o.Ceiling, 32)
	fit := unshared * min(1/t.meanCPU(), o.Ceiling)
	o.Hosts = cmp.Or(o.Hosts, min(max(int(workLimit/steps/fit), 4), 32))
	o.Lifetime = max(cmp.Or(o.Lifetime, min(max(12*3600, 72*t.Step), steps*t.Step/fills)), 6*t.Step)
	return Setup{o, 2 * float64(o.Hosts) * fit}
}

// bestRatio finds, with hindsight, the fixed ratio that hosts most VMs within the risk. Overload
// need not grow at every step of the ratio, so the search goes on past one that fails.
func (s Setup) bestRatio(t *Trace, arrivals []arrival) (best *Outcome) {
	try := func(perHost int) (overload float64) {
		o := play(t, s.Hosts, arrivals, ratio(perHost))
		o.Ratio = float64(perHost) / unshared
		if o.Overload <= s.Risk && (best == nil || o.VMs > best.VMs) {
			best = o
		}
		return o.Overload
	}
	most := int(s.Ceiling * unshared)
	failed := unshared + sort.Search(most-unshared+1, func(i int) bool { return try(unshared+i) > s.Risk })
	for perHost := failed + 1; perHost <= min(failed+16, most); perHost++ {
		if try(perHost) > 2*s.Risk {
			break
		}
	}
	return best
}
