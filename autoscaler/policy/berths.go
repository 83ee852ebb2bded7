package policy

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

const (
	// someday is when a private cloud with no room in sight is taken to have some. A job that can
	// wait that long is accepted, and planned anew as soon as there is room.
	someday = 24 * 3600.0
	// reserveRounds bounds the search for how little of the reserve will do.
	reserveRounds = 5
)

func (t *site) onFloor(o *providers.Offer) bool { return t.Floor != nil && o.PoolIndex == t.Floor.Pool }

// dropOutsized keeps a newcomer from hoping for a VM that no host could hold. A job that has been
// accepted may wait, since a host that has left the survey may return.
func (p *problem) dropOutsized(suitsSome []bool) {
	for i := range p.Offers {
		if o := &p.Offers[i]; suitsSome[i] && !p.job.Accepted && p.onFloor(o) && p.Floor.Outsizes(o.Type.Resources) {
			suitsSome[i], p.outsized = false, o.Type.Name
		}
	}
}

func (m *machine) needsReserve() bool { return m.berth != nil && m.berth.Reserve }

// stockFloor adds the private VMs that can be had without shutting anybody's machine down.
func (t *site) stockFloor() {
	if t.Floor == nil {
		return
	}
	t.floor = t.Floor.Clone()
	for _, vm := range t.VMs {
		if !vm.Exists && vm.Berth != nil {
			t.addOn(vm.Berth, vm.ID, &t.Offers[vm.Offer])
		}
	}
	t.carve(t.Jobs, false, t.waiting)
}

func (t *site) addOn(berth *plan.Berth, id plan.VMID, o *providers.Offer) {
	var m machine
	m.reset(id, o, t.reopens(o), never)
	m.moor(berth)
	t.add(m)
}

// carve adds up to limit machines for some jobs, and returns how many: first one for each kind of task
// that has none, and then the rest. Those that the last plan counted on come before the most powerful.
func (t *site) carve(wanting []plan.Job, reserve bool, limit int) (added int) {
	count := newCensus(t.Snapshot, t.machines)
	stock := func(id plan.VMID, o *providers.Offer, most int) {
		open := func() bool { return most > 0 && added < limit && count.HasRoom(o) }
		if !t.onFloor(o) || !open() || math.IsInf(t.reopens(o), 1) {
			return
		}
		for berth := range t.floor.Carve(t.Now, o.Type.Resources, reserve) {
			t.addOn(berth, id, o)
			count.Add(o)
			if added, most = added+1, most-1; !open() {
				return
			}
		}
	}
	wishes, offers := wishesOf(wanting), t.offersBy(func(o *providers.Offer) float64 { return -throughput(o) })
	// A VM that waits for another's tasks must not take the room that the other needs.
	planned := slices.SortedStableFunc(slices.Values(t.VMs), func(a, b plan.VM) int { return cmp.Compare(a.Requested, b.Requested) })
	grant := func(counts func(wish) bool, each int) {
		wanted := func(o *providers.Offer) bool {
			return slices.ContainsFunc(wishes, func(w wish) bool { return w.metBy(o) && counts(w) })
		}
		for _, vm := range planned {
			if _, stocked := t.index[vm.ID]; !stocked && wanted(&t.Offers[vm.Offer]) {
				stock(vm.ID, &t.Offers[vm.Offer], 1)
			}
		}
		for _, o := range offers {
			if wanted(o) {
				stock(plan.NoVM, o, each)
			}
		}
	}
	grant(t.lacks, 1)
	grant(func(wish) bool { return true }, limit)
	return added
}

// A wish is a kind of task that waits for a VM.
type wish struct {
	job  *plan.Job
	task *jobs.Task
}

func (w wish) metBy(o *providers.Offer) bool {
	return w.job.Allow(o) && o.Suits(w.task, w.job.Goal.MinMIPS)
}

func (t *site) lacks(w wish) bool {
	return !slices.ContainsFunc(t.machines, func(m machine) bool { return m.berth != nil && w.metBy(m.offer) })
}

func wishesOf(wanting []plan.Job) (wishes []wish) {
	for i := range wanting {
		job, seen := &wanting[i], map[jobs.Resources]bool{}
		for n, task := range job.Tasks[:job.Graph.Tasks()] {
			if spec := job.Graph.Shape(workflow.Node(n)); task.State == plan.Waiting && !seen[spec.Resources] {
				seen[spec.Resources], wishes = true, append(wishes, wish{job, spec})
			}
		}
	}
	return wishes
}

// sparingly plans a job, and draws on the reserve only if it would otherwise pay, be late or have
// no VM in sight, and then on little more of it than that takes. The board may be on a copy of t.
func (t *site) sparingly(job *plan.Job, by planner) (*board, *plan.Refusal) {
	b, refusal := by(newProblem(t, job))
	if t.floor == nil || b.content(refusal) {
		return b, refusal
	}
	all, berths := t.withReserve(job, t.waiting)
	if berths == 0 {
		return b, refusal
	}
	best, bestRefusal := by(newProblem(all, job))
	if !best.content(bestRefusal) {
		if best.improvesOn(b) {
			return best, bestRefusal
		}
		return b, refusal
	}
	for few, enough, round := 0, berths, 0; enough-few > 1 && round < reserveRounds; round++ {
		some, middle := t.withReserve(job, (few+enough)/2)
		if b, refusal := by(newProblem(some, job)); b.content(refusal) {
			best, enough = b, middle
		} else {
			few = middle
		}
	}
	return best, nil
}

func (t *site) withReserve(job *plan.Job, most int) (wider *site, berths int) {
	c := *t
	c.machines, c.index, c.floor = slices.Clone(t.machines), maps.Clone(t.index), t.floor.Clone()
	return &c, c.carve([]plan.Job{*job}, true, most)
}

// content reports whether a schedule meets its terms for nothing, on room that is in sight.
func (b *board) content(refusal *plan.Refusal) bool {
	return refusal == nil && b.cost <= moneySlack && !b.hopesForRoom()
}

func (b *board) hopesForRoom() bool {
	return slices.ContainsFunc(b.machines[b.inherited:], func(m machine) bool { return m.inUse() && b.onFloor(m.offer) })
}

func (b *board) improvesOn(other *board) bool {
	deadline := b.job.Goal.Deadline + slack
	if b.unplaced != other.unplaced || b.finish > deadline || other.finish > deadline || b.cost == other.cost {
		return b.end() < other.end()
	}
	return b.cost < other.cost
}
