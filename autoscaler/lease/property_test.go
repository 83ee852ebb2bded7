package lease_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/jobs"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// A world drives a calendar at random, and judges it by what its public calls have returned.
type world struct {
	*rapid.T
	calendar *lease.Scheduler
	options  lease.Options
	now      float64
	ids      int
	clients  map[string]*client
	holds    map[string]lease.Hold
	// rough says that capacity may be taken away. Without that, no promise may ever break.
	rough bool
	quota *lease.Quota
}

// A client is what the owner of an accepted lease has seen.
type client struct {
	lease.Request
	submitted, promise, ran float64
	spans                   int
	open                    *lease.Span
	told, over              bool // of a breach; it has ended or been released
}

func (w *world) between(low, high int) int     { return rapid.IntRange(low, high).Draw(w.T, "n") }
func (w *world) seconds(low, high int) float64 { return float64(w.between(low, high)) }
func (w *world) hostName() string              { return fmt.Sprint("h", w.between(0, 2)) }

func (w *world) size(most int) jobs.Resources {
	return jobs.Resources{CPUs: int32(w.between(1, most)), Memory: int64(w.between(0, most))}
}

func (w *world) hosts(least int) (hosts []lease.Host) {
	for i := range w.between(least, 3) {
		hosts = append(hosts, lease.Host{Name: fmt.Sprint("h", i), Capacity: w.size(3).Plus(jobs.Resources{CPUs: 1, Memory: 2})})
	}
	return hosts
}

func (w *world) setQuota() {
	w.quota = &lease.Quota{Size: w.size(5).Plus(jobs.Resources{CPUs: 1, Memory: 3}), Servers: int32(w.between(2, 5))}
	w.hear(w.calendar.SetQuota(w.now, w.quota), nil)
}

func (w *world) request() lease.Request {
	w.ids++
	kinds := []lease.Kind{lease.ByDeadline, lease.ByDeadline, lease.ByDeadline, lease.Exact, lease.Now, lease.BestEffort}
	r := lease.Request{
		ID: fmt.Sprint(w.ids), Kind: kinds[w.between(0, 5)], Nodes: w.between(1, 3), Size: w.size(2),
		Duration: w.seconds(1, 100), Start: w.now + w.seconds(-5, 60), Preemptible: w.between(0, 2) < 2,
	}
	r.Deadline = r.Start + r.Duration + w.seconds(0, 400)
	if w.between(0, 1) == 1 {
		r.Overheads = lease.Overheads{Boot: w.seconds(0, 5), Teardown: w.seconds(0, 5), Suspend: w.seconds(0, 5), Resume: w.seconds(0, 5)}
	}
	if w.quota != nil && w.between(0, 1) == 1 {
		r.Keep = w.seconds(1, 50)
	}
	if w.between(0, 7) == 7 {
		r.Hosts = []string{w.hostName()}
	}
	return r
}

// save returns the calendar after whatever was overdue has been seen to.
func (w *world) save() lease.Saved {
	_, _ = w.calendar.Extend(w.now, "nobody", 0, 0)
	return w.calendar.Save()
}

func (w *world) unchanged(before lease.Saved) {
	if after := w.calendar.Save(); !reflect.DeepEqual(before, after) {
		w.Fatalf("the calendar changed:\n%s", cmp.Diff(before, after))
	}
}

func (w *world) admit() {
	r, before := w.request(), w.save()
	quoted, quoteErr := w.calendar.Quote(w.now, r)
	w.unchanged(before)
	l, err := w.calendar.Admit(w.now, r)
	if r.Kind != lease.BestEffort && (!cmp.Equal(quoted, l) || !cmp.Equal(quoteErr, err)) {
		w.Fatalf("quoted %+v, %v, and then got %+v, %v", quoted, quoteErr, l, err)
	}
	if refusal, ok := errors.AsType[*lease.Refusal](err); ok {
		w.unchanged(before)
		switch {
		case !math.IsInf(refusal.Start, 1) && w.between(0, 1) == 0:
			r.Kind, r.Start = lease.Exact, refusal.Start
		case !math.IsInf(refusal.Deadline, 1):
			r.Kind, r.Deadline = lease.ByDeadline, refusal.Deadline
		default:
			return
		}
		_, err = w.calendar.Admit(w.now, r)
	}
	if err != nil {
		w.Fatalf("%+v: %v", r, err)
	}
	if r.Kind == lease.Now {
		r.Start = w.now + r.Overheads.Boot
	}
	promises := map[lease.Kind]float64{lease.ByDeadline: r.Deadline, lease.Exact: r.Start + r.Duration, lease.Now: r.Start + r.Duration, lease.BestEffort: math.Inf(1)}
	w.clients[r.ID] = &client{Request: r, submitted: w.now, promise: promises[r.Kind]}
}

func (w *world) anyClient() *client {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(w.clients)), func(id string) bool { return w.clients[id].over })
	if len(ids) == 0 {
		return nil
	}
	return w.clients[ids[w.between(0, len(ids)-1)]]
}

func (w *world) extend(c *client) {
	more, deadline, before := w.seconds(0, 80), 0.0, w.save()
	_, err := w.calendar.Extend(w.now, c.ID, more, 0)
	if refusal, ok := errors.AsType[*lease.Refusal](err); ok {
		w.unchanged(before)
		switch {
		case !math.IsInf(refusal.Deadline, 1):
			deadline = refusal.Deadline
		case refusal.Longest > 0:
			more = refusal.Longest
		default:
			return
		}
		_, err = w.calendar.Extend(w.now, c.ID, more, deadline)
	}
	if err != nil && (!c.told || !errors.Is(err, lease.ErrState)) {
		w.Fatalf("extending %s by %v to %v: %v", c.ID, more, deadline, err)
	}
	if err == nil {
		c.Duration, c.promise = c.Duration+more, c.promise+more
		if deadline != 0 {
			c.promise = deadline
		}
	}
}

func (w *world) hold() {
	h := lease.Hold{ID: fmt.Sprint(w.between(0, 3)), Host: w.hostName(), Size: w.size(2), From: w.now + w.seconds(-5, 80)}
	if h.Until = h.From + w.seconds(0, 100); w.between(0, 15) == 15 && w.rough {
		h.Until = math.Inf(1)
	}
	if w.quota != nil && w.between(0, 1) == 1 {
		h.Host = lease.OnQuota
	}
	before := w.save()
	switch {
	case w.between(0, 3) == 3:
		w.calendar.Unhold(w.now, h.ID)
		delete(w.holds, h.ID)
	case w.calendar.Hold(w.now, h) == nil:
		w.holds[h.ID] = h
	default:
		w.unchanged(before)
	}
}

func (w *world) hear(breaches []lease.Breach, err error) {
	if err != nil || len(breaches) > 0 && !w.rough {
		w.Fatalf("breaches %+v, error %v", breaches, err)
	}
	for _, b := range breaches {
		w.clients[b.ID].told = true
	}
}

func (w *world) restart() {
	text, err := json.Marshal(w.calendar.Save())
	var saved lease.Saved
	if err = errors.Join(err, json.Unmarshal(text, &saved)); err != nil {
		w.Fatal(err)
	}
	before := w.calendar.Save()
	if w.calendar, err = lease.Restore(saved, w.options); err != nil {
		w.Fatal(err)
	}
	w.unchanged(before)
}

// mishap is a start that is late or fails, or a change of hosts.
func (w *world) mishap(c *client) {
	switch choice := w.between(0, 2); {
	case choice == 0 && w.between(0, 1) == 1:
		w.setQuota()
	case c == nil || c.open == nil || choice == 0:
		w.hear(w.calendar.SetHosts(w.now, w.hosts(0)), nil)
	case choice == 1:
		w.hear(w.calendar.Started(w.now, c.ID))
		c.open.Start = max(c.open.Start, w.now)
	default:
		w.hear(w.calendar.Retry(w.now, c.ID, 0, w.now+w.seconds(0, 20)))
		c.open = nil
	}
}

func (w *world) runTo(end float64) {
	for next := w.calendar.NextWake(); next <= end && !math.IsInf(next, 1); next = w.calendar.NextWake() {
		w.now = max(w.now, next)
		steps, breaches := w.calendar.Advance(w.now)
		w.hear(breaches, nil)
		for _, step := range steps {
			w.take(step)
		}
		if w.calendar.NextWake() <= w.now {
			w.Fatal("Advance left something to do")
		}
	}
	w.now = end
}

func (w *world) step() {
	switch choice, c := w.between(0, 13), w.anyClient(); {
	case choice < 5:
		w.admit()
	case choice < 8:
		w.runTo(w.now + w.seconds(0, 50))
	case choice == 8:
		w.hold()
	case choice == 9:
		w.restart()
	case choice == 10 && c != nil:
		w.extend(c)
	case choice == 11 && c != nil:
		end := []func(float64, string) error{w.calendar.Release, w.calendar.Forget}[w.between(0, 1)]
		w.hear(nil, end(w.now, c.ID))
		c.over = true
	case w.rough:
		w.mishap(c)
	}
	w.audit()
	w.auditQuota()
}

func play(t *rapid.T, rough bool) {
	w := &world{T: t, rough: rough, clients: map[string]*client{}, holds: map[string]lease.Hold{}}
	w.options = lease.Options{
		Backfill: lease.Backfill(w.between(0, 2)), Policy: lease.Policy(max(w.between(-5, 2), 0)),
		Reach: []int{32, 2, 5, -1}[w.between(0, 3)], Patience: 30,
	}
	w.calendar = lease.New(w.hosts(1), w.options)
	if w.between(0, 1) == 1 {
		w.setQuota()
	}
	for range 40 {
		w.step()
	}
	// With room for all, everything drains.
	for id := range w.holds {
		w.calendar.Unhold(w.now, id)
	}
	if ample := (jobs.Resources{CPUs: 8, Memory: 8}); rough {
		w.hear(w.calendar.SetQuota(w.now, nil), nil)
		w.hear(w.calendar.SetHosts(w.now, []lease.Host{{"h0", ample}, {"h1", ample}, {"h2", ample}}), nil)
	}
	w.runTo(math.Inf(1))
	for _, c := range w.clients {
		if !c.over {
			t.Fatalf("%+v never ended", c)
		}
	}
	if left := w.calendar.Leases(); len(left) > 0 {
		t.Fatalf("%+v are left", left)
	}
}

func TestPromisesAreKeptAndAdviceIsTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { play(t, false) })
}

func TestNoPromiseBreaksSilently(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { play(t, true) })
}
