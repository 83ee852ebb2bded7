package autoscaler

import (
	"fmt"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/sla"
)

// In a pool that shares cores, a task takes only the part of them that its class's profile calls for.

// leeway keeps a wavering profile from asking for plan after plan: a demand for cores falls only
// by this factor or more, and one for memory is set this much above the peak.
const leeway = 1.25

func sharesCores(p providers.Pool) bool { return p.SharesCores }

// need is how much of v's room the task takes.
func (e entry) need(v *vm) jobs.Resources {
	return e.job.demands.Need(e.job.graph, e.node, e.shape().Resources, v.offer)
}

// startDemands goes by the profiles of earlier runs.
func (s *Scaler) startDemands(j *job) {
	if slices.ContainsFunc(s.net.Pools, sharesCores) {
		j.demands = make(plan.Demands, len(j.left))
		for class := range j.demands {
			j.demands[class] = s.demand(*j.estimator.Profile(class))
		}
	}
}

func (s *Scaler) demand(p sla.Profile) plan.Demand {
	return plan.Demand{Parts: int32(math.Ceil(plan.CoreParts * overbook.Share(p, s.net.Risk))), Memory: leeway * p.Memory}
}

// learnUsage adds an attempt to its class's profile. A new demand holds at once, for running tasks too.
func (s *Scaler) learnUsage(r *run, u sla.Usage) {
	j := r.job
	class, _ := plan.ClassOf(j.graph, r.Task)
	profile := j.estimator.Profile(class)
	if profile.Add(u, float64(j.graph.Shape(r.Task).CPUs), r.crowding); j.demands == nil {
		return
	}
	was, now := j.demands[class], s.demand(*profile)
	grew := now.Parts > was.Parts || was.Parts < plan.CoreParts && profile.Memory > was.Memory
	if !grew && leeway*float64(now.Parts) > float64(was.Parts) {
		return
	}
	j.demands[class] = now
	for _, v := range s.fleet {
		if v.offer.Pool.SharesCores {
			v.recount()
			s.touch(v)
		}
	}
	if !j.unwatched {
		s.replan(j, "its tasks have shown how much of their cores they use")
	}
}

func (v *vm) recount() {
	v.free = plan.Room(v.offer)
	for _, r := range v.running {
		v.free = v.free.Minus(entry{r.job, r.Task}.need(v))
	}
}

// coresAsked may be more than v has.
func (v *vm) coresAsked() (cores int32) {
	for _, r := range v.running {
		cores += r.job.graph.Shape(r.Task).CPUs
	}
	return cores
}

// noteCrowding is for when a task has joined those on v.
func (v *vm) noteCrowding() {
	crowding := float64(v.coresAsked()) / float64(v.offer.Type.CPUs)
	for i := range v.running {
		v.running[i].crowding = max(v.running[i].crowding, crowding)
	}
}

// whyShared says what each of the first few kinds that are left counts for where cores are shared.
func (s *Scaler) whyShared(j *job) (lines []string) {
	const mostKinds = 3
	if j.demands == nil {
		return nil
	}
	classes := s.classesLeft(j)
	for _, class := range classes[:min(len(classes), mostKinds)] {
		p, parts := j.estimator.Profile(class), j.demands[class].Parts
		use, counts := fmt.Sprintf("keep their cores %.0f%% busy", 100*p.Busy), "in full"
		if !p.Known() {
			use = "have no profile yet"
		}
		if parts < plan.CoreParts {
			counts = fmt.Sprintf("for %d%% of what it asks for", 100*parts/plan.CoreParts)
		}
		lines = append(lines, fmt.Sprintf("Its tasks of the kind %q %s, so where cores are shared each counts %s.", plan.KindOf(j.graph, class), use, counts))
	}
	return lines
}

func (v *vm) whyCrowded() string {
	if asked := v.coresAsked(); asked > v.offer.Type.CPUs {
		return fmt.Sprintf(" It shares cores: the tasks there ask for %d of %d, and their profiles show that they leave enough idle.", asked, v.offer.Type.CPUs)
	}
	return ""
}
