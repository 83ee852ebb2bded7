package lease_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/spillway/spillway/autoscaler/lease"
)

// A need is a lease in whole seconds.
type need struct{ nodes, ready, left, due int }

// feasible tries every way to share out the nodes, second by second, with suspensions free.
func feasible(needs []need, nodes int) bool {
	type state struct {
		now  int
		left [8]int8
	}
	failed := map[state]bool{}
	var from func(s state) bool
	var choose func(s state, i, free int) bool
	from = func(s state) bool {
		busy := false
		for i, n := range needs {
			if busy = busy || s.left[i] > 0; s.left[i] > 0 && s.now+int(s.left[i]) > n.due {
				return false
			}
		}
		if !busy || !failed[s] && choose(s, 0, nodes) {
			return true
		}
		failed[s] = true
		return false
	}
	choose = func(s state, i, free int) bool {
		if i == len(needs) {
			s.now++
			return from(s)
		}
		if n, with := needs[i], s; s.left[i] > 0 && n.ready <= s.now && n.nodes <= free {
			if with.left[i]--; choose(with, i+1, free-n.nodes) {
				return true
			}
		}
		return choose(s, i+1, free)
	}
	var start state
	for i, n := range needs {
		start.left[i] = int8(n.left)
	}
	return from(start)
}

// Admission is a heuristic. This holds it close to an exhaustive search.
func TestFewRefusalsAreNeedless(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	refused, needless := 0, 0
	for range 400 {
		s := lease.New(site(4), lease.Options{})
		var accepted []need
		for i := range 7 {
			n := need{nodes: 1 + random.IntN(3), ready: random.IntN(5), left: 1 + random.IntN(5)}
			n.due = n.ready + n.left + random.IntN(7)
			r := preemptible(byDeadline(fmt.Sprint(i), n.nodes, 60*float64(n.left), 60*float64(n.due)))
			r.Start = 60 * float64(n.ready)
			if ok, _ := s.TryAdmit(0, r); ok {
				accepted = append(accepted, n)
			} else if refused++; feasible(append(accepted, n), 4) {
				needless++
			}
		}
		if !feasible(accepted, 4) {
			t.Fatalf("accepted %v, which cannot be done", accepted)
		}
	}
	if t.Logf("%d of %d refusals were needless", needless, refused); needless*20 > refused {
		t.Error("that is more than one in twenty")
	}
}
