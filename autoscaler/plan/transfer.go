package plan

import (
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

// Home is where a job's inputs come from and its results go: the private side of the WAN.
const Home = -1

// A Network tells how long files take to move and what that costs. The planner and the loop both
// ask it, so a plan's times and charges are the ones that the loop then meets.
type Network struct{ *providers.Cloud }

// Bandwidth is the speed from one pool, or from Home, to a pool.
func (n Network) Bandwidth(from, to int) float64 {
	if from == to || from == Home && !n.Pools[to].Paid {
		return n.Pools[to].Bandwidth
	}
	return n.WAN
}

// Leaving is how long a file may take to leave a pool for a reader that has no place yet.
func (n Network) Leaving(from int, bytes float64) float64 {
	if from == Home || bytes == 0 {
		return 0
	}
	return bytes / min(n.WAN, n.Pools[from].Bandwidth)
}

// Egress is the price of reading a file in another pool than the one that made it. It is nothing
// if the file goes home anyway, since that is charged to the task that makes it.
func (n Network) Egress(f workflow.File, from, to int) float64 {
	if from == to || from == Home || n.goesHome(f, from) {
		return 0
	}
	return n.price(from, f.Bytes)
}

// Homecoming is the time and the money that a task's files take to go home from a pool.
func (n Network) Homecoming(g *workflow.Graph, task workflow.Node, pool int) (seconds, cost float64) {
	for _, i := range g.Writes(task) {
		if f := g.Files()[i]; n.goesHome(f, pool) {
			seconds = max(seconds, f.Bytes/n.Bandwidth(Home, pool))
			cost += n.price(pool, f.Bytes)
		}
	}
	return seconds, cost
}

func (n Network) goesHome(f workflow.File, from int) bool {
	return f.Result || n.Pools[from].Paid && !n.Pools[from].KeepsFiles
}

func (n Network) price(from int, bytes float64) float64 {
	if pool := &n.Pools[from]; pool.Paid {
		return bytes / 1e9 * pool.EgressPerGB
	}
	return 0
}
