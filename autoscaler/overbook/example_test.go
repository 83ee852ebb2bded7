package overbook_test

import (
	"fmt"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

func Example() {
	guard := overbook.New(overbook.Settings{Risk: 0.01})
	guard.SetHost(0, overbook.Host{Name: "node1", Physical: jobs.Resources{CPUs: 16}, Ceiling: jobs.Resources{CPUs: 64}})
	guard.Arrive(0, overbook.VM{ID: "wiki", Size: jobs.Resources{CPUs: 16}}, "node1")

	newcomer := overbook.VM{Size: jobs.Resources{CPUs: 4}}
	fmt.Println(guard.Admit(0, newcomer).Reason())

	for now := 60.0; now <= 3600; now += 60 {
		guard.Observe(providers.Usage{VM: "wiki", From: now - 60, To: now, CPU: 1, Memory: providers.Unknown})
		guard.Review(now)
	}
	fmt.Println(guard.Admit(3600, newcomer).Reason())
	// Output:
	// node1 is fully booked, and there are no fresh samples of its use
	// node1 is fully booked, but forecast to peak at 5 cores with it, and has 16 cores
}
