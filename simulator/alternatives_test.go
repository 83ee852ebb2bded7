package simulator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/simulator"
	"github.com/spillway/spillway/sla"
)

func TestASmallJobsOtherDeadlinesCostWhatTheyAreQuotedAt(t *testing.T) {
	cloud, compared := hybrid(), 0
	cloud.Pools[0].Types[0].Max, cloud.Pools[1].Billing.Increment = 1, 3600
	for seed := range uint64(6) {
		job, rng := bag(0, 0, 5400), rand.New(rand.NewPCG(seed, 0))
		for i := range 20 {
			job.Tasks = append(job.Tasks, task(fmt.Sprint("t", i), float64(60+rng.IntN(3600))))
		}
		if seed%2 == 1 {
			job.Terms.Budget = new(0.25)
		}
		g := link(job)
		quote := func(terms sla.Terms) simulator.Outcome {
			q, err := simulator.MakeQuote(t.Context(), cloud, simulator.Job{Graph: g, Terms: &terms}, simulator.Options{})
			if err != nil {
				t.Fatal(err)
			}
			return q.Expected.Jobs[0]
		}
		list, err := simulator.Alternatives(t.Context(), cloud, simulator.Job{Graph: g}, quote(job.Terms), simulator.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, a := range list {
			terms := sla.Terms{Budget: job.Terms.Budget}
			if !math.IsInf(a.Deadline, 1) {
				terms.Deadline.After = seconds(a.Deadline)
			}
			if a.OverBudget {
				if o := quote(terms); o.OnTime() && o.Unmet == nil {
					t.Errorf("seed %d: %+v is within the budget", seed, a)
				}
				terms.Budget = nil
			}
			compared++
			if o := quote(terms); a.Rough || o.Spent != a.Cost || o.Finish != a.Finish {
				t.Errorf("seed %d: %+v is quoted to finish at %g, for %g", seed, a, o.Finish, o.Spent)
			}
		}
	}
	if compared < 20 {
		t.Errorf("there were only %d deadlines", compared)
	}
}
