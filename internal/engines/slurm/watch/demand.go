package watch

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/sla"
)

const (
	// margin is kept for Slurm and Spillway to notice what the other has done.
	margin = 45 * time.Second
	// grace is how long Slurm gets to start a job for which the partition seems to have room.
	grace = 30 * time.Second
	// forever stands for the time limit of a job that has none.
	forever = 365 * 24 * time.Hour
	// rented begins the names of the nodes that any Spillway has added, and of the jobs that it submits.
	rented = "spillway-"
)

// An urgency says what a waiting job may be given.
type urgency int

const (
	none      urgency = iota // the partition's own nodes are about to start it
	unchanged                // they are, though late: a VM that is on its way may still be sooner
	spare                    // they will be in time, so only a VM that costs nothing
	timed                    // any VM, by its deadline
	pressing                 // any VM, as soon as can be
)

// A demand is a job that is ready, and waits only for a node.
type demand struct {
	*cluster.Job
	urgency  urgency
	deadline time.Time // if it is timed
}

// An outlook foresees what a partition's own nodes will do with its queue, by Slurm's priorities and
// the jobs' time limits. It takes the nodes together, so it errs toward them, until a job's grace is over.
type outlook struct {
	config.Watch
	now  time.Time
	boot time.Duration // how long it takes to add a node
	// roomSince and room tell, as of the last outlook and of this one, since when each job has seemed to have room.
	roomSince, room map[string]time.Time

	sizes    []jobs.Resources // of those nodes
	calendar plan.Calendar
	finishBy map[string]time.Time // by job or array, for the sake of those that wait for it
}

// assess returns the demand in the partition.
func (o *outlook) assess(now time.Time, queue []cluster.Job, nodes []cluster.Node) (demands []demand) {
	o.now, o.sizes, o.finishBy = now, nil, map[string]time.Time{}
	o.roomSince, o.room = o.room, map[string]time.Time{}
	o.takeStock(queue, nodes)
	var waiting []*cluster.Job
	for i := range queue {
		if queue[i].State == cluster.Pending {
			waiting = append(waiting, &queue[i])
		}
	}
	slices.SortStableFunc(waiting, func(a, b *cluster.Job) int { return cmp.Or(byNumber(a.Number, b.Number), byNumber(a.Index, b.Index)) })
	o.passDeadlinesUp(waiting)
	slices.SortStableFunc(waiting, func(a, b *cluster.Job) int { return cmp.Compare(b.Priority, a.Priority) })
	for _, job := range waiting {
		if !slices.Contains(job.Partitions, o.Partition) || job.Reservation != "" || !wantsOnlyRoom(job) {
			continue
		}
		if d := o.place(job); movable(job) {
			demands = append(demands, d)
		}
	}
	return demands
}

func byNumber(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// movable is false for Spillway's own jobs too, which have their own plans and budgets.
func movable(job *cluster.Job) bool { return !job.Particular && !strings.HasPrefix(job.Name, rented) }

// wantsOnlyRoom is false for a job that is held, has a dependency or is over some limit, which no
// node would change. Slurm has many such reasons, so the others are listed.
func wantsOnlyRoom(job *cluster.Job) bool {
	reasons := []string{"None", "Resources", "Priority", "PartitionConfig", "ReqNodeNotAvail", "Nodes required for job are", "NodeDown", "Reservation"}
	return len(job.After) == 0 && job.Priority > 0 && !job.Eligible.IsZero() &&
		slices.ContainsFunc(reasons, func(reason string) bool { return strings.HasPrefix(job.Reason, reason) })
}

func (o *outlook) takeStock(queue []cluster.Job, nodes []cluster.Node) {
	var total jobs.Resources
	own := map[string]bool{}
	for _, n := range nodes {
		if n.Partition != o.Partition || !n.Works() || strings.HasPrefix(n.Name, rented) {
			continue
		}
		if n.Memory <= 1<<20 { // which is what a node has where Slurm does not share memory out
			n.Memory = config.UnlimitedMemory
		}
		if own[n.Name], total = true, total.Plus(n.Resources); !slices.Contains(o.sizes, n.Resources) {
			o.sizes = append(o.sizes, n.Resources)
		}
	}
	o.calendar.Reset(0, total)
	for _, job := range queue {
		wide := job.Particular && slices.Contains(job.Partitions, o.Partition)
		if job.State.AtWork() && (own[job.Nodes] || wide) {
			left := forever
			if job.Limit > 0 {
				left = max(job.End.Sub(o.now), time.Second)
			}
			o.calendar.Book(0, left.Seconds(), job.Need)
		}
	}
}

// passDeadlinesUp takes jobs in the order of their submission, in which each follows those that it
// waits for. It leaves time to add a node between the two.
func (o *outlook) passDeadlinesUp(waiting []*cluster.Job) {
	for _, job := range slices.Backward(waiting) {
		if start := o.latestStart(job); !start.IsZero() {
			for _, id := range job.After {
				o.finishBy[id] = earlier(o.finishBy[id], start.Add(-o.boot-margin))
			}
		}
	}
}

// latestStart is the zero time for a job that can wait for ever. Slurm drops one that has not
// started when its time limit would take it past its deadline.
func (o *outlook) latestStart(job *cluster.Job) (start time.Time) {
	if end := earlier(job.Deadline, earlier(o.finishBy[job.ID()], o.finishBy[job.Number])); !end.IsZero() {
		start = end.Add(-job.Limit)
	}
	if o.MaxWait > 0 && job.Deadline.IsZero() && !job.Eligible.IsZero() {
		start = earlier(start, job.Eligible.Add(o.MaxWait))
	}
	return start
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// place books a job on the partition's own nodes, unless it is to go elsewhere.
func (o *outlook) place(job *cluster.Job) demand {
	length, wait := cmp.Or(job.Limit, forever).Seconds(), math.Inf(1)
	if slices.ContainsFunc(o.sizes, func(size jobs.Resources) bool { return size.Covers(job.Need) }) {
		wait = o.calendar.Earliest(0, length, job.Need)
	}
	if id := job.ID(); wait == 0 {
		if o.room[id] = earlier(o.roomSince[id], o.now); o.now.Sub(o.room[id]) > grace {
			wait = math.Inf(1)
		}
	}
	d := o.judge(job, wait)
	if (d.urgency < timed || !movable(job)) && !math.IsInf(wait, 1) {
		o.calendar.Book(wait, wait+length, job.Need)
	}
	return d
}

// judge takes the seconds that a job would wait for the partition's own nodes.
func (o *outlook) judge(job *cluster.Job, wait float64) demand {
	latest := o.latestStart(job)
	lastCall := latest.Add(-o.boot - margin) // for a VM
	late := !latest.IsZero() && wait > lastCall.Sub(o.now).Seconds() || latest.IsZero() && o.Policy == sla.Performance
	switch soon := wait <= o.boot.Seconds(); {
	case soon && late:
		return demand{Job: job, urgency: unchanged}
	case soon:
		return demand{Job: job, urgency: none}
	case !late || job.Limit == 0: // no budget could cover a job with no limit
		return demand{Job: job, urgency: spare}
	case o.now.Before(lastCall):
		return demand{job, timed, latest.Add(job.Limit - margin)}
	default:
		return demand{Job: job, urgency: pressing}
	}
}
