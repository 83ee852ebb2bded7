package cloudgc

import (
	"math"

	"github.com/spillway/spillway/providers"
)

// A History is what a Monitor knows of one VM. Its fields are exported only so that it can be saved.
type History struct {
	// SeenUntil is the end of the newest sample, and the next four are its figures.
	SeenUntil, Length  float64
	CPU, Disk, Network float64
	// QuietSince starts the unbroken run of quiet samples that ends at SeenUntil.
	QuietSince float64
	WokeAt     float64
	Pattern    Pattern
}

func (h *History) observe(u providers.Usage, s *Settings) {
	u.CPU, u.Disk, u.Network = figure(u.CPU), figure(u.Disk), figure(u.Network)
	busy := s.busy(u.CPU, u.Disk, u.Network)
	length := u.To - u.From
	if !(length >= 0) || math.IsInf(length, 0) || !busy && u.CPU < 0 {
		return
	}
	h.Pattern.record(u.From, u.To, busy)
	if u.To <= h.SeenUntil {
		if busy { // late news of work still counts
			h.QuietSince = max(h.QuietSince, u.To)
		}
		return
	}
	switch jitter := min(length/2, s.IdleFor/10); {
	case busy:
		h.QuietSince = u.To
	case length > max(s.IdleFor, 2*h.Length): // a mean over an outage can hide work at its end
		h.QuietSince = u.To - s.IdleFor/2
	case h.SeenUntil == 0 || u.From > h.SeenUntil+jitter:
		h.QuietSince = u.From
	}
	h.SeenUntil, h.Length, h.CPU, h.Disk, h.Network = u.To, length, u.CPU, u.Disk, u.Network
}

// figure takes what a query's division by zero gives as unknown, which can also be saved as JSON.
func figure(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return providers.Unknown
	}
	return x
}

// quietFor is how long the VM has been seen quiet, counting nothing before the given time.
func (h *History) quietFor(notBefore float64) float64 {
	return max(0, h.SeenUntil-max(h.QuietSince, notBefore))
}

func (s *Settings) busy(cpu, disk, network float64) bool {
	return cpu >= s.IdleCPU || disk >= s.IdleDisk || network >= s.IdleNetwork
}
