package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
)

func TestWhatTheReadmeClaims(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	vms := math.MaxInt
	for _, deadline := range deadlines {
		r, err := experiment(t.Context(), deadline)
		if err != nil {
			t.Fatal(err)
		}
		if r.monitored.late > r.initial.late/4 || deadline >= 45_000 && r.monitored.late > 0 || r.withMargin.late > r.monitored.late {
			t.Errorf("%d s: late tasks are %d, %d and %d", deadline, r.initial.late, r.monitored.late, r.withMargin.late)
		}
		if r.initial.peak >= vms {
			t.Errorf("%d s: %d VMs, where a shorter deadline took %d", deadline, r.initial.peak, vms)
		}
		vms = r.initial.peak

		_, cells, _ := strings.Cut(string(readme), fmt.Sprintf("\n| %d ", deadline))
		printed := strings.NewReader(cells)
		for _, got := range []result{r.initial, r.monitored, r.withMargin} {
			var want result
			if _, err := fmt.Fscanf(printed, "| %d | %d | %f ", &want.late, &want.peak, &want.cost); err != nil || !got.near(want) {
				t.Errorf("%d s: got %v, the README has %v; `go run ./examples/paper` prints its table", deadline, got, want)
			}
		}
	}
}

// near allows for processors that round differently, which can tip a decision.
func (r result) near(o result) bool {
	within := func(a, b float64) bool { return math.Abs(a-b) <= 2+0.1*b }
	return within(float64(r.late), float64(o.late)) && within(float64(r.peak), float64(o.peak)) && within(r.cost, o.cost)
}
