package providers_test

import (
	"fmt"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A Cloud says what can be had, and what a VM that lives for 61 minutes would cost.
func Example() {
	cloud := providers.Cloud{Pools: []providers.Pool{{
		Name:  "lab",
		Types: []providers.Type{{Name: "small", Resources: jobs.Resources{CPUs: 2}, MIPS: 1000}},
	}, {
		Name: "rented", Paid: true, Billing: providers.Billing{Increment: 3600},
		Types: []providers.Type{{Name: "large", Resources: jobs.Resources{CPUs: 8}, MIPS: 1200, Price: 0.40, SpotPrice: 0.15}},
	}}}
	for _, offer := range cloud.Offers() {
		fmt.Printf("%s, spot %t: %.2f\n", offer.Type.Name, offer.Spot, offer.Bill(61*60))
	}
	fmt.Println(cloud.CheckFit(&jobs.Job{Tasks: []jobs.Task{{ID: "fit", Resources: jobs.Resources{CPUs: 4}, PrivateOnly: true}}}))
	// Output:
	// small, spot false: 0.00
	// large, spot false: 0.80
	// large, spot true: 0.30
	// task "fit" fits no VM type: it needs 4 CPUs, and the largest private type, small, has 2 CPUs
}
