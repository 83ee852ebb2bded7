package cloudgc

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
)

// A Status is what a Monitor makes of a guest, in a word.
type Status string

// Only Halted guests, which are the explicit queue, and Idle ones, the implicit, may be recycled.
const (
	Halted   Status = "halted"
	Idle     Status = "idle"
	Busy     Status = "busy"
	Settling Status = "settling" // quiet, but not yet for long enough
	Expected Status = "expected" // idle, but likely to be busy soon
	Woken    Status = "woken"
	Unknown  Status = "unknown"
	Exempt   Status = "exempt"
)

// A Verdict says whether a guest may be recycled, and why.
type Verdict struct {
	Status Status
	Reason string
	// IdleSince and Risk are as in a Candidate.
	IdleSince, Risk float64
}

// Recyclable reports whether the guest is in a queue, unless the caller excludes it.
func (v Verdict) Recyclable() bool { return v.Status == Halted || v.Status == Idle }

// Judge returns the verdict on any guest. Pins and holds are the caller's to add.
func (m *Monitor) Judge(now float64, guest providers.Guest) Verdict {
	v := m.judge(now, &guest)
	v.Reason = m.explain(now, &guest, v)
	return v
}

// judge leaves out the reason, which a queue has no use for.
func (m *Monitor) judge(now float64, guest *providers.Guest) Verdict {
	h, s := m.histories[guest.ID], &m.settings
	switch {
	case exemption(guest) != "":
		return Verdict{Status: Exempt}
	case h == nil:
		return Verdict{Status: Unknown}
	case h.WokeAt != 0 && now < h.WokeAt+s.Grace:
		return Verdict{Status: Woken}
	case guest.State != providers.Active:
		return Verdict{Status: Halted, IdleSince: guest.Since}
	case h.SeenUntil == 0 || math.Abs(now-h.SeenUntil) > s.StaleAfter:
		return Verdict{Status: Unknown}
	case s.busy(h.CPU, h.Disk, h.Network):
		return Verdict{Status: Busy}
	}
	quiet := h.quietFor(max(h.WokeAt, guest.Since))
	v := Verdict{Status: Idle, IdleSince: h.SeenUntil - quiet}
	if quiet < s.IdleFor {
		v.Status = Settling
	} else if s.Horizon > 0 {
		if v.Risk = h.Pattern.risk(now); v.Risk*s.Horizon > hour {
			v.Status = Expected
		}
	}
	return v
}

// exemption says why a guest is left alone whatever its load, if it is.
func exemption(guest *providers.Guest) string {
	switch {
	case guest.Ours != "":
		return "Spillway started it for a job or a lease"
	case !guest.InScope:
		return "it is in no project, and has no tag, that CloudGC was given"
	case guest.Locked:
		return "it is locked"
	case guest.Unfit != "":
		return guest.Unfit
	}
	switch guest.State {
	case providers.Active, providers.Paused, providers.Suspended, providers.Stopped:
		return ""
	case providers.Shelved:
		return "it is shelved, so it holds no room"
	default:
		return "it is " + string(guest.State)
	}
}

func (m *Monitor) explain(now float64, guest *providers.Guest, v Verdict) string {
	h, s, span := m.histories[guest.ID], &m.settings, units.FormatDuration
	switch v.Status {
	case Exempt:
		return exemption(guest)
	case Halted:
		if guest.Since == 0 {
			return string(guest.State)
		}
		return fmt.Sprintf("%s for %s", guest.State, span(max(0, now-guest.Since)))
	case Woken:
		return fmt.Sprintf("just woken, and left alone for another %s", span(h.WokeAt+s.Grace-now))
	case Busy:
		return s.work(h)
	case Settling:
		return fmt.Sprintf("quiet for only %s of the %s that make it idle", span(h.SeenUntil-v.IdleSince), span(s.IdleFor))
	case Expected:
		return fmt.Sprintf("idle, but by its past it is likely to be wanted again in about %s", span(math.Ceil(slotsPerHour/v.Risk)*slotLength))
	case Idle:
		return fmt.Sprintf("under %s of a core for %s", percent(s.IdleCPU), span(h.SeenUntil-v.IdleSince))
	}
	if h == nil || h.SeenUntil == 0 {
		return "its usage has not been measured"
	}
	if h.SeenUntil > now {
		return fmt.Sprintf("its usage is dated %s from now, so a clock is wrong", span(h.SeenUntil-now))
	}
	return fmt.Sprintf("its usage was last measured %s ago", span(now-h.SeenUntil))
}

// work names the figure that makes a VM busy.
func (s *Settings) work(h *History) string {
	switch {
	case h.CPU >= s.IdleCPU:
		return fmt.Sprintf("using %s of a core", percent(h.CPU))
	case h.Disk >= s.IdleDisk:
		return fmt.Sprintf("moving %s/s on its disks", humanize.IBytes(uint64(h.Disk)))
	default:
		return fmt.Sprintf("moving %s/s on the network", humanize.IBytes(uint64(h.Network)))
	}
}

func percent(share float64) string { return humanize.FtoaWithDigits(100*share+0.05, 1) + "%" }
