package cloudgc_test

import (
	"fmt"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A full host has two VMs, of which one has been idle for ten minutes.
func Example() {
	size := jobs.Resources{CPUs: 2, Memory: 4 << 30}
	monitor := cloudgc.NewMonitor(cloudgc.DefaultSettings())
	monitor.Survey([]providers.Guest{
		{ID: "notebook", Host: "node-1", Size: size, State: providers.Active, InScope: true},
		{ID: "solver", Host: "node-1", Size: size, State: providers.Active, InScope: true},
	})
	const now = 1_800_000_000
	monitor.Observe(
		providers.Usage{VM: "notebook", From: now - 600, To: now, CPU: 0.02},
		providers.Usage{VM: "solver", From: now - 600, To: now, CPU: 1.9},
	)

	oneMore := func(_ string, gone []*cloudgc.Candidate) bool { return len(gone) >= 1 }
	best := cloudgc.Choose([]string{"node-1"}, monitor.Queue(now, nil), oneMore)[0]
	for _, victim := range best.Victims {
		fmt.Printf("recycle %s on %s: %s\n", victim.ID, best.Host, monitor.Judge(now, victim.Guest).Reason)
	}
	// Output: recycle notebook on node-1: under 7% of a core for 10m
}
