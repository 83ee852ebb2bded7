package autoscaler

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

func (s *Scaler) fromNow(t float64) string { return units.FormatDuration(max(0, t-s.now)) }

func describe(o *providers.Offer) string {
	return fmt.Sprintf("a VM of type %s in %s", o.Type.Name, o.Pool.Name)
}

func tasks(n int) string { return english.Plural(n, "task", "") }

// whyStart is kept with the VM, so it must still read true long afterwards.
func (s *Scaler) whyStart(v *vm, first entry) string {
	if v.offer.Pool.Paid && s.steward != nil {
		return steward.Decision{Rung: steward.Burst, Reason: s.whyThere(v, first)}.Words()
	}
	return s.whyThere(v, first)
}

func (s *Scaler) whyThere(v *vm, first entry) string {
	j := first.job
	private := func(o providers.Offer) bool { return !o.Pool.Paid && j.mayUse(&o, first.shape()) }
	switch {
	case s.manages(v.offer):
		return v.decision.Words()
	case !v.offer.Pool.Paid:
		return "private capacity is free"
	case !slices.ContainsFunc(s.offers, private):
		return fmt.Sprintf("no private VM can run %s", j.graph.ID(first.node))
	case !j.goal.HasDeadline():
		return "the budget buys an earlier finish"
	case j.alone > j.goal.Deadline-s.now && j.alone < forever:
		return fmt.Sprintf("the private pool alone needed %s, and the deadline was %s away", units.FormatDuration(j.alone), s.fromNow(j.goal.Deadline))
	default:
		return fmt.Sprintf("no private core was free soon enough to run %s safely within the deadline", j.graph.ID(first.node))
	}
}

// forever is longer than any job takes on a private pool that it can use.
const forever = 1e6 * 3600

// WhyJob says in plain sentences how a job stands to its deadline and its budget.
func (s *Scaler) WhyJob(id plan.JobID) []string {
	j, status := s.jobs[id], s.Job(id)
	switch {
	case j == nil:
		return nil
	case j.state == JobPlanning:
		return []string{"It is being planned."}
	case !j.live():
		return []string{whyEnded(j)}
	}
	lines := []string{s.whyTime(j, status)}
	if status.Expected > 0 {
		line := fmt.Sprintf("It has spent %s, and is expected to spend %s in all", units.FormatMoney(status.Spent), units.FormatMoney(status.Expected))
		if j.goal.HasBudget() {
			line += ", of a budget of " + units.FormatMoney(j.goal.Budget)
		}
		lines = append(lines, line+".")
	}
	if slices.ContainsFunc(s.classesLeft(j), func(class int) bool { return j.forecast[class].Guessed }) {
		lines = append(lines, "Some of its tasks have no estimate and no finished sibling, so the finish is a guess.")
	}
	lines = append(lines, s.whyPrivate(j)...)
	lines = append(lines, s.whyShared(j)...)
	if !j.goal.HasDeadline() && s.contested(j) {
		lines = append(lines, "It shares the private pool equally with other users' work that has no deadline.")
	}
	return lines
}

func (s *Scaler) classesLeft(j *job) (classes []int) {
	for class, left := range j.left {
		if left > slack {
			classes = append(classes, class)
		}
	}
	return classes
}

func whyEnded(j *job) string {
	line := fmt.Sprintf("It ended as %s after %s", j.state, units.FormatDuration(j.ended-j.submitted))
	switch {
	case j.why != "" && j.why != string(j.state):
		line += ": " + j.why
	case j.count[plan.Failed] > 0:
		line += fmt.Sprintf(": %s failed, with %d skipped as a result", tasks(j.count[plan.Failed]), j.count[plan.Skipped])
	case j.state == JobDone && j.ended > j.goal.Deadline:
		line += fmt.Sprintf(", %s late", units.FormatDuration(j.ended-j.goal.Deadline))
	}
	return line + "."
}

func (s *Scaler) whyTime(j *job, status JobStatus) string {
	finish, spare := s.fromNow(status.Finish), j.goal.Deadline-status.Finish
	switch {
	case j.unplaced > 0:
		return fmt.Sprintf("It cannot finish as things stand: no VM can be had or paid for to run %s.", tasks(j.unplaced))
	case !j.goal.HasDeadline():
		return fmt.Sprintf("It has no deadline, and is expected to finish in %s.", finish)
	case spare < -slack && j.unmet != nil && j.unmet.Finish <= j.unmet.Deadline:
		return fmt.Sprintf("The deadline is at risk: it is expected to be %s late, since meeting it needs a budget of %s.",
			units.FormatDuration(-spare), units.FormatMoney(j.unmet.Cost))
	case spare < -slack:
		return fmt.Sprintf("The deadline is at risk: it is expected to finish in %s, %s late.", finish, units.FormatDuration(-spare))
	case status.AtRisk:
		return fmt.Sprintf("The deadline is at risk: it is expected to finish in %s, with only %s to spare if a task overruns.", finish, units.FormatDuration(spare))
	default:
		return fmt.Sprintf("The deadline is not at risk: it is expected to finish in %s, with %s to spare.", finish, units.FormatDuration(spare))
	}
}

// WhyTask says in a plain sentence what a task is doing or waiting for.
func (s *Scaler) WhyTask(id plan.JobID, n workflow.Node) string {
	j := s.jobs[id]
	if j == nil {
		return ""
	}
	switch t := j.tasks[n]; {
	case t.State == plan.Done:
		return "It is done."
	case t.State == plan.Failed:
		return "It failed, and has no retries left."
	case t.State == plan.Skipped:
		return whySkipped(j, n)
	case t.State == plan.Running:
		return fmt.Sprintf("It has been running for %s on %s.", units.FormatDuration(s.now-t.Start), describe(s.vms[t.VM].offer)) + s.vms[t.VM].whyCrowded()
	case !j.live():
		return fmt.Sprintf("It will not run, since the job has ended as %s.", j.state)
	default:
		return s.whyWaiting(entry{j, n})
	}
}

func whySkipped(j *job, n workflow.Node) string {
	for j.tasks[n].State == plan.Skipped {
		parents := j.graph.Parents(n)
		i := slices.IndexFunc(parents, func(e workflow.Edge) bool { return j.tasks[e.Node].State >= plan.Failed })
		if i < 0 {
			return "It was skipped, since the job was " + j.why + "."
		}
		n = parents[i].Node
	}
	return fmt.Sprintf("It was skipped, since it depends on %s, which failed.", j.graph.ID(n))
}

func (s *Scaler) whyWaiting(e entry) string {
	s.relabel()
	j, spec, v := e.job, e.shape(), s.vms[e.task().VM]
	switch arrival := j.submitted + spec.Arrival.Seconds(); {
	case e.node == j.graph.Final() && j.unsettled() > 1:
		return "It is the final task, and waits for all the others to end."
	case e.node != j.graph.Final() && j.awaiting[e.node] > 0:
		return whyNotReady(j, e.node)
	case arrival > s.now:
		return fmt.Sprintf("It does not arrive for another %s.", s.fromNow(arrival))
	case spec.Group != "" && j.groupIsFull(spec.Group, 0):
		return fmt.Sprintf("It waits because its group, %s, already runs as many tasks as it may.", spec.Group)
	case j.starved && (v == nil || v.offer.Pool.Paid) || v == nil && j.starvedPlans > 0:
		return "It waits because what is left of the budget cannot pay for it."
	case v == nil || v.state == stopping:
		return "It waits for a new plan to give it a VM."
	default:
		return s.whyQueued(e, v)
	}
}

func whyNotReady(j *job, n workflow.Node) string {
	first, count := workflow.None, 0
	for pending := []workflow.Node{n}; len(pending) > 0; pending = pending[1:] {
		for _, p := range j.graph.Parents(pending[0]) {
			switch {
			case j.tasks[p.Node].State == plan.Done:
			case j.graph.IsBarrier(p.Node):
				pending = append(pending, p.Node)
			case count == 0:
				first, count = p.Node, 1
			default:
				count++
			}
		}
	}
	if count == 1 {
		return fmt.Sprintf("It waits for %s to finish.", j.graph.ID(first))
	}
	return fmt.Sprintf("It waits for %s and %d more to finish.", j.graph.ID(first), count-1)
}

func (s *Scaler) whyQueued(e entry, v *vm) string {
	vm, start := describe(v.offer), s.fromNow(e.task().Start)
	switch reopens := s.markets[v.offer.Index].reopens; {
	case v.asking && v.state == intended:
		return fmt.Sprintf("It waits for %s, whose room is being cleared: %s.", vm, v.decision.Words())
	case v.state == intended && s.manages(v.offer) && v.berth == nil:
		return fmt.Sprintf("It waits for %s: %s.", vm, steward.Decision{Rung: steward.Later, Reason: "the private cloud has no room in sight"}.Words())
	case v.state == intended && s.manages(v.offer) && v.berth.Closes(s.now) <= s.now && v.requested > s.now:
		reason := fmt.Sprintf("the private cloud has room for it in %s, which is soon enough", s.fromNow(v.requested))
		return fmt.Sprintf("It waits for %s: %s.", vm, steward.Decision{Rung: steward.Later, Reason: reason}.Words())
	case v.state == intended && reopens > s.now:
		return fmt.Sprintf("It waits for %s. The last could not be started, and the next try is in %s.", vm, s.fromNow(reopens))
	case v.state == intended && v.requested <= s.now+slack && !s.census.HasRoom(v.offer):
		return fmt.Sprintf("It waits for %s, which has to wait for another to be released: the pool is at its limit.", vm)
	case v.state == intended:
		return fmt.Sprintf("It is planned to start in %s, on %s that is not needed before then.", start, vm)
	case v.state == booting:
		return fmt.Sprintf("It waits for %s to boot, and is planned to start in %s.", vm, start)
	case s.atHand(v, e) > s.now+slack:
		return fmt.Sprintf("It waits for its files to reach %s.", vm)
	default:
		ahead := max(0, slices.Index(v.queue.all(), e))
		return fmt.Sprintf("It waits for room on %s, behind %s. It is planned to start in %s.", vm, tasks(len(v.running)+ahead), start)
	}
}

// whyPrivate names the rungs of the admission ladder that a job's private VMs stand on.
func (s *Scaler) whyPrivate(j *job) []string {
	var decisions []steward.Decision
	for _, v := range s.fleet {
		if !s.manages(v.offer) || v.state == stopping || v.firstJob() != j {
			continue
		}
		d := v.decision
		if v.state == intended && !v.asking {
			d = steward.Decision{Rung: steward.Later, Reason: "it is to be requested in " + s.fromNow(v.requested)}
		}
		decisions = append(decisions, d)
	}
	lines := steward.TellRungs("has", decisions)
	if v := s.slowedVM(j); v != nil {
		lines = append(lines, fmt.Sprintf("Its tasks on an overloaded host take %.2f times as long.", 1+v.lag))
	}
	return lines
}

// firstJob returns the job of v's first task, running or planned.
func (v *vm) firstJob() *job {
	if len(v.running) > 0 {
		return v.running[0].job
	}
	next, _ := v.queue.at(0)
	return next.job
}
