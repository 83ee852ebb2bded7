package autoscaler

import (
	"slices"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/sla"
)

// A plan covers every job, so one for each of thousands of arrivals would take quadratic time.
// In a crowd, a job that would go last anyway is planned by itself in an annex, behind all that
// has been planned. Its like also wait for a whole plan until many of them have wanted one.
const (
	// It takes more jobs than these to make a crowd, in all and of one owner with no deadline.
	crowdOfAll, crowdOfOwner = 64, 8
	// putOffShare is how many wishes for a whole plan are put off, for each job that it would cover.
	putOffShare = 0.5
	// A job with less than this share of another's work may be planned ahead of it.
	farSmaller = 0.3
)

type crowd struct {
	patient    map[string]int // by owner: the live jobs with no deadline
	latecomers []*job         // wait for an annex
	annexing   bool           // the last MakePlan was for one
	putOff     int            // since the last whole plan
}

func (s *Scaler) countPatient(j *job, change int) {
	if j.goal.HasDeadline() {
		return
	}
	if s.patient[j.rights.Owner] += change; s.patient[j.rights.Owner] == 0 {
		delete(s.patient, j.rights.Owner)
	}
}

// contested reports whether another owner has work with no deadline, which a fair share holds back.
func (s *Scaler) contested(j *job) bool {
	return len(s.patient) > min(1, s.patient[j.rights.Owner])
}

// putsOff reports whether j can do without a whole plan for now, and counts that.
func (s *Scaler) putsOff(j *job) bool {
	if j.goal.HasDeadline() || j.goal.Policy == sla.Performance || j.paying || len(s.active) <= crowdOfAll || s.patient[j.rights.Owner] <= crowdOfOwner {
		return false
	}
	s.putOff++
	return float64(s.putOff) < putOffShare*float64(len(s.active))
}

// goesLast reports whether a newcomer is to wait behind its owner's last job, which has yet to start.
func (s *Scaler) goesLast(j *job) bool {
	if !s.putsOff(j) {
		return false
	}
	j.work, _ = j.outlook(s.forecast(j))
	for _, last := range slices.Backward(s.active) {
		if last != j && last.rights.Owner == j.rights.Owner && !last.goal.HasDeadline() {
			return last.count[plan.Waiting] == last.graph.Tasks() && j.work >= farSmaller*last.work
		}
	}
	return false
}

// annex shows the latecomers the private VMs as they will be when the present plan is done with them.
// It offers no new VM that is paid, or whose room a steward would have to find.
func (s *Scaler) annex() *plan.Snapshot {
	snap := &plan.Snapshot{Now: s.now, Cloud: s.net.Cloud, Offers: s.offers, Available: s.availability(), Effort: s.Effort}
	for i := range s.offers {
		if o := &s.offers[i]; o.Pool.Paid || s.manages(o) {
			snap.Available[i] = never
		}
	}
	for _, v := range s.fleet {
		if v.state != stopping && !v.yields && !v.offer.Pool.Paid {
			free := max(s.now, v.ready, v.until)
			snap.VMs = append(snap.VMs, plan.VM{
				ID: v.id, Offer: v.offer.Index, Owner: v.owner, Exists: true, Berth: v.berth, Requested: v.requested, Ready: free, Funded: free, Until: free,
			})
		}
	}
	for _, j := range s.latecomers {
		j.forecast = s.forecast(j)
		snap.Jobs = append(snap.Jobs, j.present())
	}
	return snap
}
