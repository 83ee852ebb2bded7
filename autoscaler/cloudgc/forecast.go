package cloudgc

import "math"

// The forecast's assumptions. Spans are in slots.
const (
	slotsPerHour = hour / slotLength
	// halfLife is the age at which a precedent counts for half.
	halfLife = 3 * slotsPerDay
	// doubt is sleep without a wake that is added to all precedents, so that a lone one says little.
	doubt = slotsPerHour / 4
	// With no precedent, a VM is taken to stay idle this many times as long as it has been: the
	// paper's generational assumption (Section III-B).
	generational = 10
	// restless is the part of a VM's recent rate of bursts that is expected whatever its precedents.
	restless = 0.05
	// shift is the longest that work may have gone on and still be a matter of the time of day.
	shift = 12 * slotsPerHour
)

var lookAheads = [...]float64{slotsPerHour / 2, 2 * slotsPerHour, 8 * slotsPerHour, 2 * slotsPerDay}

// An outlook sums up precedents: moments like this one, and what recycling the VM then would have
// brought within each look-ahead.
type outlook struct{ wakes, sleep [len(lookAheads)]float64 }

func (o *outlook) add(weight float64, quiet int64, woken bool) {
	for i, limit := range lookAheads {
		o.sleep[i] += weight * min(float64(quiet), limit)
		if woken && float64(quiet) <= limit {
			o.wakes[i] += weight
		}
	}
}

// rate is in wakes for each slot of sleep. It takes the worst look-ahead, since a bad start is
// avoided by waiting, however good the long run.
func (o *outlook) rate() (worst float64) {
	for i := range lookAheads {
		worst = max(worst, o.wakes[i]/(o.sleep[i]+doubt))
	}
	return worst
}

func fade(age int64) float64 { return math.Exp2(-float64(age) / halfLife) }

// risk is how many wakes to expect for each hour of sleep, if the VM is recycled now. Its precedents
// are the times that it had been idle as long, this time on other days, and this time in other weeks.
func (p *Pattern) risk(now float64) float64 {
	slot, idleSince := slotOf(now), p.First
	for _, end := range p.bursts {
		idleSince = end
	}
	age := max(0, slot-idleSince)
	spells, bursts := p.afterIdling(age, slot)
	days, weeks := p.atThisTime(slot, slotsPerDay), p.atThisTime(slot, 7*slotsPerDay)
	unforeseen := restless*bursts + 1/float64(generational*max(age+1, slotsPerHour/4))
	return slotsPerHour * (max(spells.rate(), days.rate(), weeks.rate()) + unforeseen)
}

// afterIdling looks at the past idle spells that reached the given age. It also returns the rate at
// which spells have ended, with most weight on the latest.
func (p *Pattern) afterIdling(age, now int64) (o outlook, bursts float64) {
	idleSince, seen := int64(0), false
	for start, end := range p.bursts {
		if spell, ago := start-idleSince, max(0, now-start); seen && spell > 1 {
			bursts += 1 / float64(ago+slotsPerHour)
			if spell >= age {
				o.add(fade(ago), max(1, spell-age), true)
			}
		}
		idleSince, seen = end, true
	}
	return o, bursts
}

// atThisTime looks at the moments a whole number of periods ago.
func (p *Pattern) atThisTime(now, period int64) (o outlook) {
	for back := int64(1); now-back*period >= p.First; back++ {
		then := now - back*period
		if then >= p.End || p.next(then-shift, false) > then { // not on record, or in the midst of a long job
			continue
		}
		busy := p.next(then, true)
		o.add(fade(back*slotsPerDay), busy-then+1, busy < p.End)
	}
	return o
}
