package overbook

import (
	"math"

	"github.com/spillway/spillway/jobs"
)

// An Outcome is the answer to a request for capacity.
type Outcome int

// A Free VM fits in what nobody has booked, and an Overbooked one in what is booked but idle.
const (
	Refused Outcome = iota
	Free
	Overbooked
)

// A Verdict says where a VM may go, if anywhere.
type Verdict struct {
	Outcome Outcome
	Host    string // unless it is refused
	spare   float64
}

// Reason explains the verdict in plain words.
func (v Verdict) Reason() string {
	if v.Outcome == Refused {
		return "no host has room"
	}
	return v.Host + " has room for " + CPU.words(v.spare)
}

// Admit decides on a newcomer, whose ID does not matter. If it then boots, call Arrive.
func (g *Guard) Admit(now float64, vm VM) Verdict {
	var best Verdict
	for _, h := range g.hosts {
		if v := g.judge(now, h, vm); v.Outcome != Refused && (best.Outcome == Refused || v.Outcome < best.Outcome || v.Outcome == best.Outcome && v.spare > best.spare) {
			best = v
		}
	}
	return best
}

// AdmitOn is Admit for one host, supposing that the VMs with these IDs had left it.
func (g *Guard) AdmitOn(now float64, vm VM, hostName string, without ...string) Verdict {
	return g.judge(now, g.suppose(now, hostName, without), vm)
}

// Room is the largest newcomer of unknown habits that a host can take now, supposing that the VMs
// with these IDs had left it. Of that, free is what nobody has booked.
func (g *Guard) Room(now float64, hostName string, without ...string) (room, free jobs.Resources) {
	all, unbooked := g.room(now, g.suppose(now, hostName, without))
	return all.resources(), unbooked.resources()
}

func (l Load) resources() jobs.Resources {
	return jobs.Resources{CPUs: int32(max(math.Floor(l[CPU]), 0)), Memory: int64(max(l[Memory], 0))}
}

func (g *Guard) suppose(now float64, hostName string, without []string) *host {
	h := g.host(hostName)
	if h == nil {
		return &host{Host: Host{Name: hostName, Closed: true}}
	}
	supposed := *h
	supposed.outlook = g.survey(now, h, without)
	return &supposed
}

func (g *Guard) room(now float64, h *host) (room, free Load) {
	if h.Closed {
		return room, free
	}
	physical, ceiling, peak := loadOf(h.Physical, 0), loadOf(h.Ceiling, 0), g.peak(h)
	for d := range IO {
		free[d] = min(physical[d], ceiling[d]) - h.booked[d]
		room[d] = free[d]
		if g.settings.overbooks(d) && now <= h.expires {
			room[d] = min(physical[d]-peak[d], ceiling[d]-h.booked[d])
		}
	}
	return room, free
}

func (g *Guard) judge(now float64, h *host, vm VM) Verdict {
	room, free := g.room(now, h)
	switch size := vm.size(); {
	case h.Closed || size[CPU] > room[CPU] || size[Memory] > room[Memory]:
		return Verdict{}
	case size[CPU] > free[CPU] || size[Memory] > free[Memory]:
		return Verdict{Overbooked, h.Name, room[CPU]}
	}
	return Verdict{Free, h.Name, room[CPU]}
}
