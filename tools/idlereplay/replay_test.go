package main

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway/spillway/simulator/replay"
)

// nightly is one VM that is busy from 02:00 to 03:00 on each of six days.
func nightly() subject {
	cpu := make([]float32, 6*24*12)
	for step := range cpu {
		if step/12%24 == 2 {
			cpu[step] = 1
		}
	}
	return subject{&replay.Trace{Step: 300, Steps: len(cpu), Series: []replay.Series{{CPU: cpu}}}, 1}
}

func (s subject) under(t *testing.T, p policy) outcome {
	t.Helper()
	o, err := p.replay(s.trace, s.cores)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestEachNightWakesTheVMUntilATimerDoes(t *testing.T) {
	s, timed := nightly(), defaults()
	timed.timers = true
	// It is awake for its work, and for the ten minutes that each of seven idle spells takes to show.
	if o := s.under(t, plainRule()); o.unwanted != 6 || math.Round((1-o.room)*float64(s.trace.Steps)) != 6*12+7*2 {
		t.Errorf("the plain rule: %+v", o)
	}
	if o := s.under(t, timed); o.unwanted != 3 || o.timed != 3 {
		t.Errorf("with timers, which take three days to learn: %+v", o)
	}
}

func TestReportHasARowForEachFamily(t *testing.T) {
	var out strings.Builder
	if err := report(&out, nightly()); err != nil {
		t.Fatal(err)
	}
	for _, f := range families(1) {
		if !regexp.MustCompile(f.title + `( +[-+0-9]+){7}\n`).MatchString(out.String()) {
			t.Errorf("no row for %q in\n%s", f.title, &out)
		}
	}
}

func TestBitbrains(t *testing.T) {
	data := os.Getenv("SPILLWAY_DATA")
	if data == "" {
		t.Skip("set SPILLWAY_DATA to replay the Bitbrains trace")
	}
	trace, err := replay.Read(filepath.Join(data, "utilisation", "bitbrains-rnd-2013-08-14d.csv.gz"))
	if err != nil {
		t.Fatal(err)
	}
	s := subject{trace, 1}
	plain, usual := s.under(t, plainRule()), s.under(t, defaults())
	if usual.room < 0.95*plain.room || usual.unwanted > plain.unwanted/2 {
		t.Errorf("the defaults should keep 95%% of the room with half of the wakes:\n%v\n%v", usual, plain)
	}
	var idlest curve
	for p, more := plainRule(), 0; more < 4; more++ {
		p.wanted = int(usual.room) + more
		idlest = append(idlest, s.under(t, p))
	}
	if same, _ := idlest.at(usual.room); usual.unwanted > 0.8*same.unwanted {
		t.Errorf("the defaults should have a fifth fewer wakes than the paper's queue at the same room:\n%v\n%v", usual, same)
	} else {
		t.Logf("the defaults: %v\nthe paper's queue: %v", usual, same)
	}
}
