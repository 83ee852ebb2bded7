package overbook

import "math"

const (
	// maxProfiles is how many applications are remembered. The one longest unseen makes way.
	maxProfiles = 1000
	// profileSteps is how much of an application must have been seen before its profile counts.
	profileSteps = 12
	// profileLife is how long a profile counts after its last sample.
	profileLife = 30 * day
	// maxSharing is the most tasks to a core, however idle: the ratio that Nova has by default.
	maxSharing = 4
)

// A Profile is what an application's VMs or tasks have used: shares of their cores and of their
// memory, and I/O for each core.
type Profile struct {
	Application string
	Tracks      [dimensions]Track
}

func (p *Profile) lastSeen() float64 {
	return max(p.Tracks[CPU].At, p.Tracks[Memory].At, p.Tracks[IO].At)
}

type profiles map[string]*Profile

func (ps profiles) learn(application string, d Dimension, at, seconds, share float64) {
	if application == "" {
		return
	}
	p := ps[application]
	if p == nil {
		ps.makeWay()
		p = &Profile{Application: application}
		ps[application] = p
	}
	t := &p.Tracks[d]
	if t.Seconds > 0 {
		t.missedBy(at, seconds, share-t.atHour(hourOf(at-seconds/2), t.Usual.Mean))
	}
	t.add(at, seconds, share, hour)
}

func (ps profiles) makeWay() {
	if len(ps) < maxProfiles {
		return
	}
	var oldest *Profile
	for _, p := range ps {
		if oldest == nil || p.lastSeen() < oldest.lastSeen() || p.lastSeen() == oldest.lastSeen() && p.Application < oldest.Application {
			oldest = p
		}
	}
	delete(ps, oldest.Application)
}

// track returns nil unless enough of the application was seen, and lately.
func (ps profiles) track(now float64, application string, d Dimension, s Settings) *Track {
	if application == "" {
		return nil
	}
	if p := ps[application]; p != nil && p.Tracks[d].Seconds >= profileSteps*s.Step && now <= p.Tracks[d].At+profileLife {
		return &p.Tracks[d]
	}
	return nil
}

// Learn adds to an application's profile that one of its tasks, in the seconds up to now, used
// this share of the cores that it asked for. The samples of VMs are learned from without it.
func (g *Guard) Learn(now float64, application string, seconds, share float64) {
	if isFigure(seconds) && seconds > 0 && isFigure(share) {
		g.profiles.learn(application, CPU, now, seconds, min(share, 1))
	}
}

// Share tells how many of an application's tasks, each asking for taskCores, may run on so many
// cores within the risk. Without a profile, that is as many as fit.
func (g *Guard) Share(now float64, application string, cores, taskCores int) int {
	taskCores = max(taskCores, 1)
	tasks, t := cores/taskCores, g.profiles.track(now, application, CPU, g.settings)
	if t == nil || !g.settings.overbooks(CPU) {
		return tasks
	}
	// Hosts' good behaviour says nothing about tasks, so the margin is not corrected by it.
	mean, spread := max(t.Usual.Mean, t.Level.Mean), deviations(g.settings.Risk)*math.Sqrt(t.Noise.Mean)
	fits := func(n float64) bool { return (n*mean+math.Sqrt(n)*spread)*float64(taskCores) <= float64(cores) }
	for limit := maxSharing * tasks; tasks < limit && fits(float64(tasks+1)); {
		tasks++
	}
	return tasks
}
