package cloudgc

import (
	"fmt"
	"iter"
	"time"
)

// What makes a habit. Spans are in slots.
const (
	habitShare = 0.75                     // of the days on record
	leeway     = 15 * minute / slotLength // by which a day may differ
	bridge     = hour / slotLength        // a shorter pause is no time to sleep
	longest    = 18 * hour / slotLength   // a VM that is busy for longer is not worth waking
)

// A Suggestion is a wakeup that would have had a VM awake for work that it does regularly.
type Suggestion struct {
	Expression string
	Stay       float64
}

// A rhythm is a set of weekdays, with how many of them must be on record to show a habit.
type rhythm struct {
	field       string
	first, last time.Weekday
	atLeast     int
}

var rhythms = [...]rhythm{
	{"*", 0, 6, 3}, {"1-5", 1, 5, 4},
	{"0", 0, 0, 2}, {"1", 1, 1, 2}, {"2", 2, 2, 2}, {"3", 3, 3, 2}, {"4", 4, 4, 2}, {"5", 5, 5, 2}, {"6", 6, 6, 2},
}

// Suggest returns wakeups, on a zone's clock, for what a VM does every day, on working days or once
// a week. A daily habit takes three days to show, and a weekly one must have been seen twice.
func (m *Monitor) Suggest(id string, zone *time.Location) []Suggestion {
	h := m.histories[id]
	if h == nil {
		return nil
	}
	d := newDiary(&h.Pattern, zone)
	var suggestions []Suggestion
	for _, r := range rhythms {
		for _, habit := range d.habits(r) {
			if s, ok := d.claim(r, habit); ok {
				suggestions = append(suggestions, s)
			}
		}
	}
	return suggestions
}

// A diary is a Pattern on a wall clock, less the work that suggestions have claimed. Its slots count
// from a Sunday's midnight.
type diary struct {
	first int
	busy  []bool
}

func newDiary(p *Pattern, zone *time.Location) *diary {
	onWall := func(slot int64) int64 {
		_, offset := time.Unix(slot*slotLength, 0).In(zone).Zone()
		return slot + int64(offset/slotLength)
	}
	const aSunday, week = -11 * slotsPerDay, 7 * slotsPerDay // 21 December 1969
	origin := aSunday + (onWall(p.First)-aSunday)/week*week
	d := &diary{first: int(onWall(p.First) - origin), busy: make([]bool, max(0, onWall(p.End)-origin))}
	for start, end := range p.bursts {
		for slot := start; slot < end; slot++ {
			if i := int(onWall(slot) - origin); i >= 0 && i < len(d.busy) {
				d.busy[i] = true
			}
		}
	}
	return d
}

// A stretch is of slots from a midnight. It may end on the next day.
type stretch struct{ from, to int }

// each yields the midnights of r's days on which the stretch began on record.
func (d *diary) each(r rhythm, s stretch) iter.Seq[int] {
	return func(yield func(int) bool) {
		for midnight := 0; midnight+s.from < len(d.busy); midnight += slotsPerDay {
			weekday := time.Weekday(midnight / slotsPerDay % 7)
			if weekday >= r.first && weekday <= r.last && midnight+s.to > d.first && !yield(midnight) {
				return
			}
		}
	}
}

// work returns the part of a stretch from its first busy slot to its last, on one day.
func (d *diary) work(midnight int, s stretch) (stretch, bool) {
	s.from, s.to = max(s.from, -midnight), min(s.to, len(d.busy)-midnight)
	for s.from < s.to && !d.busy[midnight+s.from] {
		s.from++
	}
	for s.from < s.to && !d.busy[midnight+s.to-1] {
		s.to--
	}
	return s, s.from < s.to
}

func (d *diary) usual(r rhythm, slot int) bool {
	hits, days := 0, 0
	for midnight := range d.each(r, stretch{slot, slot + 1}) {
		days++
		if _, busy := d.work(midnight, stretch{slot - leeway, slot + leeway + 1}); busy {
			hits++
		}
	}
	return days >= r.atLeast && float64(hits) >= habitShare*float64(days)
}

// habits returns the stretches, begun on r's days, in which the VM is usually busy.
func (d *diary) habits(r rhythm) []stretch {
	var all []stretch
	for slot := -bridge; slot < slotsPerDay+longest+bridge; slot++ {
		switch last := len(all) - 1; {
		case !d.usual(r, slot):
		case last >= 0 && slot-all[last].to < bridge:
			all[last].to = slot + 1
		default:
			all = append(all, stretch{slot, slot + 1})
		}
	}
	return all
}

// claim fits a habit to the work that was done in it, and takes that work out of the diary.
func (d *diary) claim(r rhythm, habit stretch) (Suggestion, bool) {
	var s Suggestion
	hits, fit := 0, stretch{habit.to, habit.from}
	for midnight := range d.each(r, habit) {
		if work, busy := d.work(midnight, habit); busy {
			hits++
			fit = stretch{min(fit.from, work.from), max(fit.to, work.to)}
		}
	}
	if hits < r.atLeast || fit.from < 0 || fit.from >= slotsPerDay || fit.to-fit.from > longest {
		return s, false
	}
	for midnight := range d.each(r, fit) {
		clear(d.busy[midnight+fit.from : min(midnight+fit.to, len(d.busy))])
	}
	start := fit.from * slotLength
	s.Expression = fmt.Sprintf("%d %d * * %s", start%hour/minute, start/hour, r.field)
	s.Stay = float64((fit.to - fit.from) * slotLength)
	return s, true
}
