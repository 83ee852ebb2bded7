package plan

import "github.com/spillway/spillway/providers"

// A Census counts VMs against the limits of their types and pools.
type Census struct{ byType, byPool []int }

// NewCensus starts with no VMs.
func NewCensus(cloud *providers.Cloud) Census {
	types := 0
	for i := range cloud.Pools {
		types += len(cloud.Pools[i].Types)
	}
	return Census{make([]int, types), make([]int, len(cloud.Pools))}
}

// Add counts one more VM.
func (c Census) Add(o *providers.Offer) {
	c.byType[o.TypeIndex]++
	c.byPool[o.PoolIndex]++
}

// Remove counts one less.
func (c Census) Remove(o *providers.Offer) {
	c.byType[o.TypeIndex]--
	c.byPool[o.PoolIndex]--
}

// TypeIsFull reports whether an offer's type is at its own limit.
func (c Census) TypeIsFull(o *providers.Offer) bool {
	return o.Type.Max > 0 && c.byType[o.TypeIndex] >= o.Type.Max
}

// HasRoom reports whether the limits allow another VM of an offer.
func (c Census) HasRoom(o *providers.Offer) bool {
	return !c.TypeIsFull(o) && (o.Pool.MaxVMs == 0 || c.byPool[o.PoolIndex] < o.Pool.MaxVMs)
}

// Competes reports whether a VM of other holds a place that one of o is waiting for.
func (c Census) Competes(o, other *providers.Offer) bool {
	return o.Pool == other.Pool && (o.Type == other.Type || !c.TypeIsFull(o))
}
