package main

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestSpotSavesAndKeepsDeadlines(t *testing.T) {
	recording := func(counts string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(`{"metadata": {"gap_seconds": 1800}, "data": [` + counts + `]}`)}
	}
	trials, err := newTrials(t.Context(), 1, 0.1)
	if err != nil {
		t.Fatal(err)
	}
	families, err := replayAll(t.Context(), trials, fstest.MapFS{
		"open/a.json": recording("1"), "shut/a.json": recording("0"), "fickle/a.json": recording("1, 1, 1, 1, 0"),
	})
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	if err := printTable(&table, families); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + table.String())
	for name, leastSaving := range map[string]float64{"open": 0.25, "fickle": 0, "shut": -0.15} {
		c := families[name]
		if c.spot.onTime != len(trials) || c.saving() < leastSaving {
			t.Errorf("%s: want all on time, and a saving of %g or more", name, leastSaving)
		}
		if (c.spot.lost > 0) != (name == "fickle") {
			t.Errorf("%s: %d attempts lost", name, c.spot.lost)
		}
	}
}
