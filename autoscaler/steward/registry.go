package steward

import (
	"cmp"
	"maps"
	"slices"
)

// A registry is a map whose order is that of its keys, so that decisions can be replayed.
type registry[K cmp.Ordered, V any] struct {
	byKey  map[K]*V
	sorted []*V // nil after a change
}

func (r *registry[K, V]) get(key K) *V { return r.byKey[key] }

func (r *registry[K, V]) put(key K, v *V) *V {
	if r.byKey == nil {
		r.byKey = map[K]*V{}
	}
	r.byKey[key], r.sorted = v, nil
	return v
}

func (r *registry[K, V]) remove(key K) {
	delete(r.byKey, key)
	r.sorted = nil
}

// all is not disturbed by changes made while it is walked.
func (r *registry[K, V]) all() []*V {
	if r.sorted == nil {
		for _, key := range slices.Sorted(maps.Keys(r.byKey)) {
			r.sorted = append(r.sorted, r.byKey[key])
		}
	}
	return r.sorted
}
