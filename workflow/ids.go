package workflow

import (
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/spillway/spillway/jobs"
)

// A directory finds ids. It is a hash table of its own, since a map of a million takes three times
// the time and the memory. Its seed bears on nothing but speed.
type directory struct {
	names []name
	slots []slot // a power of two, at most half of them taken
	seed  maphash.Seed
}

// batch is the most ids that findAll takes.
const batch = 256

type slot struct {
	hash  int32
	place int32 // in names, counted from 1
}

func (d *directory) hash(id string) int32 { return int32(maphash.String(d.seed, id) >> 33) }

// slot returns where an id is, or else where it would go.
func (d *directory) slot(id string, hash int32) *slot {
	for i := int(hash); ; i++ {
		if s := &d.slots[i&(len(d.slots)-1)]; s.place == 0 || s.hash == hash && d.names[s.place-1].text == id {
			return s
		}
	}
}

// findAll looks up ids, and gives their indexes in names or -1. It first fetches their slots in a
// tight loop, in which the waits for memory overlap.
func (d *directory) findAll(ids []string, into []int32) {
	var hashes [batch]int32
	var first [batch]slot
	for i, id := range ids {
		hashes[i] = d.hash(id)
	}
	for i := range ids {
		first[i] = d.slots[int(hashes[i])&(len(d.slots)-1)]
	}
	for i, id := range ids {
		if into[i] = first[i].place - 1; first[i].hash != hashes[i] || into[i] < 0 || d.names[into[i]].text != id {
			into[i] = d.slot(id, hashes[i]).place - 1
		}
	}
}

func (b *builder) indexIDs() error {
	names := b.listIDs()
	b.ids = directory{names, make([]slot, 2<<bits.Len(uint(len(names)))), maphash.MakeSeed()}
	hashes := make([]int32, len(names))
	for i, id := range names {
		hashes[i] = b.ids.hash(id.text)
	}
	for i, id := range names {
		s := b.ids.slot(id.text, hashes[i])
		if s.place > 0 {
			return duplicate(id.text, b.owner(names[s.place-1]), b.owner(id))
		}
		*s = slot{hashes[i], int32(i + 1)}
	}
	return nil
}

func (b *builder) listIDs() []name {
	names := make([]name, 0, len(b.job.Tasks))
	named := b.has.sweeps && slices.ContainsFunc(b.job.Tasks, mayNameAnInstance)
	for e := range b.job.Tasks {
		t := &b.job.Tasks[e]
		if t.Each != nil {
			names = append(names, name{t.ID, b.first[e], int32(e)})
			if !named && !slices.ContainsFunc(t.Each.Axes, mayRepeat) {
				continue
			}
			names = slices.Grow(names, t.Len())
		}
		for k := range t.Len() {
			names = append(names, name{t.InstanceID(k), b.first[e] + Node(k), noRef})
		}
	}
	return names
}

// mayNameAnInstance reports whether a task's id or one of its needs has the bracket that the ids
// of a sweep's tasks have. If none does, those ids can be neither asked for nor taken.
func mayNameAnInstance(t jobs.Task) bool {
	bracketed := func(id string) bool { return strings.Contains(id, "[") }
	return bracketed(t.ID) || slices.ContainsFunc(t.Needs, bracketed)
}

func mayRepeat(a jobs.Axis) bool { return a.Cells != nil || a.Range.Step == 0 }

func (b *builder) owner(id name) *jobs.Task {
	if id.ref != noRef {
		return &b.job.Tasks[id.ref]
	}
	return b.Spec(id.node)
}

func duplicate(id string, first, second *jobs.Task) error {
	if first == second {
		return first.At.Errorf("duplicate id %q: sweep %q takes the same values twice", id, first.ID)
	}
	return second.At.Errorf("duplicate id %q: it is also used at %s", id, first.At)
}

// suggest names the id, other than the asker's own, that a mistyped one is nearest to.
func (b *builder) suggest(typed, asker string) string {
	const longest = 200 // a distance takes time quadratic in the length
	nearest, least := "", min(len(typed), longest)/2+2
	for _, id := range b.ids.names {
		if gap := len(id.text) - len(typed); max(gap, -gap) >= least || len(typed) > longest || id.text == asker {
			continue
		}
		if d := levenshtein.ComputeDistance(typed, id.text); d < least {
			nearest, least = id.text, d
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}
