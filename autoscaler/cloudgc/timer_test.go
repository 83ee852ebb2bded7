package cloudgc_test

import (
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
)

func timer(expression string, stay, added float64) *cloudgc.Timer {
	return must(cloudgc.NewTimer(cloudgc.Wakeup{Expression: expression, Zone: "UTC", Lead: cloudgc.DefaultLead, Stay: stay, Last: added}, time.UTC))
}

func TestFigure10EachGroupWakesFiveMinutesAhead(t *testing.T) {
	for expression, want := range map[string]int{"0 12 * * *": 4, "0 4,16 * * *": 8, "0 22 * * *": 4} {
		timer, firings, held := timer(expression, hour, monday), 0, 0
		for now := monday; now < monday+4*day; now += minute {
			if w, fired := timer.Fire(now); fired {
				if firings++; w.At != now+5*minute {
					t.Errorf("%s fired %v s ahead", expression, w.At-now)
				}
			}
			if timer.Holds(now) {
				held++
			}
			timer = must(cloudgc.NewTimer(timer.Wakeup, time.UTC)) // as after a restart
		}
		if firings != want || held != want*65 {
			t.Errorf("%s fired %d times and held for %d minutes, want %d times 65", expression, firings, held, want)
		}
	}
}

func TestTimerCatchesUpWithOneFiring(t *testing.T) {
	now := monday + 400*day + 3*hour + 0.5
	for expression, latest := range map[string]float64{"0 1 * * *": monday + 400*day + hour, "@every 1s": now + 299.5} {
		timer := timer(expression, hour, monday)
		if !timer.Holds(now) {
			t.Errorf("%s is overdue, but does not hold its VM", expression)
		}
		want := cloudgc.Window{Wake: now, At: latest, Until: max(now, latest) + hour}
		if got, fired := timer.Fire(now); !fired || got != want {
			t.Errorf("%s: got %v, want %v", expression, got, want)
		}
		for _, again := range []float64{now, now - day} {
			if _, fired := timer.Fire(again); fired {
				t.Errorf("%s fired again at %v", expression, again-now)
			}
		}
	}
}

func TestTimerReservesItsRoom(t *testing.T) {
	timer := timer("0 4,16 * * *", 2*hour, monday)
	timer.Fire(monday + 4*hour - 5*minute)
	got := slices.Collect(timer.Windows(monday+5*hour, monday+day))
	want := []cloudgc.Window{
		{Wake: monday + 5*hour, At: monday + 4*hour, Until: monday + 6*hour},
		{Wake: monday + 16*hour - 5*minute, At: monday + 16*hour, Until: monday + 18*hour},
	}
	if !slices.Equal(got, want) || timer.Next() != want[1] {
		t.Errorf("got %v and next %v, want %v", got, timer.Next(), want)
	}
}

func TestTimerRefusesANegativeSpan(t *testing.T) {
	if _, err := cloudgc.NewTimer(cloudgc.Wakeup{Expression: "@daily", Lead: -1}, time.UTC); err == nil {
		t.Error("a negative lead was accepted")
	}
}
