package overbook

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

func forOverbookers(t *testing.T, test func(t *testing.T, s Settings)) {
	for _, strategy := range []Strategy{Forecast, Paper} {
		t.Run(string(strategy), func(t *testing.T) { test(t, Settings{Strategy: strategy}) })
	}
}

func TestIdleNeighboursLetAVMInAndBusyOnesKeepItOut(t *testing.T) {
	forOverbookers(t, func(t *testing.T, s Settings) {
		for _, interval := range []float64{10, 60, 300, 600} {
			l := newLab(t, s, "a")
			l.expect(sized(4), Free, "a has room that nobody has booked")
			ids := l.add("a", 8, sized(4), steady(0.2))
			l.expect(sized(4), Refused, "no fresh samples")
			l.runEvery(interval, 600)
			l.expect(sized(4), Overbooked, "a is fully booked, but forecast to peak at")
			l.setUse(ids, steady(3.8))
			if s.Strategy == Paper {
				l.run(hour) // smoothing lags
			}
			l.runEvery(interval, interval)
			l.expect(sized(4), Refused, "")
		}
	})
}

func TestMissingOrStaleDataMeansNoOverbooking(t *testing.T) {
	forOverbookers(t, func(t *testing.T, s Settings) {
		l := newLab(t, s, "a")
		vm := sized(4)
		vm.Application = "idler"
		ids := l.add("a", 8, vm, steady(0.1))
		l.run(hour)
		l.now += 901 // with no Review
		l.expect(vm, Refused, "no fresh samples")
		l.setUse(ids[1:], nil)
		l.run(hour)
		l.expect(sized(4), Refused, "")
		if got := l.cores("a"); got > 3 {
			t.Errorf("seven silent VMs leave room for %d cores", got)
		}
	})
}

func TestNonsenseSamplesAreNoData(t *testing.T) {
	l := newLab(t, Settings{}, "a")
	for _, figure := range []float64{math.NaN(), math.Inf(1), -5, providers.Unknown} {
		l.add("a", 2, sized(4), steady(figure))
	}
	l.run(hour)
	l.expect(sized(1), Refused, "no fresh samples")
}

func TestAVMWithNoHistoryCountsAtItsFullSize(t *testing.T) {
	l := newLab(t, Settings{}, "a")
	l.add("a", 8, sized(4), steady(2))
	l.run(hour)
	for range 3 {
		l.add(l.expect(sized(4), Overbooked, "").Host, 1, sized(4), steady(0))
	}
	l.expect(sized(4), Refused, "a is forecast to peak at 32 cores with it, and has 32 cores")
	l.run(300)
	l.expect(sized(4), Overbooked, "")
}

func TestABusyVMCountsInFullWhileItIdles(t *testing.T) {
	forOverbookers(t, func(t *testing.T, s Settings) {
		l := newLab(t, s, "a")
		worker := sized(32)
		worker.Busy = true
		l.add("a", 1, worker, steady(0))
		l.run(hour)
		l.expect(sized(1), Refused, "")
	})
}

func TestUnlistedBookingsCountInFull(t *testing.T) {
	forOverbookers(t, func(t *testing.T, s Settings) {
		l, h := newLab(t, s), node("a")
		h.Unlisted.CPUs = 28
		l.SetHost(0, h)
		l.add("a", 8, sized(4), steady(0.1))
		l.run(hour)
		l.expect(sized(4), Refused, "")
	})
}

func TestHardLimits(t *testing.T) {
	for words, change := range map[string]func(*Host, *VM){
		"would have 36 cores booked, and the cloud's ratio allows 35 cores": func(h *Host, _ *VM) { h.Ceiling.CPUs = 35 },
		"65 GiB of memory booked and has 64 GiB of memory, which is not":    func(_ *Host, vm *VM) { vm.Size.Memory = 57 * gib },
		"it needs 33 cores, and a has only 32 cores":                        func(_ *Host, vm *VM) { vm.Size.CPUs = 33 },
		"a is down or disabled":                                             func(h *Host, _ *VM) { h.Closed = true },
	} {
		forOverbookers(t, func(t *testing.T, s Settings) {
			l, h, vm := newLab(t, s), node("a"), sized(4)
			change(&h, &vm)
			l.SetHost(0, h)
			l.add("a", 8, sized(4), func(float64) providers.Usage { return providers.Usage{CPU: 0.1, Memory: 1} })
			l.run(hour)
			l.expect(vm, Refused, words)
		})
	}
}

func TestMemoryIsOverbookedOnRequestByItsPeaks(t *testing.T) {
	l := newLab(t, Settings{Memory: true}, "a")
	large := VM{Size: jobs.Resources{CPUs: 1, Memory: 16 * gib}}
	ids := l.add("a", 4, large, steady(0))
	l.run(hour)
	l.expect(large, Refused, "no fresh samples")
	for _, c := range []struct {
		used    float64
		outcome Outcome
	}{{4, Overbooked}, {14, Refused}, {4, Refused}} {
		l.setUse(ids, func(float64) providers.Usage { return providers.Usage{Memory: c.used * gib} })
		l.run(hour)
		l.expect(large, c.outcome, "")
	}
}

func TestAHostShortOfIOIsNotOverbooked(t *testing.T) {
	l, h := newLab(t, Settings{}), node("a")
	h.IO = 100e6
	l.SetHost(0, h)
	l.add("a", 8, sized(4), func(float64) providers.Usage { return providers.Usage{Disk: 10e6, Network: 3e6} })
	l.run(hour)
	l.expect(sized(4), Refused, "104 MB/s of I/O")
}

func TestAFreePlaceComesFirst(t *testing.T) {
	l := newLab(t, Settings{}, "idle", "spare")
	l.add("idle", 8, sized(4), steady(0))
	l.add("spare", 7, sized(4), steady(4))
	l.run(hour)
	l.expect(sized(4), Free, "spare")
}

func TestRoomSupposingThatVMsLeft(t *testing.T) {
	l := newLab(t, Settings{}, "a")
	idle, busy := l.add("a", 4, sized(4), steady(0)), l.add("a", 4, sized(4), steady(4))
	l.run(hour)
	if now, lessIdle, lessBusy := l.cores("a"), l.cores("a", idle[0]), l.cores("a", busy[0]); now != 15 || lessIdle != 15 || lessBusy != 19 {
		t.Errorf("room is %d, %d without an idle VM and %d without a busy one", now, lessIdle, lessBusy)
	}
	if with, without := l.AdmitOn(l.now, sized(16), "a"), l.AdmitOn(l.now, sized(16), "a", busy[0]); with.Outcome != Refused || without.Host != "a" {
		t.Errorf("with the busy VM: %s; without: %s", with.Reason(), without.Reason())
	}
	l.expect(sized(16), Refused, "")
}

// shift is busy for four hours of each day.
func shift(from int) func(float64) providers.Usage {
	return func(now float64) providers.Usage {
		if h := hourOf(now); h >= from && h < from+4 {
			return cpu(3)
		}
		return cpu(0.5)
	}
}

func TestThePeakCountsAndNotTheMean(t *testing.T) {
	l := newLab(t, Settings{}, "a")
	l.add("a", 10, sized(4), shift(10))
	l.run(2 * day)
	l.expect(sized(4), Refused, "forecast to peak")
}

func TestPeaksThatDoNotCoincideArePreferred(t *testing.T) {
	l := newLab(t, Settings{}, "days", "nights")
	byDay, byNight := sized(4), sized(4)
	byDay.Application, byNight.Application = "by day", "by night"
	l.add("days", 3, byDay, shift(10))
	l.add("nights", 3, byNight, shift(2))
	l.run(2 * day)
	l.expect(byDay, Free, "nights")
	l.expect(byNight, Free, "days")
}

func TestAProfileLetsInWhatAStrangerCouldNot(t *testing.T) {
	l := newLab(t, Settings{}, "a")
	l.add("a", 8, sized(4), steady(3.25))
	known := sized(8)
	known.Application = "notebook"
	earlier := l.add("a", 1, known, steady(0.5))
	l.run(hour)
	l.Leave(l.now, earlier[0])
	l.expect(sized(8), Refused, "")
	l.expect(known, Overbooked, "")
}

func TestOverloadStopsAdmissionAndWidensTheMargin(t *testing.T) {
	l := newLab(t, Settings{}, "calm", "hot")
	random := rand.New(rand.NewPCG(1, 1))
	l.add("calm", 10, sized(4), func(float64) providers.Usage { return cpu(2 * random.Float64()) })
	worker := sized(4)
	worker.Busy = true // which keeps it out of what is learned of the crowd
	hot := l.add("hot", 10, worker, steady(1))
	l.run(day)
	before := l.cores("calm")

	l.setUse(hot, steady(3.2)) // all that the host has
	l.run(hour)
	if slowdown, overloaded := l.Overloaded(l.now, "hot"); !overloaded || math.Abs(slowdown-1.25) > 1e-9 {
		t.Errorf("overloaded %v, slowed %v times", overloaded, slowdown)
	}
	if reason := l.AdmitOn(l.now, sized(1), "hot").Reason(); reason != "hot is overloaded" {
		t.Error(reason)
	}
	if _, overloaded := l.Overloaded(l.now, "calm"); overloaded || l.cores("calm") > before-4 {
		t.Errorf("after overload of %v, the calm host's room went from %d to %d", l.crowd.Overload.Mean, before, l.cores("calm"))
	}
}
