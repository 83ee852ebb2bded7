package lease_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

var never = math.Inf(1)

func cpus(n int) jobs.Resources { return jobs.Resources{CPUs: int32(n)} }

// site returns hosts a, b, ... of one CPU each.
func site(hosts int) (list []lease.Host) {
	for i := range hosts {
		list = append(list, lease.Host{Name: string(rune('a' + i)), Capacity: cpus(1)})
	}
	return list
}

func byDeadline(id string, nodes int, duration, deadline float64) lease.Request {
	return lease.Request{ID: id, Kind: lease.ByDeadline, Nodes: nodes, Size: cpus(1), Duration: duration, Deadline: deadline}
}

func exact(id string, nodes int, duration, start float64) lease.Request {
	return lease.Request{ID: id, Kind: lease.Exact, Nodes: nodes, Size: cpus(1), Duration: duration, Start: start}
}

func preemptible(r lease.Request) lease.Request {
	r.Preemptible = true
	return r
}

func admit(t *testing.T, s *lease.Scheduler, now float64, requests ...lease.Request) {
	t.Helper()
	for _, r := range requests {
		if _, err := s.Admit(now, r); err != nil {
			t.Fatalf("%s: %v", r.ID, err)
		}
	}
	s.Advance(now)
}

func refusal(t *testing.T, err error) lease.Refusal {
	t.Helper()
	r, ok := errors.AsType[*lease.Refusal](err)
	if !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	return *r
}

// wantPlan compares the calendar with a text such as "x 0-10 20-30, y 10-20".
func wantPlan(t *testing.T, s *lease.Scheduler, want string) {
	t.Helper()
	var got []string
	for _, l := range s.Leases() {
		for _, span := range l.Spans {
			l.ID += fmt.Sprintf(" %v-%v", span.Start, span.End)
		}
		got = append(got, l.ID)
	}
	equal(t, strings.Join(got, ", "), want)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !cmp.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestQueueIsByDeadlineAndThenByNodes(t *testing.T) {
	s := lease.New(site(4), lease.Options{})
	admit(t, s, 0, byDeadline("late", 3, 10, 200), byDeadline("wide", 4, 10, 100), byDeadline("narrow", 3, 10, 100))
	wantPlan(t, s, "late 20-30, wide 10-20, narrow 0-10")
}

func TestBackfilling(t *testing.T) {
	for backfill, want := range map[lease.Backfill]string{
		lease.NoBackfill:   "runs 0-10, head 10-20, next 20-30, long 30-55, short 30-35",
		lease.Conservative: "runs 0-10, head 10-20, next 20-30, long 30-55, short 0-5",
		lease.Aggressive:   "runs 0-10, head 10-20, next 25-35, long 0-25, short 0-5",
	} {
		s := lease.New(site(5), lease.Options{Backfill: backfill})
		admit(t, s, 0, byDeadline("runs", 3, 10, 10), byDeadline("head", 4, 10, 100), byDeadline("next", 5, 10, 200),
			byDeadline("long", 1, 25, 300), byDeadline("short", 1, 5, 400))
		wantPlan(t, s, want)
	}
}

func TestLeastLaxityIsTriedBeforeRefusing(t *testing.T) {
	for policy, want := range map[lease.Policy]bool{lease.PlainEDF: false, lease.Thorough: true} {
		s := lease.New(site(2), lease.Options{Policy: policy})
		_, _ = s.Admit(0, byDeadline("x", 1, 2, 9))
		_, _ = s.Admit(0, byDeadline("y", 1, 2, 9))
		ok, _ := s.TryAdmit(0, byDeadline("long", 1, 10, 10))
		equal(t, ok, want)
	}
}

func TestSuspensionTakesTime(t *testing.T) {
	for deadline, accepted := range map[float64]bool{134: false, 135: true} {
		s := lease.New(site(1), lease.Options{})
		r := preemptible(byDeadline("long", 1, 100, deadline))
		r.Overheads = lease.Overheads{Boot: 10, Suspend: 2, Resume: 3}
		admit(t, s, 0, r)
		ok, _ := s.TryAdmit(30, exact("class", 1, 20, 50))
		if equal(t, ok, accepted); ok {
			wantPlan(t, s, "long 10-48 73-135, class 50-70")
		}
	}
}

func TestRefusalsAdvise(t *testing.T) {
	s := lease.New(site(2), lease.Options{})
	admit(t, s, 0, byDeadline("runs", 2, 100, 100), byDeadline("can wait", 2, 500, 1000))
	_, err := s.Admit(0, byDeadline("x", 1, 50, 120))
	equal(t, refusal(t, err), lease.Refusal{Deadline: 150, Start: never})
	_, err = s.Admit(0, exact("x", 1, 50, 20))
	equal(t, refusal(t, err), lease.Refusal{Deadline: 150, Start: 100})
	_, err = s.Admit(0, byDeadline("x", 3, 50, 5000))
	equal(t, refusal(t, err), lease.Refusal{TooLarge: true, Deadline: never, Start: never})
}

func TestBadRequests(t *testing.T) {
	s := lease.New(site(1), lease.Options{})
	admit(t, s, 0, exact("taken", 1, 1, 5))
	for _, r := range []lease.Request{{}, exact("x", 0, 1, 0), exact("x", 1, 0, 0), exact("x", 1, math.NaN(), 0), byDeadline("x", 1, 1, never)} {
		if _, err := s.Admit(0, r); !errors.Is(err, lease.ErrInvalid) {
			t.Errorf("%+v: %v", r, err)
		}
	}
	_, err := s.Admit(0, exact("taken", 1, 1, 9))
	equal(t, errors.Is(err, lease.ErrExists), true)
	equal(t, errors.Is(s.Release(0, "nobody"), lease.ErrUnknown), true)
}

func TestReleasePullsOthersForwardAndSparesASuspension(t *testing.T) {
	s := lease.New(site(1), lease.Options{})
	first := byDeadline("first", 1, 100, 100)
	first.Overheads.Teardown = 5
	admit(t, s, 0, first, preemptible(byDeadline("second", 1, 100, 260)), exact("class", 1, 50, 150))
	wantPlan(t, s, "first 0-100, second 105-150 200-255, class 150-200")
	equal(t, s.Release(20, "first"), nil)
	wantPlan(t, s, "first 0-20, second 25-125, class 150-200")
}

func TestExtensionStopsAtAnotherPromise(t *testing.T) {
	s := lease.New(site(1), lease.Options{})
	admit(t, s, 0, exact("x", 1, 100, 0), byDeadline("y", 1, 50, 200))
	_, err := s.Extend(10, "x", 60, 0)
	equal(t, refusal(t, err).Longest, 50)
	_, err = s.Extend(10, "x", 50, 0)
	equal(t, err, nil)
	wantPlan(t, s, "x 0-150, y 150-200")
}

func TestBestEffortGivesWayButDoesNotStarve(t *testing.T) {
	s := lease.New(site(2), lease.Options{Patience: 100})
	wide := lease.Request{ID: "wide", Kind: lease.BestEffort, Nodes: 2, Size: cpus(1), Duration: 30}
	admit(t, s, 0, exact("0", 1, 20, 0), wide)
	var refused []float64
	for now := 10.0; now <= 300; now += 10 {
		if ok, _ := s.TryAdmit(now, exact(fmt.Sprint(now), 1, 20, now)); !ok {
			refused = append(refused, now)
		}
		s.Advance(now)
	}
	equal(t, refused, []float64{150, 160, 170, 180}) // wide runs from 160 to 190

	s = lease.New(site(2), lease.Options{Patience: 100})
	admit(t, s, 0, wide, exact("long", 1, 5000, 10))
	wantPlan(t, s, "wide 5010-5040, long 10-5010")
}

func TestHoldsAndQueries(t *testing.T) {
	s := lease.New([]lease.Host{{Name: "a", Capacity: cpus(4)}, {Name: "b", Capacity: cpus(2)}}, lease.Options{})
	admit(t, s, 0, exact("class", 3, 100, 100))
	equal(t, s.Until("a", 0, cpus(2)), 100)
	equal(t, s.Until("b", 0, cpus(2)), never)
	equal(t, s.Until("b", 7, cpus(3)), 7)
	equal(t, s.Hold(0, lease.Hold{ID: "vm", Host: "a", Size: cpus(3), Until: 150}), nil) // the class moves over
	equal(t, s.Free(0, 120), []lease.Host{{Name: "a"}, {Name: "b"}})
	refusal(t, s.Hold(0, lease.Hold{ID: "other", Host: "b", Size: cpus(1), Until: 101}))
	at, host := s.Earliest(0, 110, cpus(2))
	equal(t, fmt.Sprint(at, host), "150a")
	at, _ = s.Earliest(0, never, cpus(3), "b")
	equal(t, at, never)
}

func TestLostCapacityBreaksTheNewestPromise(t *testing.T) {
	s := lease.New([]lease.Host{{Name: "b", Capacity: cpus(2)}, {Name: "c", Capacity: cpus(1)}}, lease.Options{})
	up := exact("up", 1, 10, 0)
	up.Hosts = []string{"c"}
	admit(t, s, 0, exact("old", 1, 10, 50), exact("new", 1, 10, 50), exact("wide", 3, 10, 100), up)
	equal(t, s.SetHosts(5, site(2)[1:]), []lease.Breach{{"up", lease.HostLost, 10}, {"new", lease.Late, 70}, {"wide", lease.Stranded, never}})
	equal(t, s.SetHosts(20, site(3)), nil)
	wantPlan(t, s, "old 50-60, new 50-60, wide 100-110")
}

func TestLateStartHurtsNoOther(t *testing.T) {
	for up, want := range map[float64][]lease.Breach{5: nil, 15: {{"x", lease.Late, 115}}, 25: {{"x", lease.Short, 120}}} {
		s := lease.New(site(1), lease.Options{})
		admit(t, s, 0, byDeadline("x", 1, 100, 110), exact("y", 1, 10, 120))
		breaches, err := s.Started(up, "x")
		equal(t, err, nil)
		equal(t, breaches, want)
	}
}

func TestStartsMissedDuringARestartLoseNoTime(t *testing.T) {
	s := lease.New(site(2), lease.Options{})
	patient := byDeadline("patient", 1, 50, 2000)
	patient.Start = 100
	admit(t, s, 0, patient, exact("punctual", 1, 50, 100))
	s, err := lease.Restore(s.Save(), lease.Options{})
	equal(t, err, nil)
	_, breaches := s.Advance(1000)
	equal(t, breaches, []lease.Breach{{"punctual", lease.Late, 1050}})
	wantPlan(t, s, "patient 1000-1050, punctual 1000-1050")
}

func TestAnOverbookedLeaseGivesNoOtherItsRoom(t *testing.T) {
	s := lease.New([]lease.Host{{Name: "a", Capacity: cpus(2)}}, lease.Options{})
	admit(t, s, 0, exact("up", 2, 100, 0), exact("next", 2, 100, 150))
	s.Advance(1)
	extra := lease.Request{ID: "extra", Kind: lease.Now, Nodes: 1, Size: cpus(1), Duration: 200}
	equal(t, s.Overbook(1, extra, []string{"a"}), false) // next would start on an overfull host
	extra.Duration = 50
	equal(t, s.Overbook(1, extra, []string{"a"}), true)
	_, err := s.Extend(2, "extra", 200, 0)
	equal(t, refusal(t, err).Longest, 99)
	wantPlan(t, s, "up 0-100, next 150-250, extra 1-51")
}
