package simulated

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A SpotTrace is a recording of a spot market: how many VMs could be had at each tick. Where it
// shows as many as were ever asked for, any number can. It repeats when it ends.
type SpotTrace struct {
	// Offset is the time in the recording at which the simulation starts.
	Offset float64

	gap    float64
	counts []int
	asked  int
}

// ParseSpotTrace reads {"metadata": {"gap_seconds": N}, "data": [count, ...]}.
func ParseSpotTrace(text []byte) (*SpotTrace, error) {
	var doc struct {
		Metadata struct {
			Gap float64 `json:"gap_seconds"`
		} `json:"metadata"`
		Data []int `json:"data"`
	}
	if err := json.Unmarshal(text, &doc); err != nil {
		return nil, fmt.Errorf("not a spot trace: %w", err)
	}
	if doc.Metadata.Gap <= 0 || len(doc.Data) == 0 {
		return nil, errors.New("a spot trace needs a positive metadata.gap_seconds and a list of counts in data")
	}
	return &SpotTrace{gap: doc.Metadata.Gap, counts: doc.Data, asked: slices.Max(doc.Data)}, nil
}

// Length is the seconds that the recording lasts.
func (t *SpotTrace) Length() float64 { return t.gap * float64(len(t.counts)) }

func (t *SpotTrace) tick(now float64) int {
	return int(math.Mod(now+t.Offset, t.Length()) / t.gap)
}

func (t *SpotTrace) holds(tick, vms int) bool {
	count := t.counts[tick%len(t.counts)]
	return count > 0 && count >= min(vms, t.asked)
}

// Holds reports whether so many spot VMs can exist at a time.
func (t *SpotTrace) Holds(now float64, vms int) bool { return t.holds(t.tick(now), vms) }

// Reclaim is when the market next has no room for so many, or +Inf. The newest VM goes first.
func (t *SpotTrace) Reclaim(now float64, vms int) float64 {
	for ahead := 1; ahead <= len(t.counts); ahead++ {
		if !t.holds(t.tick(now)+ahead, vms) {
			return now - math.Mod(now+t.Offset, t.gap) + float64(ahead)*t.gap
		}
	}
	return math.Inf(1)
}
