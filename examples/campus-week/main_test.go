package main

import (
	"strings"
	"testing"
)

func TestEachRungLowersTheBillAndBreaksNoPromise(t *testing.T) {
	tallies, err := compare(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	if err := report(&table, tallies); err != nil {
		t.Fatal(err)
	}
	for i, week := range tallies {
		kept := week.jobs.share() == 1 && week.leases.share() == 1 && week.wakeups.share() == 1
		if !kept || len(week.lost) > 0 || week.overload.share() > 0.01 || i > 0 && week.bill >= tallies[i-1].bill {
			t.Errorf("%s went wrong, and lost %q:\n%s", setups[i].name, week.lost, &table)
		}
	}
}
