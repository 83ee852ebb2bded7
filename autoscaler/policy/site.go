package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

var never = math.Inf(1)

// A site is the capacity that the next job is planned on: the VMs that exist, the private ones
// that could, and those that jobs ahead of it will rent, less what all of them have booked.
type site struct {
	*plan.Snapshot
	plan.Network
	machines []machine
	index    map[plan.VMID]int32
	known    map[plan.VMID]*plan.VM
	waiting  int // tasks, over all jobs
	sharers  []sharer
	leases   []plan.Lease // of all the machines that have been adopted
	floor    *plan.Floor  // what is left of the snapshot's
}

func newSite(s *plan.Snapshot) *site {
	t := &site{Snapshot: s, Network: plan.Network{Cloud: s.Cloud}, index: map[plan.VMID]int32{}, known: map[plan.VMID]*plan.VM{}}
	for i := range s.VMs {
		vm := &s.VMs[i]
		if t.known[vm.ID] = vm; vm.Exists {
			m := machine{id: vm.ID, offer: &s.Offers[vm.Offer], owner: vm.Owner, follows: nowhere, settled: true, requested: vm.Requested}
			m.funded = max(vm.Funded, s.Now)
			m.last = m.funded
			m.calendar.Reset(max(vm.Ready, s.Now), plan.Room(m.offer))
			m.moor(vm.Berth)
			t.add(m)
		}
	}
	for i := range s.Jobs {
		t.bookRunning(&s.Jobs[i])
	}
	t.stockPrivate()
	t.stockFloor()
	return t
}

func (t *site) add(m machine) {
	if m.id != plan.NoVM {
		t.index[m.id] = int32(len(t.machines))
	}
	t.machines = append(t.machines, m)
}

func (t *site) bookRunning(job *plan.Job) {
	cores := 0
	for n, task := range job.Tasks[:job.Graph.Tasks()] {
		if task.State > plan.Running {
			continue
		}
		need := job.Graph.Shape(workflow.Node(n)).Resources
		if cores += int(need.CPUs); task.State == plan.Waiting {
			t.waiting++
			continue
		}
		m := &t.machines[t.index[task.VM]]
		m.calendar.Book(t.Now, task.End, job.Demands.Need(job.Graph, workflow.Node(n), need, m.offer))
		m.last = max(m.last, task.End)
	}
	if !job.Goal.HasDeadline() {
		t.addSharer(job.Owner, cores)
	}
}

// stockPrivate adds every private VM that the limits allow: first those that the last plan
// counted on, then the most powerful. One that gets no task is never requested.
func (t *site) stockPrivate() {
	count := newCensus(t.Snapshot, t.machines)
	stock := func(id plan.VMID, offer *providers.Offer) bool {
		if offer.Pool.Paid || t.onFloor(offer) || !count.HasRoom(offer) || math.IsInf(t.Available[offer.Index], 1) {
			return false
		}
		var m machine
		m.reset(id, offer, t.soonest(offer), never)
		t.add(m)
		count.Add(offer)
		return true
	}
	for _, vm := range t.VMs {
		if !vm.Exists {
			stock(vm.ID, &t.Offers[vm.Offer])
		}
	}
	for _, offer := range t.offersBy(func(o *providers.Offer) float64 { return -throughput(o) }) {
		for range t.waiting {
			if !stock(plan.NoVM, offer) {
				break
			}
		}
	}
}

// soonest is when a VM that has no berth can first be requested.
func (t *site) soonest(o *providers.Offer) float64 {
	if t.onFloor(o) {
		return t.reopens(o) + someday
	}
	return t.reopens(o)
}

func (t *site) reopens(o *providers.Offer) float64 { return max(t.Now, t.Available[o.Index]) }

func (t *site) offersBy(key func(*providers.Offer) float64) []*providers.Offer {
	offers := make([]*providers.Offer, len(t.Offers))
	for i := range offers {
		offers[i] = &t.Offers[i]
	}
	slices.SortStableFunc(offers, func(a, b *providers.Offer) int { return cmp.Compare(key(a), key(b)) })
	return offers
}

// throughput is the seconds of stated runtime that a whole VM gets through in a second.
func throughput(o *providers.Offer) float64 { return o.Speed() * float64(o.Type.CPUs) }

// mostBygones bounds the machines that later jobs are shown although their places have been given
// up. Owners who take turns leave one for each job.
const mostBygones = 16

func (m *machine) bygone() bool { return m.retired && m.id == plan.NoVM && !m.offer.Pool.Paid }

// adopt makes a job's bookings part of the site, and has the board's slots name their leases.
func (t *site) adopt(b *board) {
	number, short := make([]int32, len(b.machines)), !b.affords(b)
	t.machines = make([]machine, 0, len(b.machines))
	clear(t.index)
	b.restorePlaces()
	for i := range b.machines {
		if m := &b.machines[i]; m.follows != nowhere && (m.inUse() || m.retired) {
			before := &b.machines[m.follows]
			before.retire(before.last)
		}
	}
	bygones := 0
	for i := range b.machines {
		if b.machines[i].bygone() {
			bygones++
		}
	}
	for i := range b.machines {
		m := b.machines[i]
		if !m.inUse() && (i >= b.inherited || m.follows != nowhere || m.needsReserve()) {
			continue
		}
		if m.follows = nowhere; m.seat != nowhere {
			m.owner = b.job.Owner
		}
		if m.offer.Pool.Paid && m.inUse() {
			m.unfunded = m.unfunded || short && !m.settled
			m.settle()
		}
		if number[i] = t.record(&m); m.bygone() && bygones > mostBygones {
			bygones--
			continue
		}
		t.add(m)
	}
	for i := range b.slots {
		if s := &b.slots[i]; s.Lease != nowhere {
			s.Lease = number[s.Lease]
		}
	}
}

// record enters a machine among the leases as it now stands, and returns its place there.
func (t *site) record(m *machine) int32 {
	if m.lease == 0 {
		t.leases = append(t.leases, plan.Lease{})
		m.lease = int32(len(t.leases))
	}
	t.leases[m.lease-1] = plan.Lease{
		VM: m.id, Offer: m.offer.Index, Owner: m.owner, Start: m.requested, End: m.last,
		Tasks: m.tasks, Yields: m.retired, Berth: m.berth,
	}
	return m.lease - 1
}

func newCensus(s *plan.Snapshot, machines []machine) plan.Census {
	c := plan.NewCensus(s.Cloud)
	for i := range machines {
		if !machines[i].retired && machines[i].follows == nowhere {
			c.Add(machines[i].offer)
		}
	}
	return c
}
