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

type slot struct {
	hash  uint32
	place int32 // in names, counted from 1
}

// slot returns where an id is, or else where it would go.
func (d *directory) slot(id string) (_ *slot, hash uint32) {
	hash = uint32(maphash.String(d.seed, id))
	for i := int(hash >> 1); ; i++ {
		if s := &d.slots[i&(len(d.slots)-1)]; s.place == 0 || s.hash == hash && d.names[s.place-1].text == id {
			return s, hash
		}
	}
}

// find returns an id's index in names, or -1.
func (d *directory) find(id string) int32 {
	s, _ := d.slot(id)
	return s.place - 1
}

func (b *builder) indexIDs() error {
	names := b.listIDs()
	b.ids = directory{names, make([]slot, 2<<bits.Len(uint(len(names)))), maphash.MakeSeed()}
	for i, id := range names {
		s, hash := b.ids.slot(id.text)
		if s.place > 0 {
			return duplicate(id.text, b.owner(names[s.place-1]), b.owner(id))
		}
		*s = slot{hash, int32(i + 1)}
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
