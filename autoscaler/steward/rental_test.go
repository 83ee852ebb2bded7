package steward_test

import (
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// A shell follows only the latest order for a name, so one for the paid pool would call off the removal.
func TestALeaseBurstsOnlyOnceItsPrivateNodesHaveGone(t *testing.T) {
	const paid = 1
	settings := steward.DefaultSettings()
	settings.Markets = []steward.Market{{Index: paid, Pool: &providers.Pool{Paid: true, Types: []providers.Type{{Name: "rented", Resources: large, Price: 1}}}}}
	s := steward.New(settings)
	rented := func(now float64, events ...steward.Event) (nodes int) {
		for _, e := range events {
			for _, action := range s.Step(now, e) {
				if order, ok := action.(steward.Tend); ok && order.Pool == paid {
					nodes++
				}
			}
		}
		return nodes
	}
	terms := steward.Terms{Nodes: 2, Machine: steward.Machine{Size: large}, Kind: lease.Now, Duration: 600, Budget: new(10.0), PublicImage: "ami-1"}
	early := rented(1, oneHost(1), steward.AskLease{Terms: terms})
	early += rented(20, steward.Tended{Name: "lease-1-1", Goal: steward.Running, Err: providers.ErrNoCapacity}, steward.Tick{}, steward.Tick{})
	late := rented(21, steward.Tended{Name: "lease-1-1", Goal: steward.Gone}, steward.Tended{Name: "lease-1-2", Goal: steward.Gone}, steward.Tick{}, steward.Tick{})
	if early != 0 || late != 2 {
		t.Errorf("%d nodes were rented while the private ones were being removed, and %d afterwards", early, late)
	}
}

func TestARentalCoversTheTimeByWhichTheClockWasSetBack(t *testing.T) {
	settings := steward.DefaultSettings()
	settings.Markets = []steward.Market{{Index: 1, Pool: &providers.Pool{Paid: true, Types: []providers.Type{{Name: "rented", Resources: large, Price: 1}}}}}
	terms := steward.Terms{Nodes: 10, Machine: steward.Machine{Size: large}, Kind: lease.Now, Duration: 600, Budget: new(3.0), PublicImage: "ami-1"}
	for clock, leases := range map[float64]int{anHour: 1, anHour / 2: 0} {
		s := steward.New(settings)
		s.Step(anHour, oneHost(anHour))
		if s.Step(clock, steward.AskLease{Terms: terms}); len(s.Leases()) != leases {
			t.Errorf("with the clock at %v the leases are %+v", clock, s.Leases())
		}
	}
}

func TestARunningRentalIsNotProlongedByAClockThatIsSetBack(t *testing.T) {
	const setBack = 1200
	settings := steward.DefaultSettings()
	settings.Markets = []steward.Market{{Index: 1, Pool: &providers.Pool{Paid: true, Types: []providers.Type{{Name: "rented", Resources: large, Price: 1}}}}}
	terms := steward.Terms{Nodes: 10, Machine: steward.Machine{Size: large}, Kind: lease.Now, Duration: anHour, Budget: new(12.0), PublicImage: "ami-1"}
	for _, restarts := range []bool{false, true} {
		s := steward.New(settings)
		s.Step(anHour, oneHost(anHour))
		s.Step(anHour, steward.AskLease{Terms: terms})
		if restarts {
			var err error
			if s, err = steward.Restore(anHour-setBack, settings, s.State(), s.Knowledge(), time.LoadLocation); err != nil {
				t.Fatal(err)
			}
		}
		until := 0.0
		for _, action := range s.Step(anHour-setBack, oneHost(anHour-setBack)) {
			if order, ok := action.(steward.Tend); ok {
				until = order.Loan.Until
			}
		}
		if until != 2*anHour-setBack {
			t.Errorf("restarts %t: the nodes are told to stop at %v", restarts, until)
		}
	}
}
