package plan_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
)

func ExampleCalendar() {
	var c plan.Calendar
	c.Reset(0, jobs.Resources{CPUs: 4})
	c.Book(100, 200, jobs.Resources{CPUs: 3})
	fmt.Println(c.Earliest(0, 60, jobs.Resources{CPUs: 2}), c.Earliest(0, 150, jobs.Resources{CPUs: 2}))
	// Output: 0 200
}

// TestCalendar sets it beside a table of every second. While it is small it must find the very
// earliest start, and once it has given up gaps it must still never overbook.
func TestCalendar(t *testing.T) {
	capacity := jobs.Resources{CPUs: 4, GPUs: 1, Memory: 16}
	for seed := range uint64(50) {
		rng, used := rand.New(rand.NewPCG(seed, 0)), make([]jobs.Resources, 20_000)
		var c plan.Calendar
		c.Reset(0, capacity)
		for booking := range 300 {
			ready, length := rng.IntN(3000), 1+rng.IntN(40)
			need := jobs.Resources{CPUs: 1 + rng.Int32N(4), GPUs: rng.Int32N(2), Memory: rng.Int64N(12)}
			fits := func(start int) bool {
				for _, u := range used[start : start+length] {
					if !capacity.Covers(u.Plus(need)) {
						return false
					}
				}
				return true
			}
			earliest, got := ready, int(c.Earliest(float64(ready), float64(length), need))
			for !fits(earliest) {
				earliest++
			}
			if got < ready || !fits(got) || booking < 20 && got != earliest {
				t.Fatalf("seed %d, booking %d: got %d, and the earliest is %d", seed, booking, got, earliest)
			}
			if o := c.Outline(need); float64(got) < o.Open && (o.Gap < float64(length) || float64(got) < o.GapFrom || float64(got+length) > o.GapTo) {
				t.Fatalf("seed %d, booking %d: the outline %+v hides the slot at %d", seed, booking, o, got)
			}
			c.Book(float64(got), float64(got+length), need)
			for at := got; at < got+length; at++ {
				used[at] = used[at].Plus(need)
			}
		}
	}
}
