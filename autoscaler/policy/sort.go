package policy

import (
	"math"

	"github.com/spillway/spillway/workflow"
)

// sortBy sorts nodes by a key, and keeps equals in their order. It is a radix sort, since comparing
// a million tasks takes as long as placing them.
func sortBy(nodes []workflow.Node, key func(workflow.Node) float64) {
	keys, sorted := make([]uint64, len(nodes)), true
	var differ uint64 // the bits that are not the same in every key
	for i, n := range nodes {
		keys[i] = ordinal(key(n))
		sorted, differ = sorted && keys[max(i-1, 0)] <= keys[i], differ|(keys[i]^keys[0])
	}
	if sorted {
		return
	}
	from, to := keyed{keys, nodes}, keyed{make([]uint64, len(nodes)), make([]workflow.Node, len(nodes))}
	for shift := 0; differ>>shift != 0; shift++ {
		if differ>>shift&1 != 0 {
			from.deal(to, shift)
			from, to, shift = to, from, shift+digitBits-1
		}
	}
	copy(nodes, from.nodes)
}

// ordinal maps numbers to integers in the same order.
func ordinal(x float64) uint64 {
	const sign = 1 << 63
	if x < 0 {
		return sign - math.Float64bits(-x)
	}
	return sign | math.Float64bits(x)
}

const digitBits = 11

type keyed struct {
	keys  []uint64
	nodes []workflow.Node
}

// deal copies k in the order of the digit that begins at a bit.
func (k keyed) deal(to keyed, shift int) {
	const digits = 1 << digitBits
	var next [digits]int32
	for _, key := range k.keys {
		next[key>>shift%digits]++
	}
	var before int32
	for digit, count := range &next {
		next[digit], before = before, before+count
	}
	for i, key := range k.keys {
		place := &next[key>>shift%digits]
		to.keys[*place], to.nodes[*place] = key, k.nodes[i]
		*place++
	}
}
