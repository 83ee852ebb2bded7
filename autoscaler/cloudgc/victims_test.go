package cloudgc_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

var (
	tiny  = jobs.Resources{CPUs: 1, Memory: 512 << 20}
	small = jobs.Resources{CPUs: 1, Memory: 2 << 30}
)

// queueOf reads words such as "a1" and "B2": the host, then a number. A capital is a small VM, and
// other VMs are tiny. A "p" after it is paused.
func queueOf(words string) (queue []cloudgc.Candidate) {
	for i, id := range strings.Fields(words) {
		c := cloudgc.Candidate{Guest: guest(id), IdleSince: float64(i), Explicit: strings.HasSuffix(id, "p")}
		if c.Host = strings.ToLower(id[:1]); c.Host != id[:1] {
			c.Size = small
		}
		queue = append(queue, c)
	}
	return queue
}

// roomFor has hosts with so much free, which is negative where they are overbooked.
func roomFor(need jobs.Resources, free map[string]jobs.Resources) cloudgc.Fits {
	return func(host string, gone []*cloudgc.Candidate) bool {
		room := free[host]
		for _, c := range gone {
			room = room.Plus(c.Size)
		}
		return room.Covers(need)
	}
}

func TestAlgorithm2ChoosesVictims(t *testing.T) {
	for name, c := range map[string]struct {
		queue string
		fits  cloudgc.Fits
		want  string
	}{
		"Figure 6b, four tiny for one small": {"a1 a2 a3 a4 a5", roomFor(small, nil), "a: a1 a2 a3 a4"},
		"not across hosts":                   {"a1 a2 b1 b2 a3", roomFor(small, nil), ""},
		"explicit before implicit":           {"b1p b2p b3p b4p A1", roomFor(small, nil), "b: b1p b2p b3p b4p"},
		"none superfluous":                   {"a1p a2 A3 a4", roomFor(small, nil), "a: A3"},
		"the idlest of equals":               {"b1 a1", roomFor(tiny, nil), "b: b1"},
		"cores as well as memory":            {"A1 a2", roomFor(jobs.Resources{CPUs: 2}, nil), "a: A1 a2"},
		"room that is there":                 {"a1p", roomFor(tiny, map[string]jobs.Resources{"b": small}), "b:"},
		"an overbooked host":                 {"a1 a2 a3", roomFor(tiny, map[string]jobs.Resources{"a": {CPUs: -1}}), "a: a1 a2"},
	} {
		got := ""
		if choices := cloudgc.Choose([]string{"a", "b"}, queueOf(c.queue), c.fits); len(choices) > 0 {
			got = choices[0].Host + ":"
			for _, victim := range choices[0].Victims {
				got += " " + victim.ID
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestVictimsAreEnoughAndNoMore(t *testing.T) {
	size := func(low, high int32) *rapid.Generator[jobs.Resources] {
		return rapid.Custom(func(t *rapid.T) jobs.Resources {
			return jobs.Resources{CPUs: rapid.Int32Range(low, high).Draw(t, "cpus"), Memory: int64(rapid.Int32Range(low, high).Draw(t, "memory"))}
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		hosts, free := []string{"a", "b", "c"}, map[string]jobs.Resources{}
		for _, host := range hosts {
			free[host] = size(-2, 4).Draw(t, "free")
		}
		fits := roomFor(size(1, 10).Draw(t, "need"), free)
		queue, explicit := make([]cloudgc.Candidate, 20), rapid.IntRange(0, 20).Draw(t, "explicit")
		for i := range queue {
			queue[i] = cloudgc.Candidate{Explicit: i < explicit, Guest: providers.Guest{
				Size: size(1, 4).Draw(t, "size"), Host: rapid.SampledFrom([]string{"a", "b", "c", "other"}).Draw(t, "host"),
			}}
		}
		choices := cloudgc.Choose(hosts, queue, fits)
		for _, host := range hosts {
			enough := func(goes func(*cloudgc.Candidate) bool) bool {
				var gone []*cloudgc.Candidate
				for i := range queue {
					if c := &queue[i]; c.Host == host && goes(c) {
						gone = append(gone, c)
					}
				}
				return fits(host, gone)
			}
			i := slices.IndexFunc(choices, func(c cloudgc.Choice) bool { return c.Host == host })
			if possible := enough(func(*cloudgc.Candidate) bool { return true }); possible != (i >= 0) {
				t.Fatalf("host %s: possible is %v, but the choice is number %d", host, possible, i)
			} else if !possible {
				continue
			}
			victims := choices[i].Victims
			if !enough(func(c *cloudgc.Candidate) bool { return slices.Contains(victims, c) }) {
				t.Fatalf("host %s: the victims are too few", host)
			}
			for _, spared := range victims {
				if enough(func(c *cloudgc.Candidate) bool { return c != spared && slices.Contains(victims, c) }) {
					t.Fatalf("host %s: %+v is superfluous", host, spared)
				}
				if !spared.Explicit && (enough(func(c *cloudgc.Candidate) bool { return c.Explicit }) || !slices.ContainsFunc(choices[len(choices)-1].Victims, running)) {
					t.Fatalf("host %s: a running VM comes before halted ones that would do", host)
				}
			}
		}
	})
}

func running(c *cloudgc.Candidate) bool { return !c.Explicit }
