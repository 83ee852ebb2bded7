// Package soak runs the whole core, the scaling loop with its steward, in a world that fails. A seed
// chooses the cloud, the work and the faults, and replays them exactly.
//
// A service stands in for the real shell: it stores what that stores, crashes at any point, and
// starts again from its disk alone. An auditor, which shares no code with the core, watches what
// really happens. After some hours the faults stop, and everything must drain.
package soak

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"slices"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/simulated"
)

const (
	minute = 60.0
	hour   = 60 * minute
	// dawn is when every run begins, in Unix seconds: large, so that times are rounded as real ones are.
	dawn = 1_800_000_000.0
	// More events than this within a second are a livelock.
	mostAtOnce = 5000
)

// A Tally counts, by name, the faults and other things that happened in a run.
type Tally map[string]int

// A world is all that outlasts a crash of the service.
type world struct {
	scenario
	seed       uint64
	rng        dice
	transcript io.Writer
	tally      Tally

	now    float64
	skew   float64       // of the service's wall clock
	agenda []appointment // the soonest last

	private, market *simulated.Private
	pools           []*simulated.Provider
	machines        []*machine
	tenants         []*tenant
	jobs            []*job
	disk            disk
	service         *service // nil while it is down
	audit           *auditor
	drained         bool
}

type appointment struct {
	at float64
	do func()
}

// A violation and a crash unwind to the loop, as panics.
type (
	violation string
	crash     struct{}
)

// Run plays one seed, and returns the first promise that is broken. The transcript may be nil.
func Run(seed uint64, transcript io.Writer) (Tally, error) {
	w := &world{seed: seed, rng: dice{rand.New(rand.NewPCG(seed, 0))}, transcript: transcript, tally: Tally{}, now: dawn}
	w.at(dawn, w.begin)
	for since, events := w.now, 0; !w.drained; events++ {
		if w.now > since+1 {
			since, events = w.now, 0
		}
		next := w.next()
		if events > mostAtOnce {
			next = func() { w.fail("time does not advance") }
		}
		if err := w.attempt(next); err != nil {
			return w.tally, fmt.Errorf("seed %d, at %.3f: %w", seed, w.now-dawn, err)
		}
	}
	return w.tally, nil
}

func (w *world) begin() {
	w.scenario = drawScenario(w.rng)
	w.log("%+v\n%+v\n%+v", w.site, w.settings, w.faults)
	clock := func() float64 { return w.now }
	w.private, w.market = simulated.NewPrivate(w.site, w.rng.Rand, clock), simulated.NewMarket(&w.cloud.Pools[paid], w.rng.Rand, clock)
	for i := range w.cloud.Pools {
		w.pools = append(w.pools, simulated.New(&w.cloud.Pools[i], w.faults.Faults.Faults, w.rng.Rand, clock).Provider("soak"))
	}
	w.pools[lab].On(w.private, nil)
	w.audit, w.disk = newAuditor(w), newDisk()
	w.populate()
	w.unleash()
	w.at(dawn+w.length, w.becalm)
	w.restart()
}

// next moves the clock to whatever comes first, the service's alarm or an appointment.
func (w *world) next() func() {
	last := len(w.agenda) - 1
	first := w.agenda[last]
	if s := w.service; s != nil && s.alarm() < first.at {
		w.now = s.alarm()
		return s.tick
	}
	w.agenda, w.now = w.agenda[:last], first.at
	return first.do
}

func (w *world) attempt(do func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case crash:
			w.crashed()
		case violation:
			w.logState()
			err = fmt.Errorf("%s", cause)
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	do()
	return nil
}

// at keeps appointments for the same time in the order in which they were made.
func (w *world) at(time float64, do func()) {
	time = max(time, w.now)
	i, _ := slices.BinarySearchFunc(w.agenda, time, func(a appointment, t float64) int { return cmp.Compare(t, a.at) })
	w.agenda = slices.Insert(w.agenda, i, appointment{time, do})
}

func (w *world) after(seconds float64, do func()) { w.at(w.now+seconds, do) }

func (w *world) wall() float64 { return w.now + w.skew }

func (w *world) lender(pool int) providers.Lender {
	if pool == paid {
		return watchedCloud{w.market, w.audit}
	}
	return watchedCloud{w.private, w.audit}
}

// An address is what is printed for a pointer, and differs between two runs of a seed.
var address = regexp.MustCompile(`\b0x[0-9a-f]+`)

func (w *world) log(format string, args ...any) {
	if w.transcript != nil {
		fmt.Fprintf(w.transcript, "%10.3f %s\n", w.now-dawn, address.ReplaceAllString(fmt.Sprintf(format, args...), "set"))
	}
}

func (w *world) fail(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

func (w *world) must(err error) {
	if err != nil {
		w.fail("%v", err)
	}
}
