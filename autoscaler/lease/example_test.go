package lease_test

import (
	"errors"
	"fmt"
	"math"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

func Example() {
	calendar := lease.New([]lease.Host{{Name: "rack-1", Capacity: jobs.Resources{CPUs: 8}}}, lease.Options{})
	for _, r := range []lease.Request{
		{ID: "survey", Kind: lease.ByDeadline, Duration: 600, Deadline: 1000, Preemptible: true},
		{ID: "class", Kind: lease.Exact, Start: 200, Duration: 300},
		{ID: "rush", Kind: lease.ByDeadline, Duration: 300, Deadline: 400},
	} {
		r.Nodes, r.Size = 2, jobs.Resources{CPUs: 4}
		_, err := calendar.Admit(0, r)
		if refusal, ok := errors.AsType[*lease.Refusal](err); ok {
			fmt.Println(r.ID, "is refused, and could end at", refusal.Deadline)
		}
	}
	for now := 0.0; !math.IsInf(now, 1); now = calendar.NextWake() {
		steps, _ := calendar.Advance(now)
		for _, step := range steps {
			fmt.Println(now, step.Action, step.ID)
		}
	}
	// Output:
	// rush is refused, and could end at 1200
	// 0 start survey
	// 200 suspend survey
	// 200 start class
	// 500 end class
	// 500 resume survey
	// 900 end survey
}
