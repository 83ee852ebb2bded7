package overbook

import (
	"math"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

func TestSection21Algorithm1BooksTheObjective(t *testing.T) {
	site := Service{Application: "site", Size: jobs.Resources{CPUs: 1}, Min: 10, Avg: 15, Max: 20}
	for strategy, left := range map[Strategy]int{Min: 22, Avg: 17, Max: 12} {
		l := newLab(t, Settings{Strategy: strategy}, "a")
		if !l.Book(0, site) {
			t.Fatalf("%s refuses the site", strategy)
		}
		second := site
		second.Application = "second"
		if accepted := l.Book(0, second); accepted != (strategy != Max) {
			t.Errorf("%s: second site accepted: %v", strategy, accepted)
		}
		l.Unbook("second")
		own := VM{Application: "site", Size: site.Size}
		l.add("a", 5, own, steady(0))
		for range left {
			l.add(l.expect(sized(1), Free, "").Host, 1, sized(1), steady(0))
		}
		l.run(hour)
		l.expect(sized(1), Refused, "booked by elastic services")
		l.expect(own, Free, "")
	}
}

func TestFigure9AServiceThatGrowsOvershootsUpToTheCeiling(t *testing.T) {
	l, h := newLab(t, Settings{Strategy: Min}), node("a")
	h.Ceiling.CPUs = 33
	l.SetHost(0, h)
	l.add("a", 8, sized(4), nil)
	l.expect(sized(1), Refused, "not to be overbooked")
	if one, two := l.Place(0, sized(1)), l.Place(0, sized(2)); one.Host != "a" || two.Outcome != Refused {
		t.Errorf("one core: %s; two: %s", one.Reason(), two.Reason())
	}
}

func TestSection21Algorithm2JudgesTheClusterAsOne(t *testing.T) {
	l := newLab(t, Settings{Strategy: Paper}, "a", "b")
	l.add("a", 10, sized(4), steady(2.6))
	l.add("b", 10, sized(4), steady(2.6))
	l.run(hour)
	l.expect(sized(5), Overbooked, "") // 52 + 5 of the 57.6 that it fills
	l.expect(sized(6), Refused, "too busy in all")
}

func TestSection23Equations1And2(t *testing.T) {
	all, capacity := [dimensions]bool{true, true, true}, Load{32, 64, 100}
	for name, c := range map[string]struct {
		outlook
		want float64
	}{
		"a product":                {outlook{booked: Load{16, 32, 10}, used: Load{4, 16, 5}, measured: all}, 0.75 * 0.5 * 0.5},
		"booked beyond capacity":   {outlook{booked: Load{CPU: 40}, used: Load{CPU: 24}, measured: all}, 0.5},
		"held to the stated range": {outlook{booked: Load{CPU: 100}, used: Load{CPU: 4}, measured: all}, 1},
		"more used than booked":    {outlook{booked: Load{IO: 10}, used: Load{IO: 20}, measured: all}, 0},
		"a zero denominator":       {outlook{measured: all}, 1},
		"a dimension with no data": {outlook{booked: Load{16, 32}, used: Load{CPU: 8}, assumed: Load{Memory: 32}, measured: [dimensions]bool{CPU: true}}, 0.5},
	} {
		if got := c.obf(capacity); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestSection23SmoothingFollowsTrendAndSeason(t *testing.T) {
	series := func(at float64) float64 { return 10 + at/day + 4*math.Sin(2*math.Pi*float64(hourOf(at))/24) }
	s := newSmoother(0, series(0))
	for at := float64(hour); at <= 60*day; at += hour {
		s.add(at, hour, series(at))
	}
	for _, ahead := range []float64{hour, 6 * hour, 18 * hour} {
		if got, want := s.predict(ahead), series(60*day+ahead); math.Abs(got-want) > 0.8 {
			t.Errorf("%v s ahead: %v, want %v", ahead, got, want)
		}
	}
}

func TestSection23Algorithm3(t *testing.T) {
	rising := func(now float64) providers.Usage { return cpu(now / hour * 1.2) }
	type tenants struct {
		vms int
		use func(float64) providers.Usage
	}
	for name, c := range map[string]struct {
		a, b tenants
		want string
	}{
		"the highest factor comes first":    {tenants{8, steady(2)}, tenants{8, steady(1)}, "b"},
		"the loop stops at the first fit":   {tenants{8, steady(1)}, tenants{8, steady(2)}, "a"},
		"figure 3: too large an area":       {tenants{30, steady(1)}, tenants{8, steady(2)}, "b"},
		"figure 4: too steep a slope":       {tenants{8, rising}, tenants{8, steady(2.8)}, "b"},
		"line 16: if none suits, the first": {tenants{4, steady(4)}, tenants{30, steady(1)}, "b"},
	} {
		l := newLab(t, Settings{Strategy: Paper}, "a", "b")
		l.add("a", c.a.vms, sized(4), c.a.use)
		l.add("b", c.b.vms, sized(4), c.b.use)
		l.run(2 * hour)
		if v := l.Admit(l.now, sized(4)); v.Host != c.want {
			t.Errorf("%s: %s", name, v.Reason())
		}
	}
}

func TestAFactorOfZeroDoesNotCloseAHalfEmptyCluster(t *testing.T) {
	l := newLab(t, Settings{Strategy: Paper}, "a")
	l.add("a", 4, sized(4), steady(4))
	l.run(hour)
	l.expect(sized(4), Free, "")
}
