package plan

import (
	"math"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// CoreParts is how finely a pool that shares cores books them: a half, a third and a quarter are exact.
const CoreParts = 12

// Room is what an empty VM has for tasks. If its pool shares cores, CPUs counts parts of them.
func Room(o *providers.Offer) jobs.Resources {
	room := o.Type.Resources
	if o.Pool.SharesCores {
		room.CPUs *= CoreParts
	}
	return room
}

// A Demand is what a task takes where cores are shared.
type Demand struct {
	Parts  int32   // of each core that it asks for
	Memory float64 // bytes that it is known to use, whatever it asks for
}

// Demands has one for each class of a job's tasks. It is nil if no pool shares cores.
type Demands []Demand

// Need is how much of a VM's Room task n takes, if it asks for some resources.
func (d Demands) Need(g *workflow.Graph, n workflow.Node, asked jobs.Resources, o *providers.Offer) jobs.Resources {
	if o.Pool.SharesCores {
		asked.CPUs = d.parts(g, n, asked.CPUs, o)
	}
	return asked
}

// parts gives a task as large a share of the cores as it uses of the memory, if that is more.
// Tasks that ask for too little memory are otherwise held back by nothing but their cores.
func (d Demands) parts(g *workflow.Graph, n workflow.Node, cores int32, o *providers.Offer) int32 {
	class, _ := ClassOf(g, n)
	demand := d[class]
	byMemory := math.Ceil(demand.Memory / float64(max(o.Type.Memory, 1)) * float64(Room(o).CPUs))
	return max(cores*demand.Parts, int32(min(byMemory, float64(cores*CoreParts))))
}
