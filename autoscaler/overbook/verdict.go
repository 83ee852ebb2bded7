package overbook

import "fmt"

// An Outcome is the answer to a request for capacity.
type Outcome int

// A Free VM fits in what nobody has booked, and an Overbooked one in what is booked but idle.
const (
	Refused Outcome = iota
	Free
	Overbooked
)

// A cause is what keeps a VM off a host. The later in this list, the nearer it came to a place.
type cause int

const (
	noHost cause = iota
	closed
	tooLarge
	atCeiling
	allBooked
	unmeasured
	overloaded
	clusterFull
	unsuited
	tooBusy
	reserved
	admitted
)

// A Verdict says where a VM may go, if anywhere.
type Verdict struct {
	Outcome Outcome
	Host    string // unless it is refused

	cause       cause
	nearest     string // the host that the rest is about
	dimension   Dimension
	need, limit float64
}

// beats prefers a free place to an overbooked one, and then the host that would be least full.
func (v *Verdict) beats(other *Verdict) bool {
	switch {
	case v.cause != other.cause:
		return v.cause > other.cause
	case v.Outcome != other.Outcome:
		return v.Outcome == Free
	}
	return v.need*other.limit < other.need*v.limit
}

// Reason explains the verdict in plain words. A refusal speaks of the host that came nearest.
func (v Verdict) Reason() string {
	host, need, limit := v.nearest, v.dimension.words(v.need), v.dimension.words(v.limit)
	if host == "" {
		host = "the cloud"
	}
	switch v.cause {
	case noHost:
		return "no host is known"
	case closed:
		return host + " is down or disabled"
	case tooLarge:
		return fmt.Sprintf("it needs %s, and %s has only %s", need, host, limit)
	case atCeiling:
		return fmt.Sprintf("%s would have %s booked, and the cloud's ratio allows %s", host, need, limit)
	case allBooked:
		return fmt.Sprintf("%s would have %s booked and has %s, which is not to be overbooked", host, need, limit)
	case unmeasured:
		return host + " is fully booked, and there are no fresh samples of its use"
	case overloaded:
		return host + " is overloaded"
	case clusterFull:
		return "the hosts are fully booked, and predicted to be too busy in all to overbook"
	case unsuited:
		return host + " is fully booked, and predicted to be too busy or unsteady to overbook"
	case tooBusy:
		return fmt.Sprintf("%s is forecast to peak at %s with it, and has %s", host, need, limit)
	case reserved:
		return "what room there is has been booked by elastic services"
	}
	if v.Outcome == Free {
		return host + " has room that nobody has booked"
	}
	return fmt.Sprintf("%s is fully booked, but forecast to peak at %s with it, and has %s", host, need, limit)
}
