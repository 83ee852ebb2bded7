package providers

import "github.com/spillway/spillway/jobs"

// An Offer is one way to get a VM: a type in a pool, on demand or on the spot market.
type Offer struct {
	Index     int // in Cloud.Offers
	PoolIndex int // in Cloud.Pools
	TypeIndex int // among the types of all pools
	Pool      *Pool
	Type      *Type
	Spot      bool
}

// Offers lists every way to get a VM, in the order of the pools and their types.
func (c *Cloud) Offers() []Offer {
	var offers []Offer
	types := 0
	for p := range c.Pools {
		pool := &c.Pools[p]
		for t := range pool.Types {
			offer := Offer{Index: len(offers), PoolIndex: p, TypeIndex: types, Pool: pool, Type: &pool.Types[t]}
			offers, types = append(offers, offer), types+1
			if pool.Paid && offer.Type.SpotPrice > 0 {
				offer.Index, offer.Spot = len(offers), true
				offers = append(offers, offer)
			}
		}
	}
	return offers
}

// Speed is how many seconds of stated runtime one core does in a second.
func (o *Offer) Speed() float64 { return o.Type.MIPS / ReferenceMIPS }

// Price is what an hour costs.
func (o *Offer) Price() float64 {
	if o.Spot {
		return o.Type.SpotPrice
	}
	return o.Type.Price
}

// Bill is the charge for a VM that lives this many seconds from request to release.
func (o *Offer) Bill(life float64) float64 {
	return o.Pool.Billing.Billed(life) * o.Price() / 3600
}

// Suits reports whether a task may run on such a VM.
func (o *Offer) Suits(t *jobs.Task, minMIPS float64) bool {
	return o.Type.Covers(t.Resources) && o.Type.MIPS >= minMIPS && (!t.PrivateOnly || !o.Pool.Paid)
}
