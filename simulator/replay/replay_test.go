package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/testbed/bench"
)

// office is some days of VMs of unlike sizes, which are busier by day.
func office(days int) *Trace {
	t, random := &Trace{Step: 300, Steps: 288 * days}, rand.New(rand.NewPCG(1, 1))
	for i := range 200 {
		s, usual := Series{Name: fmt.Sprint(i)}, 0.05+0.15*random.ExpFloat64()
		for step := range t.Steps {
			daily := 1 + 0.2*math.Sin(2*math.Pi*float64(step)/288)
			s.CPU = append(s.CPU, float32(min(usual*daily*(0.7+0.6*random.Float64()), 1)))
		}
		t.Series = append(t.Series, s)
	}
	return t
}

func Example() {
	r := Run(office(2), Options{Risk: 0.01, Hosts: 8})
	forecast, fixed := r.Strategies.Forecast, r.Strategies.Fixed
	fmt.Println(forecast.Overload <= r.Risk, forecast.VMs > 1.1*fixed.VMs)
	// Output: true true
}

func TestTheGuardSeesOnlyThePast(t *testing.T) {
	const change = 200
	calm, stormy := office(1), office(1)
	for _, s := range stormy.Series {
		for step := change; step < len(s.CPU); step++ {
			s.CPU[step] = 1
		}
	}
	s := Options{Hosts: 4}.setup(calm)
	for _, strategy := range []overbook.Strategy{overbook.Forecast, overbook.Paper} {
		a := play(calm, s.Hosts, s.arrivals(calm), newGuarded(calm, s, strategy))
		b := play(stormy, s.Hosts, s.arrivals(stormy), newGuarded(stormy, s, strategy))
		if !slices.Equal(a.moments[:change], b.moments[:change]) || a.moments[change].VMs != b.moments[change].VMs {
			t.Errorf("%s acted on what was yet to happen", strategy)
		}
		if b.Overload < 0.1 {
			t.Errorf("%s: the storm overloaded only %v", strategy, b.Overload)
		}
	}
}

func TestNoFixedRatioBeatsTheOneChosen(t *testing.T) {
	trace := office(1)
	for _, risk := range []float64{0.001, 0.01, 0.1} {
		s := Options{Risk: risk, Hosts: 4, Ceiling: 8}.setup(trace)
		arrivals := s.arrivals(trace)
		best := s.bestRatio(trace, arrivals)
		for perHost := 1; perHost <= 8*unshared; perHost++ {
			if o := play(trace, s.Hosts, arrivals, ratio(perHost)); best.Overload > risk || o.Overload <= risk && o.VMs > best.VMs {
				t.Errorf("risk %v: %d to a host beat the ratio %v", risk, perHost, best.Ratio)
			}
		}
	}
}

func TestASeedRepeatsAReplay(t *testing.T) {
	trace := office(1)
	first, again, other := Run(trace, Options{Hosts: 2}), Run(trace, Options{Hosts: 2}), Run(trace, Options{Hosts: 2, Seed: 1})
	if !reflect.DeepEqual(first, again) || first.Strategies.Forecast.VMs == other.Strategies.Forecast.VMs {
		t.Error("the seed does not decide the outcome")
	}
}

func TestBusyVMsAreNotOverbooked(t *testing.T) {
	trace := &Trace{Step: 60, Steps: 500, Series: []Series{{CPU: slices.Repeat([]float32{1}, 500)}}}
	r := Run(trace, Options{Hosts: 2})
	for name, o := range r.Outcomes() {
		if o.Overload > 0 || o.VMs > 2*unshared {
			t.Errorf("%s: %v VMs, overloaded %v", name, o.VMs, o.Overload)
		}
	}
}

// inUnison replays some days of VMs that are all busy, or all quiet, at each step.
func inUnison(days int, busy func(step int) bool) *Outcome {
	cpu := slices.Repeat([]float32{0.07}, 288*days)
	for step := range cpu {
		if busy(step) {
			cpu[step] = 0.7
		}
	}
	trace := &Trace{Step: 300, Steps: len(cpu), Series: []Series{{CPU: cpu}}}
	s := Options{Hosts: 2}.setup(trace)
	return play(trace, s.Hosts, s.arrivals(trace), newGuarded(trace, s, overbook.Forecast))
}

func TestVMsThatPeakTogetherStayWithinTheRisk(t *testing.T) {
	for name, busy := range map[string]func(step int) bool{
		"five minutes of each hour": func(step int) bool { return step%12 == 0 },
		"an hour of each night":     func(step int) bool { return step%288/12 == 2 },
	} {
		if o := inUnison(14, busy); o.Overload > overbook.DefaultRisk || o.VMs <= 2*unshared {
			t.Errorf("busy for %s: %v VMs, overloaded %v", name, o.VMs, o.Overload)
		}
	}
}

func TestOneSurpriseDoesNotStopOverbooking(t *testing.T) {
	o := inUnison(4, func(step int) bool { return step/24 == 12 })
	if last := o.Condensed(4)[3]; o.Overload < 2*overbook.DefaultRisk || last.VMs < 4*2*unshared {
		t.Errorf("after an overload of %v, the last day had %v VMs", o.Overload, last.VMs)
	}
}

func TestVMsThatStayLongStillFillTheHosts(t *testing.T) {
	r := Run(office(1), Options{Hosts: 2, Lifetime: 180 * 24 * 3600})
	if fixed := r.Strategies.Fixed; fixed.Admitted == r.Arrivals || fixed.MeanCPU < 0.5 {
		t.Errorf("of %d VMs, a ratio of %v admitted %d, which used %v", r.Arrivals, fixed.Ratio, fixed.Admitted, fixed.MeanCPU)
	}
}

func TestPublicTraces(t *testing.T) {
	folder := os.Getenv("SPILLWAY_DATA")
	if folder == "" {
		t.Skip("SPILLWAY_DATA does not name a folder of public data")
	}
	for _, name := range []string{"bitbrains-rnd-2013-08-14d", "google-2011-10d", "planetlab-20110303"} {
		trace, err := Read(filepath.Join(folder, "utilisation", name+".csv.gz"))
		if err != nil {
			t.Fatal(err)
		}
		s := Options{}.setup(trace)
		arrivals := s.arrivals(trace)
		forecast, fixed := play(trace, s.Hosts, arrivals, newGuarded(trace, s, overbook.Forecast)), s.bestRatio(trace, arrivals)
		if forecast.Overload > s.Risk || forecast.VMs < 1.15*fixed.VMs {
			t.Errorf("%s: %v VMs against %v, overloaded %v", name, forecast.VMs, fixed.VMs, forecast.Overload)
		}
		s.Risk = 0.001
		if careful := play(trace, s.Hosts, arrivals, newGuarded(trace, s, overbook.Forecast)); careful.Overload > s.Risk {
			t.Errorf("%s: overloaded %v at a risk of %v", name, careful.Overload, s.Risk)
		}
	}
}

// BenchmarkRun replays n hours of 200 VMs under every strategy.
func BenchmarkRun(b *testing.B) {
	bench.Sizes(b, 200, func(b *testing.B, n int) {
		trace := office(n/24 + 1)
		trace.Steps = 12 * n
		for i := range trace.Series {
			trace.Series[i].CPU = trace.Series[i].CPU[:trace.Steps]
		}
		bench.Loop(b, func() { Run(trace, Options{}) })
	})
}
