package simulated_test

import (
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/providertest"
	"github.com/spillway/spillway/providers/simulated"
)

func TestLenderContract(t *testing.T) {
	providertest.RunLender(t, func(*testing.T) providertest.LendingCloud {
		var now float64
		cloud := simulated.NewPrivate(simulated.Site{
			Hosts:   []providers.Host{{Name: "host", Physical: jobs.Resources{CPUs: 2}}},
			Flavors: []providers.Type{{Name: "small", Resources: jobs.Resources{CPUs: 1}}, {Name: "huge", Resources: jobs.Resources{CPUs: 3}}},
			Times:   simulated.PaperTimes,
		}, rand.New(rand.NewPCG(1, 1)), func() float64 { return now })
		return providertest.LendingCloud{
			Open: func(string) providers.Lender { return cloud }, Loan: providers.Loan{Flavor: "small"}, SoldOut: "huge",
			Wait: func() { now++ }, Alone: true,
		}
	})
}
