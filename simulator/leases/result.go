package leases

import "github.com/spillway/spillway/jobs/formats/haizea"

// A Result has the outcome of each lease, in the workload's order.
type Result struct {
	Leases []Outcome `json:"leases"`
}

// A Verdict is how a lease fared.
type Verdict string

// The verdicts. A lease that is accepted is always done.
const (
	Done     Verdict = "done"
	Rejected Verdict = "rejected"
)

// An Outcome is what became of one lease.
type Outcome struct {
	ID      string        `json:"id"`
	Outcome Verdict       `json:"outcome"`
	Spans   []Span        `json:"spans"`
	Lease   *haizea.Lease `json:"-"`
}

// A Span is time in which a lease's nodes ran, in seconds from the start of the workload.
type Span struct {
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	Nodes int     `json:"nodes"`
}

func (o *Outcome) close(at float64) { o.Spans[len(o.Spans)-1].End = at }

func (o *Outcome) ran() (seconds float64) {
	for _, span := range o.Spans {
		seconds += span.End - span.Start
	}
	return seconds
}

// Response returns how long after its arrival a lease that is done first ran.
func (o *Outcome) Response() float64 { return o.Spans[0].Start - o.Lease.Arrival }

// Completion returns how long after its arrival a lease that is done ended.
func (o *Outcome) Completion() float64 { return o.Spans[len(o.Spans)-1].End - o.Lease.Arrival }

// A Summary counts outcomes. Its times are means over the leases that are done.
type Summary struct {
	Done, Rejected, Suspensions int
	Response, Completion        float64
}

// Summary sums the result up.
func (r *Result) Summary() (s Summary) {
	for i := range r.Leases {
		if o := &r.Leases[i]; o.Outcome == Done {
			s.Done++
			s.Suspensions += len(o.Spans) - 1
			s.Response += o.Response()
			s.Completion += o.Completion()
		}
	}
	s.Rejected = len(r.Leases) - s.Done
	s.Response /= float64(max(s.Done, 1))
	s.Completion /= float64(max(s.Done, 1))
	return s
}
