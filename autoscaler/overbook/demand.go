package overbook

import "math"

// A demand is what some VMs are expected to use. The demands of VMs add up to their host's.
type demand struct {
	// now is the load at present, and later the cores in each hour of the coming day.
	now   Load
	later [24]float64
	// variance is of the cores about those figures.
	variance float64
	// sharing is the cores of the VMs that count at less than their size, and strangers of those
	// that count in full only because they are new.
	sharing, strangers float64
}

// basis finds the track that speaks for a VM, and what its figures are to be multiplied by: its
// own after a step of samples, and until then its application's. A VM whose samples have stopped,
// or never began, has none.
func (g *Guard) basis(now float64, v *guest, d Dimension) (t *Track, unit float64) {
	t = &v.tracks[d]
	switch {
	case !g.trusts(now, v, d):
		return nil, 0
	case t.Seconds >= g.settings.Step:
		return t, 1
	}
	return g.profiles.track(now, v.Application, d, g.settings), v.unit(d)
}

func (g *Guard) trusts(now float64, v *guest, d Dimension) bool {
	return now <= max(v.tracks[d].At, v.since)+g.settings.Stale && (d != CPU || !v.Busy)
}

// expect adds a VM's demand. With nothing to go by, that is its full size.
func (g *Guard) expect(now float64, v *guest, into *demand) {
	g.expectCores(now, v, into)
	size := v.size()
	if t, unit := g.basis(now, v, Memory); t != nil {
		size[Memory] = unit * t.Peak // running out of memory kills, so peaks are taken to coincide
	}
	if t, unit := g.basis(now, v, IO); t != nil {
		size[IO] = unit * max(t.Level.Mean, t.Usual.Mean)
	}
	into.now[Memory] += size[Memory]
	into.now[IO] += size[IO]
}

func (g *Guard) expectCores(now float64, v *guest, into *demand) {
	cores := float64(v.Size.CPUs)
	switch t, _ := g.basis(now, v, CPU); t {
	case nil:
		into.addSteady(cores)
		if g.trusts(now, v, CPU) {
			into.strangers += cores
		}
	case &v.tracks[CPU]:
		// VMs leave at the rate seen so far, but one that has stayed long is taken to stay as long again.
		staying := 1 / (1 + hour*min(g.crowd.Turnover.Mean, 1/max(t.Seconds, day)))
		into.addDay(now, t, 1, t.Level.Mean, staying)
		into.variance += t.Noise.leaning(g.typicalNoise(now, v)*cores*cores, 24*g.settings.Step)
		into.sharing += cores
	default:
		into.addDay(now, t, cores, t.atHour(hourOf(now), t.Usual.Mean), 1)
		into.variance += t.Noise.Mean * cores * cores
		into.sharing += cores
	}
}

// typicalNoise stands in for a VM's own until that has been seen for a while.
func (g *Guard) typicalNoise(now float64, v *guest) float64 {
	if t := g.profiles.track(now, v.Application, CPU, g.settings); t != nil {
		return t.Noise.Mean
	}
	return g.crowd.Noise.Mean
}

func (d *demand) addSteady(cores float64) {
	d.now[CPU] += cores
	for h := range d.later {
		d.later[h] += cores
	}
}

// addDay adds a track's daily round. staying is the chance that the VM outlasts each hour.
func (d *demand) addDay(now float64, t *Track, unit, level, staying float64) {
	d.now[CPU] += unit * level
	clock := hourOf(now)
	for h := range d.later {
		if clock++; clock == len(t.Hours) {
			clock = 0
		}
		d.later[h] += unit * t.atHour(clock, level)
		unit *= staying
	}
}

// toPeak turns one VM's demand into its own peak in each hour. A newcomer is judged by that, as its
// profile may be of a mixed lot, and as bursty VMs would otherwise take every gap from steady ones.
func (d *demand) toPeak(cores float64) {
	spread := 3 * math.Sqrt(d.variance)
	d.now[CPU], d.variance = min(d.now[CPU]+spread, cores), 0
	for h := range d.later {
		d.later[h] = min(d.later[h]+spread, cores)
	}
}
