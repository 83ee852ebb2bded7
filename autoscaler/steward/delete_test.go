package steward_test

import (
	"slices"
	"testing"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/providers"
)

// sleeper returns a steward that has recycled the VM "desk", and the survey that showed it before.
func sleeper(state providers.GuestState) (*steward.Steward, steward.Surveyed) {
	s, before := steward.New(steward.DefaultSettings()), oneHost(1)
	before.Survey.Guests = []providers.Guest{{ID: "desk", Host: "host1", Size: large, State: state, InScope: true}}
	s.Step(1, before)
	s.Step(2, steward.Sleep{VM: "desk"})
	s.Step(3, steward.Recycled{VM: "desk"})
	return s, before
}

func TestACallerWakesOnlyAVMThatWasRunning(t *testing.T) {
	for _, state := range []providers.GuestState{providers.Active, providers.Paused, providers.Suspended, providers.Stopped} {
		for _, byCaller := range []bool{false, true} {
			s, _ := sleeper(state)
			woken := slices.ContainsFunc(s.Step(4, steward.Rouse{VM: "desk", ByCaller: byCaller}), func(a steward.Action) bool {
				_, wakes := a.(steward.Wake)
				return wakes
			})
			if woken != (state == providers.Active || !byCaller) {
				t.Errorf("it was %s, byCaller is %v, and woken %v", state, byCaller, woken)
			}
		}
	}
}

func TestALateSurveyDoesNotBringBackADeletedVM(t *testing.T) {
	s, late := sleeper(providers.Active)
	s.Step(4, steward.Delete{VM: "desk"})
	s.Step(6, steward.Discarded{VM: "desk"})
	late.Survey.At = 5
	s.Step(7, late)
	listed := s.Guests()
	if s.Step(8, oneHost(8)); len(listed)+len(s.State().Guests) > 0 {
		t.Errorf("it was listed as %+v, and is stored as %+v", listed, s.State().Guests)
	}
}
