package overbook

import (
	"math"
	"testing"

	"github.com/spillway/spillway/sla"
)

func TestTheShareOfATask(t *testing.T) {
	fitful := sla.Profile{Tasks: 30, Busy: 0.3, Variance: 0.04}
	for name, c := range map[string]struct {
		profile    sla.Profile
		risk, want float64
	}{
		"unknown":         {sla.Profile{}, 0, 1},
		"seen once":       {sla.Profile{Tasks: 1}, 0, 1},
		"asleep":          {sla.Profile{Tasks: 2}, 0, 0.25},
		"steady":          {sla.Profile{Tasks: 30, Busy: 0.3}, 0, 0.38},
		"fitful":          {fitful, 0, 0.85},
		"at a great risk": {fitful, 0.2, 0.52},
		"on the disk":     {sla.Profile{Tasks: 30, IO: 100e6}, 0, 1},
	} {
		if got := Share(c.profile, c.risk); math.Abs(got-c.want) > 0.01 {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
