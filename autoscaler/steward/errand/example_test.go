package errand_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/autoscaler/steward/errand"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
	"github.com/spillway/spillway/providers/simulated"
)

func Example() {
	now, size := 0.0, jobs.Resources{CPUs: 2}
	site := simulated.Site{Hosts: []providers.Host{{Name: "host", Physical: size}}, Times: simulated.PaperTimes}
	cloud := simulated.NewPrivate(site, rand.New(rand.NewPCG(1, 1)), func() float64 { return now })
	vm, _ := cloud.Add(simulated.Tenant{Guest: providers.Guest{Size: size}})
	guest, _ := vm.Guest()

	e := errand.Errand{VM: "notebook"}
	for e.Take(steward.Recycle{VM: e.VM, Server: guest}); e.Busy(); {
		event, _ := e.Advance(context.Background(), cloud, recycle.ByShelving, now)
		// A shell stores e here, and only then passes the event on.
		if event != nil {
			fmt.Printf("%+v after %v s\n", event, now)
		}
		if e.Passage.Waiting {
			now += 10
		}
	}
	// Output: {VM:notebook Err:<nil>} after 220 s
}
