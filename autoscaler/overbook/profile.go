package overbook

const (
	// maxProfiles is how many applications are remembered. The one longest unseen makes way.
	maxProfiles = 1000
	// profileSteps is how much of an application must have been seen before its profile counts.
	profileSteps = 12
	// profileLife is how long a profile counts after its last sample.
	profileLife = 30 * day
)

// A Profile is what an application's VMs have used: shares of their cores and of their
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
