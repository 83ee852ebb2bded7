package recycle_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

func Example() {
	now, size := 0.0, jobs.Resources{CPUs: 2, Memory: 4 << 30}
	site := simulated.Site{Hosts: []providers.Host{{Name: "compute1", Physical: size}}, Times: simulated.PaperTimes}
	cloud := simulated.NewPrivate(site, rand.New(rand.NewPCG(1, 1)), func() float64 { return now })
	vm, err := cloud.Add(simulated.Tenant{Guest: providers.Guest{Name: "notebook", Size: size}})
	if err != nil {
		panic(err)
	}
	finish := func(p recycle.Passage) recycle.Passage {
		for !p.Done() {
			p, _ = recycle.Advance(context.Background(), cloud, p, now) // a service would store p here
			if p.Waiting {
				now++
			}
		}
		fmt.Println(p.Step, "at", now, "s, with error", p.Err())
		return p
	}
	guest, _ := vm.Guest()
	finish(finish(recycle.Sleep(guest, recycle.BySnapshot)).Wake("compute1"))
	// Output:
	// asleep at 218 s, with error <nil>
	// awake at 233 s, with error <nil>
}
