package lease

import (
	"errors"
	"fmt"
	"math"

	"github.com/spillway/spillway/jobs"
)

// A Kind says when a lease is to run.
type Kind string

// The kinds of lease.
const (
	ByDeadline Kind = "deadline"    // between Start and Deadline
	Exact      Kind = "exact"       // from Start
	Now        Kind = "now"         // as soon as it has booted
	BestEffort Kind = "best-effort" // when there is room, from Start on
)

// A Request asks for nodes that run together. Times are seconds on the caller's clock.
type Request struct {
	ID       string
	Kind     Kind
	Nodes    int
	Size     jobs.Resources // of each node
	Hosts    []string       // if any, the only hosts that it may use
	Duration float64        // of running, without overheads
	Start    float64
	Deadline float64 // for the end of running; tear-down may come after it
	// Preemptible lets the lease be suspended. An Exact or Now lease has no time to spare for that.
	Preemptible bool
	Overheads   Overheads
	// Keep is how long after their tear-down its nodes still count against the Quota.
	Keep float64
	// Reopens is set if its nodes exist, and so count against the Quota while it waits. If it is
	// accepted, it takes the place of an Ending lease with the same ID.
	Reopens bool `json:",omitempty"`
}

// Overheads are the seconds in which a lease's nodes hold capacity without running.
type Overheads struct{ Boot, Teardown, Suspend, Resume float64 }

// MaxSeconds limits times and durations. It is about 300 years.
const MaxSeconds = 1e10

// Errors that callers may tell apart.
var (
	ErrInvalid = errors.New("invalid request")
	ErrExists  = errors.New("a lease with this id exists")
	ErrUnknown = errors.New("no such lease")
	ErrState   = errors.New("the lease is not in a state for this")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

func inRange(low float64, values ...float64) bool {
	for _, v := range values {
		if !(low <= v && v <= MaxSeconds) {
			return false
		}
	}
	return true
}

func validSize(size jobs.Resources) bool { return size.Covers(jobs.Resources{CPUs: 1}) }

func (r *Request) check() error {
	switch o := r.Overheads; {
	case r.Kind != ByDeadline && r.Kind != Exact && r.Kind != Now && r.Kind != BestEffort:
		return invalid("unknown kind %q", r.Kind)
	case r.Nodes < 1 || !validSize(r.Size):
		return invalid("a lease needs at least one node of at least one CPU")
	case !inRange(tick(1).seconds(), r.Duration):
		return invalid("the duration must be above zero and under 300 years")
	case !inRange(0, o.Boot, o.Teardown, o.Suspend, o.Resume, r.Keep) || !inRange(-MaxSeconds, r.Start, r.Deadline):
		return invalid("a time is out of range")
	}
	return nil
}

// A Refusal says that a request cannot be met without breaking a promise. Nothing has changed.
type Refusal struct {
	// TooLarge says that the request would not fit even with nothing else booked.
	TooLarge bool
	// Deadline is the earliest with which the same request, of kind ByDeadline and made at the same
	// moment, is accepted. Start is likewise for kind Exact, and is given for Exact and Now requests.
	// Each is +Inf if there is none.
	Deadline, Start float64
	// Longest is the longest extension that is accepted in place of one refused.
	Longest float64
}

func refuse() *Refusal { return &Refusal{Deadline: math.Inf(1), Start: math.Inf(1)} }

func (r *Refusal) Error() string {
	if r.TooLarge {
		return "the hosts are too few or too small for this"
	}
	return "there is no room for this in time"
}

// A Span is a stretch in which a lease runs, from Start to End. Its nodes hold their capacity from
// From to Until, which adds the overheads.
type Span struct {
	From, Start, End, Until float64
	Hosts                   []Share
}

// A Share is so many of a lease's nodes on one host.
type Share struct {
	Host  string
	Nodes int
}

// A State is what a lease is doing, by the calendar.
type State string

// The states of a lease. One is forgotten once it has been torn down, and its Keep has passed.
const (
	Waiting   State = "waiting"
	Running   State = "running" // or booting, or resuming
	Suspended State = "suspended"
	Ending    State = "ending"
)

// A Lease is an accepted request.
type Lease struct {
	Request // with its extensions
	State   State
	// Ran is how long it ran before the first of Spans.
	Ran float64
	// Spans are the present one and those planned, which may still move. There are none while
	// it is far back in the best-effort queue, or no host is left for it.
	Spans []Span
	// Promise is when it is to have ended. It is +Inf for a best-effort lease.
	Promise float64
}

// An Action is what a Step asks for.
type Action string

// The actions.
const (
	Start   Action = "start"
	Suspend Action = "suspend"
	Resume  Action = "resume"
	End     Action = "end"
)

// A Step is something that has come due. Start and Resume open their span; Suspend and End close it.
type Step struct {
	ID     string
	Action Action
	Span   Span
}

// A Cause says how a promise is broken.
type Cause string

// The causes.
const (
	Late     Cause = "late"      // it will end after its promise
	Stranded Cause = "stranded"  // it fits nowhere, and waits for capacity
	Short    Cause = "short"     // it started late, and there is no room to make that up
	HostLost Cause = "host-lost" // some of its nodes were on a host that has gone: Retry or Release it
)

// A Breach tells of a promise that cannot be kept. The lease stays until the caller releases it.
type Breach struct {
	ID     string
	Cause  Cause
	Finish float64 // as now planned, or +Inf
}
