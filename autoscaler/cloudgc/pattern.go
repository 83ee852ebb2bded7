package cloudgc

import (
	"math"
	"math/bits"
)

// A pattern has a bit for each five minutes of the last 22 days, which take in three of each weekday.
const (
	slotLength  = 5 * minute
	slotsPerDay = day / slotLength
	keptDays    = 22
	keptSlots   = keptDays * slotsPerDay
)

// A Pattern records when a VM was busy. Time in which it slept or was not measured counts as quiet.
type Pattern struct {
	// Slots are numbered from 1970. Those from First up to End are on record, in the ring Busy.
	First, End int64
	Busy       [keptSlots / 64]uint64
}

func slotOf(t float64) int64 { return int64(math.Floor(t / slotLength)) }

func place(slot int64) (word int, bit uint) {
	i := (slot%keptSlots + keptSlots) % keptSlots
	return int(i / 64), uint(i % 64)
}

func (p *Pattern) record(from, to float64, busy bool) {
	first := slotOf(from)
	end := max(first+1, int64(math.Ceil(to/slotLength)))
	if p.First == p.End {
		p.First, p.End = first, first
	}
	for slot := max(p.End, end-keptSlots); slot < end; slot++ {
		word, bit := place(slot)
		p.Busy[word] &^= 1 << bit
	}
	p.End = max(p.End, end)
	p.First = max(p.First, p.End-keptSlots)
	for slot := max(first, p.First); busy && slot < end; slot++ {
		word, bit := place(slot)
		p.Busy[word] |= 1 << bit
	}
}

// next returns the first slot from the given one that is busy, or that is quiet, or else End.
func (p *Pattern) next(slot int64, busy bool) int64 {
	for slot = max(slot, p.First); slot < p.End; {
		word, bit := place(slot)
		rest := p.Busy[word]
		if !busy {
			rest = ^rest
		}
		if rest >>= bit; rest != 0 {
			return min(p.End, slot+int64(bits.TrailingZeros64(rest)))
		}
		slot += int64(64 - bit)
	}
	return p.End
}

// bursts yields each unbroken run of busy slots, oldest first.
func (p *Pattern) bursts(yield func(start, end int64) bool) {
	for start := p.next(p.First, true); start < p.End; {
		end := p.next(start, false)
		if !yield(start, end) {
			return
		}
		start = p.next(end, true)
	}
}
