package steward_test

import (
	"strings"
	"testing"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// obeyed takes a step in a cloud that does at once what it is asked, and returns the answer's error.
func obeyed(s *steward.Steward, now float64, e steward.Event) (err error) {
	for _, action := range s.Step(now, e) {
		switch a := action.(type) {
		case steward.Answer:
			err = a.Err
		case steward.Tend:
			_ = obeyed(s, now, steward.Tended{Name: a.Loan.Name, Goal: a.Goal})
		}
	}
	return err
}

func TestKeptDisksHoldTheirQuotaWhateverBecomesOfAnExtension(t *testing.T) {
	const now, keep = anHour, 24 * anHour
	for name, r := range map[string]steward.ExtendLease{"refused": {ID: "1", By: anHour, Deadline: now + 60}, "accepted": {ID: "1", By: anHour}} {
		s, cloud := steward.New(steward.DefaultSettings()), oneHost(1)
		cloud.Survey.Quotas = []providers.Quota{{Left: host, Servers: 1}}
		terms := steward.Terms{Nodes: 1, Machine: steward.Machine{Size: large}, Kind: lease.BestEffort, Duration: 600, Keep: keep}
		for _, e := range []steward.Event{cloud, steward.AskLease{Terms: terms}, steward.AskLease{Terms: terms}} {
			if err := obeyed(s, 1, e); err != nil {
				t.Fatal(err)
			}
		}
		_ = obeyed(s, now, steward.Tick{})
		if err := obeyed(s, now, r); (err == nil) != (r.Deadline == 0) {
			t.Errorf("%s: the answer is %v", name, err)
		}
		_ = obeyed(s, now+1, steward.Tick{})
		first, _ := s.Lease("1")
		if second, _ := s.Lease("2"); second.AtRisk || len(second.Spans) != 1 || second.Spans[0].From < keep || first.Over() == (r.Deadline == 0) {
			t.Errorf("%s: with quota for one, the first is %s and the second is %+v", name, first.State, second)
		}
	}
}

func TestAPaidLeaseIsReopenedOnlyWithinItsTerms(t *testing.T) {
	const now = 2 * anHour
	settings := steward.DefaultSettings()
	settings.Markets = []steward.Market{{Index: 1, Pool: &providers.Pool{Paid: true, Types: []providers.Type{{Name: "rented", Resources: large, Price: 1}}}}}
	terms := steward.Terms{Nodes: 10, Machine: steward.Machine{Size: large}, Kind: lease.Now, Duration: 600, Keep: 24 * anHour, Budget: new(5.0), PublicImage: "ami-1"}
	for _, c := range []struct {
		clock, deadline float64
		refusal         string
	}{{now, now + 600, ""}, {now, now + 599, "earliest deadline"}, {now - anHour, 0, "needs a budget"}} {
		s := steward.New(settings)
		s.Step(1, oneHost(1))
		_, _ = obeyed(s, 1, steward.AskLease{Terms: terms}), obeyed(s, now, steward.Tick{})
		err := obeyed(s, c.clock, steward.ExtendLease{ID: "1", By: 600, Deadline: c.deadline})
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v is answered with %v", c, err)
		}
	}
}
