package sla

import (
	"math"
	"testing"
)

func TestWhatAnAttemptShowsOfItsCores(t *testing.T) {
	busy, idle := Profile{Tasks: 9, Seconds: 1e-9, Busy: 0.9}, Profile{Tasks: 9, Seconds: 1e-9, Busy: 0.1}
	for name, c := range map[string]struct {
		before         Profile
		usage          Usage
		crowding, want float64
	}{
		"half busy":                      {busy, Usage{Elapsed: 100, CPU: 100}, 1, 0.5},
		"more threads than it asked for": {idle, Usage{Elapsed: 100, CPU: 800}, 1, 1},
		"too short to tell":              {idle, Usage{Elapsed: 0.01}, 1, 1},
		"kept waiting by strangers":      {idle, Usage{Elapsed: 100, CPU: 20, Queued: 180}, 1, 1},
		"crowded, and known to be busy":  {busy, Usage{Elapsed: 100, CPU: 50}, 4, 0.9},
		"crowded, and unknown":           {Profile{}, Usage{Elapsed: 100, CPU: 50}, 4, 1},
		"crowded, and busier than known": {idle, Usage{Elapsed: 100, CPU: 50}, 4, 0.25},
		"crowded, and idle even so":      {busy, Usage{Elapsed: 100, CPU: 2}, 4, 0.04},
		"measured in part":               {idle, Usage{Elapsed: 100, Partial: true}, 1, 1},
		"not measured":                   {busy, Usage{}, 1, 0.9},
	} {
		p := c.before
		if p.Add(c.usage, 2, c.crowding); !(math.Abs(p.Busy-c.want) < 0.001) {
			t.Errorf("%s: %v busy, want %v", name, p.Busy, c.want)
		}
	}
}
