package cloudgc_test

import (
	"fmt"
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
// other VMs are tiny. A "p" or "s" after it is paused or stopped, and a "q" is of the project "q".
func queueOf(words string) (queue []cloudgc.Candidate) {
	for i, id := range strings.Fields(words) {
		c := cloudgc.Candidate{Guest: guest(id), IdleSince: float64(i), Explicit: strings.ContainsAny(id, "ps")}
		if c.Host = strings.ToLower(id[:1]); c.Host != id[:1] {
			c.Size = small
		}
		if strings.Contains(id, "s") {
			c.State = providers.Stopped
		}
		if strings.Contains(id, "q") {
			c.Project = "q"
		}
		queue = append(queue, c)
	}
	return queue
}

func TestAlgorithm2ChoosesVictims(t *testing.T) {
	type request = cloudgc.Request
	for name, c := range map[string]struct {
		queue   string
		request request
		want    string
	}{
		"Figure 6b, four tiny for one small": {"a1 a2 a3 a4 a5", request{Need: small}, "a: a1 a2 a3 a4"},
		"not across hosts":                   {"a1 a2 b1 b2 a3", request{Need: small}, ""},
		"explicit before implicit":           {"b1p b2p b3p b4p A1", request{Need: small}, "b: b1p b2p b3p b4p"},
		"none superfluous":                   {"a1p a2 A3 a4", request{Need: small}, "a: A3"},
		"the idlest of equals":               {"b1 a1", request{Need: tiny}, "b: b1"},
		"cores as well as memory":            {"A1 a2", request{Need: jobs.Resources{CPUs: 2}}, "a: A1 a2"},
		"room that is there":                 {"a1p", request{Need: tiny, Hosts: []cloudgc.Room{{Host: "a"}, {Host: "b", Free: small}}}, "b:"},
		"an overbooked host":                 {"a1 a2 a3", request{Need: tiny, Hosts: []cloudgc.Room{{Host: "a", Free: jobs.Resources{CPUs: -1}}}}, "a: a1 a2"},
		"a quota":                            {"a1p b1 b2q", request{Need: tiny, Quota: cloudgc.Shortfall{Project: "q", Servers: 1}}, "b: b2q"},
		"the caller's own fit": {"a1 b1 b2 b3", request{Fits: func(host string, gone []*cloudgc.Candidate) bool {
			return host == "b" && len(gone) >= 2
		}}, "b: b1 b2"},
	} {
		if c.request.Hosts == nil {
			c.request.Hosts = []cloudgc.Room{{Host: "a"}, {Host: "b"}}
		}
		got := ""
		if choices := cloudgc.Choose(c.request, queueOf(c.queue)); len(choices) > 0 {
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
		request := cloudgc.Request{Need: size(1, 10).Draw(t, "need"), Quota: cloudgc.Shortfall{Project: "q", Size: size(-4, 3).Draw(t, "quota")}}
		for i, free := range rapid.SliceOfN(size(-2, 4), 3, 3).Draw(t, "free") {
			request.Hosts = append(request.Hosts, cloudgc.Room{Host: fmt.Sprint(i), Free: free})
		}
		queue, explicit := make([]cloudgc.Candidate, 20), rapid.IntRange(0, 20).Draw(t, "explicit")
		for i := range queue {
			queue[i] = cloudgc.Candidate{Explicit: i < explicit, Guest: providers.Guest{Size: size(1, 4).Draw(t, "size"),
				Host: fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "host")), Project: rapid.SampledFrom([]string{"q", "r"}).Draw(t, "project")}}
		}
		choices := cloudgc.Choose(request, queue)
		for _, room := range request.Hosts {
			enough := func(gone func(*cloudgc.Candidate) bool) bool {
				free, quota := room.Free, jobs.Resources{}
				for i := range queue {
					if c := &queue[i]; c.Host == room.Host && gone(c) {
						if free = free.Plus(c.Size); c.Project == "q" {
							quota = quota.Plus(c.Size)
						}
					}
				}
				return free.Covers(request.Need) && quota.Covers(request.Quota.Size)
			}
			i := slices.IndexFunc(choices, func(c cloudgc.Choice) bool { return c.Host == room.Host })
			if possible := enough(func(*cloudgc.Candidate) bool { return true }); possible != (i >= 0) {
				t.Fatalf("host %s: possible is %v, but the choice is number %d", room.Host, possible, i)
			} else if !possible {
				continue
			}
			victims := choices[i].Victims
			if !enough(func(c *cloudgc.Candidate) bool { return slices.Contains(victims, c) }) {
				t.Fatalf("host %s: the victims are too few", room.Host)
			}
			for _, spared := range victims {
				if enough(func(c *cloudgc.Candidate) bool { return c != spared && slices.Contains(victims, c) }) {
					t.Fatalf("host %s: %+v is superfluous", room.Host, spared)
				}
				if !spared.Explicit && (enough(func(c *cloudgc.Candidate) bool { return c.Explicit }) || !slices.ContainsFunc(choices[len(choices)-1].Victims, running)) {
					t.Fatalf("host %s: a running VM comes before halted ones that would do", room.Host)
				}
			}
		}
	})
}

func running(c *cloudgc.Candidate) bool { return !c.Explicit }
