package cloudgc_test

import (
	"encoding/json"
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/providers"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	monday = 1799020800.0 // 4 January 2027, 00:00 UTC
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func guest(id string) providers.Guest {
	return providers.Guest{ID: id, State: providers.Active, InScope: true, Size: tiny}
}

func watching(settings cloudgc.Settings, guests ...providers.Guest) *cloudgc.Monitor {
	m := cloudgc.NewMonitor(settings)
	m.Survey(guests)
	return m
}

// load is a sample of the VM "a", between two minutes of the Monday.
func load(from, to, cpu float64) providers.Usage {
	return providers.Usage{VM: "a", From: monday + from*minute, To: monday + to*minute, CPU: cpu, Disk: providers.Unknown, Network: providers.Unknown}
}

func ids(queue []cloudgc.Candidate) string {
	var ids []string
	for _, c := range queue {
		ids = append(ids, c.ID)
	}
	return strings.Join(ids, " ")
}

func TestAlgorithm1OrdersBothQueues(t *testing.T) {
	halted := func(id string, state providers.GuestState, since float64) providers.Guest {
		g := guest(id)
		g.State, g.Since = state, monday+since
		return g
	}
	plain := cloudgc.DefaultSettings()
	plain.Horizon = 0
	for _, settings := range []cloudgc.Settings{plain, cloudgc.DefaultSettings()} {
		m := watching(settings, guest("idle"), guest("busy"), guest("idlest"), guest("pinned"),
			halted("paused", providers.Paused, 3), halted("stopped", providers.Stopped, 2), halted("suspended", providers.Suspended, 1))
		for id, busyUntil := range map[string]float64{"idle": 40, "busy": 60, "idlest": 10, "pinned": 0} {
			for at := 0.0; at < 60; at++ {
				sample := load(at, at+1, 0.01)
				if sample.VM = id; at < busyUntil {
					sample.CPU = 1
				}
				m.Observe(sample)
			}
		}
		got := ids(m.Queue(monday+hour, func(id string) bool { return id == "pinned" }))
		if want := "suspended stopped paused idlest idle"; got != want {
			t.Errorf("with a horizon of %v: got %s, want %s", settings.Horizon, got, want)
		}
	}
}

func TestSectionVIdleMeansUnder7PercentFor10Minutes(t *testing.T) {
	type samples = []providers.Usage
	disk, network := load(5, 10, 0), load(5, 10, providers.Unknown)
	disk.Disk, network.Network = 5<<20, 1<<20
	for name, c := range map[string]struct {
		samples samples
		minute  float64
		want    string
	}{
		"idle":                   {samples{load(0, 5, 0.069), load(5, 10, 0)}, 10, "idle: under 7% of a core for 10m"},
		"at the threshold":       {samples{load(0, 5, 0), load(5, 10, 0.07)}, 10, "busy: using 7% of a core"},
		"one thread of 16":       {samples{load(0, 5, 1)}, 5, "busy: using 100% of a core"},
		"disk":                   {samples{load(0, 5, 0), disk}, 10, "busy: moving 5.0 MiB/s on its disks"},
		"network":                {samples{load(0, 5, 0), network}, 10, "busy: moving 1.0 MiB/s on the network"},
		"too short":              {samples{load(0, 5, 1), load(5, 10, 0)}, 15, "settling: quiet for only 5m of the 10m that make it idle"},
		"no samples":             {nil, 60, "unknown: its usage has not been measured"},
		"no figure":              {samples{load(0, 5, providers.Unknown), load(5, 10, math.NaN())}, 10, "unknown: its usage has not been measured"},
		"stale":                  {samples{load(0, 5, 0), load(5, 10, 0)}, 21, "unknown: its usage was last measured 11m ago"},
		"a gap":                  {samples{load(0, 9, 0), load(10, 11, 0)}, 11, "settling: quiet for only 1m"},
		"jitter":                 {samples{load(0, 5, 0), load(5.1, 10, 0)}, 10, "idle"},
		"overlaps and repeats":   {samples{load(0, 5, 0), load(3, 8, 0), load(3, 8, 0), load(6, 11, 0)}, 11, "idle"},
		"late news of work":      {samples{load(0, 5, 0), load(5, 10, 0), load(6, 7, 1)}, 10, "settling: quiet for only 3m"},
		"a mean over an outage":  {samples{load(0, 5, 0), load(5, 600, 0.02)}, 600, "settling"},
		"a meter that is slow":   {samples{load(0, 15, 0), load(15, 30, 0)}, 30, "idle"},
		"a sample of the future": {samples{load(0, 5, 0), load(100, 105, 0), load(105, 110, 0)}, 10, "unknown"},
	} {
		m := watching(cloudgc.DefaultSettings(), guest("a"))
		m.Observe(c.samples...)
		now := monday + c.minute*minute
		v := m.Judge(now, guest("a"))
		if got := string(v.Status) + ": " + v.Reason; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if queued := len(m.Queue(now, nil)) == 1; queued != strings.HasPrefix(c.want, "idle") {
			t.Errorf("%s: queued is %v", name, queued)
		}
	}
}

func TestSomeGuestsAreNeverCandidates(t *testing.T) {
	for reason, change := range map[string]func(*providers.Guest){
		"no project": func(g *providers.Guest) { g.InScope = false },
		"locked":     func(g *providers.Guest) { g.Locked, g.State = true, providers.Stopped },
		"Spillway":   func(g *providers.Guest) { g.Ours = "vm-1" },
		"ephemeral":  func(g *providers.Guest) { g.Unfit = "it has an ephemeral disk" },
		"shelved":    func(g *providers.Guest) { g.State = providers.Shelved },
		"changing":   func(g *providers.Guest) { g.State = providers.Changing },
		"broken":     func(g *providers.Guest) { g.State = providers.Broken },
		"only 2m":    func(g *providers.Guest) { g.Since = monday + 8*minute },
	} {
		g := guest("a")
		m := watching(cloudgc.DefaultSettings(), g)
		m.Observe(load(0, 10, 0))
		change(&g)
		m.Survey([]providers.Guest{g})
		if v := m.Judge(monday+10*minute, g); v.Recyclable() || !strings.Contains(v.Reason, reason) || m.Queue(monday+10*minute, nil) != nil {
			t.Errorf("%s: got %+v", reason, v)
		}
	}
}

func TestAWokenVMIsLeftAlone(t *testing.T) {
	m := watching(cloudgc.DefaultSettings(), guest("a"))
	m.Woke("a", monday)
	for at := 1.0; at <= 30; at++ {
		m.Observe(load(at-1, at, 0))
		if v := m.Judge(monday+at*minute, guest("a")); v.Recyclable() != (at == 30) {
			t.Fatalf("after %v minutes: %+v", at, v)
		}
	}
}

func TestTheLookBeforeActingNeedsANewSample(t *testing.T) {
	m := watching(cloudgc.DefaultSettings(), guest("a"))
	for _, c := range []struct {
		sample      providers.Usage
		idle, known bool
	}{{load(0, 10, 0), false, false}, {load(10, 11, 0), true, true}, {load(11, 12, 1), false, true}, {load(12, 13, 0), false, true}} {
		m.Observe(c.sample)
		if idle, known := m.StillIdle("a", monday+10*minute); idle != c.idle || known != c.known {
			t.Errorf("after %+v: idle %v, known %v", c.sample, idle, known)
		}
	}
}

func TestHistoryOutlivesSleepAndARestart(t *testing.T) {
	m := lived(5, daily(2, 3))
	m.Survey(nil)
	var saved cloudgc.Saved
	if err := json.Unmarshal(must(json.Marshal(m.Save())), &saved); err != nil {
		t.Fatal(err)
	}
	m = cloudgc.Restore(cloudgc.DefaultSettings(), saved)
	if got := suggested(m, "a"); got != "0 2 * * * for 60m" {
		t.Errorf("its habit is %q", got)
	}
	if m.Forget("a"); len(m.Save().VMs) != 0 {
		t.Error("a forgotten VM is still saved")
	}
}
