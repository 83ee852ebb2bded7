package cloudgc_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/providers"
)

// A habit says whether a VM is busy at an hour of a day, where day 0 is the Monday.
type habit func(day int, hour float64) bool

func daily(from, to float64) habit {
	return func(_ int, hour float64) bool { return hour >= from && hour < to }
}

func office(day int, hour float64) bool { return day%7 < 5 && hour >= 9 && hour < 17 }

func saturdays(day int, hour float64) bool { return day%7 == 5 && hour >= 6 && hour < 8 }

// lived returns a Monitor that has watched the VM "a" for some days.
func lived(days float64, busy habit) *cloudgc.Monitor {
	return livedUnder(cloudgc.DefaultSettings(), days, busy)
}

func livedUnder(settings cloudgc.Settings, days float64, busy habit) *cloudgc.Monitor {
	m := watching(settings, guest("a"))
	for at := 0; at < int(math.Round(days*24*60)); at += 5 {
		sample := load(float64(at), float64(at+5), 0)
		if busy(at/(24*60), float64(at%(24*60))/60) {
			sample.CPU = 1
		}
		m.Observe(sample)
	}
	return m
}

func suggested(m *cloudgc.Monitor, id string) string { return describe(m.Suggest(id, time.UTC)) }

func describe(suggestions []cloudgc.Suggestion) string {
	var all []string
	for _, s := range suggestions {
		all = append(all, fmt.Sprintf("%s for %.0fm", s.Expression, s.Stay/minute))
	}
	return strings.Join(all, "; ")
}

func TestAVMThatIsAboutToBeBusyIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		habit     habit
		day, hour float64
		want      cloudgc.Status
	}{
		"before its nightly job":    {daily(2, 3), 4, 1.25, cloudgc.Expected},
		"hours before":              {daily(2, 3), 4, 23, cloudgc.Idle},
		"after it":                  {daily(2, 3), 4, 3.5, cloudgc.Idle},
		"once the record has wound": {daily(2, 3), 50, 1.25, cloudgc.Expected},
		"on a Monday morning":       {office, 14, 8.5, cloudgc.Expected},
		"on a Friday evening":       {office, 11, 18, cloudgc.Idle},
		"before its weekly job":     {saturdays, 19, 5.5, cloudgc.Expected},
		"the day before":            {saturdays, 18, 5.5, cloudgc.Idle},
		"in a pause at work":        {func(d int, h float64) bool { return office(d, h) && (d < 3 || h < 11) }, 3, 11.5, cloudgc.Expected},
		"between frequent bursts":   {func(_ int, h float64) bool { return math.Mod(h, 0.5) == 0 }, 0, 3.25, cloudgc.Expected},
		"after a job of many days":  {func(d int, _ float64) bool { return d < 10 }, 10, 0.25, cloudgc.Idle},
		"when the habit has ended":  {func(d int, h float64) bool { return d < 5 && daily(2, 3)(d, h) }, 13, 1.5, cloudgc.Idle},
	} {
		days, plain := c.day+c.hour/24, cloudgc.DefaultSettings()
		if v := lived(days, c.habit).Judge(monday+days*day, guest("a")); v.Status != c.want {
			t.Errorf("%s: got %+v, want %s", name, v, c.want)
		}
		plain.Horizon = 0
		if v := livedUnder(plain, days, c.habit).Judge(monday+days*day, guest("a")); v.Status != cloudgc.Idle {
			t.Errorf("%s: the plain rule gives %+v", name, v)
		}
	}
}

func TestSectionVCPatternsSuggestWakeups(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		habit habit
		days  float64
		want  string
	}{
		"group 1":             {daily(12, 14), 4, "0 12 * * * for 120m"},
		"group 2":             {func(d int, h float64) bool { return daily(4, 5)(d, math.Mod(h, 12)) }, 4, "0 4 * * * for 60m; 0 16 * * * for 60m"},
		"group 3":             {func(_ int, h float64) bool { return h >= 22 || h < 10 }, 4, "0 22 * * * for 720m"},
		"at midnight":         {daily(0, 0.5), 30, "0 0 * * * for 30m"},
		"just before":         {daily(23.9, 24), 30, "55 23 * * * for 5m"},
		"a start that varies": {func(d int, h float64) bool { return daily(2, 2.5)(d, h-float64(d%3)/12) }, 7, "0 2 * * * for 40m"},
		"office hours":        {office, 14, "0 9 * * 1-5 for 480m"},
		"weekly":              {saturdays, 15, "0 6 * * 6 for 120m"},
		"daily and weekly":    {func(d int, h float64) bool { return saturdays(d, h) || daily(2, 3)(d, h) }, 21, "0 2 * * * for 60m; 0 6 * * 6 for 120m"},
		"too soon to say":     {daily(2, 3), 2, ""},
		"seen once":           {saturdays, 12, ""},
		"always busy":         {daily(0, 24), 21, ""},
		"every hour":          {func(_ int, h float64) bool { return math.Mod(h, 1) == 0 }, 21, ""},
		"never busy":          {daily(0, 0), 21, ""},
		"by chance":           {func(int, float64) bool { return random.IntN(300) == 0 }, 21, ""},
	} {
		if got := suggested(lived(c.days, c.habit), "a"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSuggestionsFollowTheWallClock(t *testing.T) {
	paris := must(time.LoadLocation("Europe/Paris"))
	m := watching(cloudgc.DefaultSettings(), guest("a"))
	for date := 22; date < 35; date++ { // the clocks change on the 28th
		m.Wanted("a", float64(time.Date(2027, time.March, date, 8, 31, 0, 0, paris).Unix()))
	}
	if got := describe(m.Suggest("a", paris)); got != "30 8 * * * for 5m" {
		t.Errorf("got %q", got)
	}
}

func TestTheQueuePutsARestlessVMLast(t *testing.T) {
	const now = monday + 3*day - 3*hour
	m := lived((now-monday)/day, func(_ int, h float64) bool { return math.Mod(h, 6) == 0 })
	m.Survey([]providers.Guest{guest("a"), guest("newer")})
	for at := now - 2*hour; at < now; at += minute {
		m.Observe(providers.Usage{VM: "newer", From: at, To: at + minute})
	}
	if queue := m.Queue(now, nil); ids(queue) != "newer a" || queue[0].IdleSince < queue[1].IdleSince {
		t.Errorf("got %+v", queue)
	}
}
