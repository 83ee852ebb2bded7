package steward

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/plan"
)

// allowances are a hall's account of the projects' quotas.
type allowances struct {
	quotas map[string]plan.Allowance // what is left, once the releasing have gone
	// releasing are the occupants that are taken to have left, and that give quota back as they do.
	releasing []cloudgc.Candidate
	// spare is what a person's VM may take of Spillway's own, and leave every lease what it was promised.
	spare plan.Allowance
}

func (h *hall) quota(project string) plan.Allowance {
	if _, known := h.quotas[project]; !known {
		h.quotas[project] = h.quotaLeft(project)
	}
	return h.quotas[project]
}

func (h *hall) openAccounts() {
	h.allowances = allowances{quotas: map[string]plan.Allowance{}, spare: unlimited}
	for _, w := range h.workers.all() {
		if w.placed && w.leaving() {
			h.releasing = append(h.releasing, h.own(h.occupants[w.key]))
		}
	}
	for l, n := range h.nodes() {
		if l.Market == nil && n.Goal == Gone && n.holdsRoom() {
			h.releasing = append(h.releasing, h.own(h.occupants[n.Name]))
		}
	}
	for _, g := range h.guests.all() {
		if g.leaving() && h.settings.Snapshots {
			h.releasing = append(h.releasing, cloudgc.Candidate{Guest: g.Guest})
		}
	}
}

func (h *hall) expectOfQuota(b booking) {
	if !b.seated && b.lease != nil && b.lease.Kind != lease.BestEffort {
		left := h.unpromisedQuota(b.from, b.until+b.lease.Keep)
		h.spare = plan.Allowance{Resources: least(h.spare.Resources, left.Resources), Servers: min(h.spare.Servers, left.Servers)}
	}
}

func (h *hall) frees(project string, c *cloudgc.Candidate) bool {
	return c.Project == project && (h.settings.Snapshots && h.guests.get(c.ID) != nil || isWorker(c.ID))
}

// winQuota reports whether a need has quota once some victims on its host have gone, and with which
// further workers, on any host.
func (h *hall) winQuota(n *need, on step, victims []*cloudgc.Candidate) (further []*cloudgc.Candidate, has bool) {
	if n.hasServer {
		return nil, true
	}
	left, spare := h.quota(n.project), h.spare
	for _, c := range h.releasing {
		if on.quick && c.Project == n.project && h.occupants[c.ID].slow {
			left = left.Minus(plan.ForOne(c.Size))
		}
	}
	for _, c := range victims {
		if h.frees(n.project, c) {
			if left = left.Plus(plan.ForOne(c.Size)); !isWorker(c.ID) {
				spare = spare.Plus(plan.ForOne(c.Size))
			}
		}
	}
	if h.drawsOnSpare(n) && !spare.Covers(n.quota()) {
		return nil, false
	}
	for k := finished; k <= on.worst && n.project == h.estate.project && !left.Covers(n.quota()); k++ {
		for _, w := range h.workers.all() {
			isIt := func(c *cloudgc.Candidate) bool { return c.ID == w.key }
			if class, queued := h.classes[w.key]; queued && class == k && !left.Covers(n.quota()) &&
				!slices.ContainsFunc(victims, isIt) && !slices.Contains(h.bays[h.occupants[w.key].host].gone, w.key) {
				further, left = append(further, new(h.own(h.occupants[w.key]))), left.Plus(plan.ForOne(w.Size))
			}
		}
	}
	return further, left.Covers(n.quota())
}

// drawsOnSpare holds for a person's VM that is to have a new server, unless the calendar has quota for that.
func (h *hall) drawsOnSpare(n *need) bool {
	return !n.hasServer && n.project == h.estate.project && h.guests.get(n.key) != nil && !h.held[holdKey{of: n.key, host: lease.OnQuota}].fits
}

// charge enters one of a need's VMs, and returns those whose quota it must wait for.
func (h *hall) charge(n *need, victims []*cloudgc.Candidate) (awaits []string) {
	left := h.quota(n.project).Minus(n.quota())
	if h.drawsOnSpare(n) {
		h.spare = h.spare.Minus(n.quota())
	}
	for _, c := range victims {
		if h.frees(n.project, c) {
			left, h.releasing = left.Plus(plan.ForOne(c.Size)), append(h.releasing, *c)
		}
	}
	h.quotas[n.project] = left
	for _, slow := range []bool{true, false} {
		for _, c := range h.releasing {
			if n.hasServer || c.Project != n.project || (h.guests.get(c.ID) != nil) != slow {
				continue
			}
			if one := plan.ForOne(c.Size); left.Covers(one) {
				left = left.Minus(one)
			} else {
				awaits = append(awaits, c.ID)
			}
		}
	}
	return awaits
}
