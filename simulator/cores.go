package simulator

import (
	"context"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/sla"
)

// A processor runs the attempts on one VM whose true use of their cores is given. While they want
// more than it has, all slow down alike. Like the worst of workers, it cannot tell that they queued.
type processor struct {
	cores   float64
	running []process
	at      float64 // up to which their work is counted
	turn    int     // of the only cue that still holds
}

type process struct {
	ended   autoscaler.TaskEnded
	began   float64
	wants   float64 // cores
	work    float64 // the seconds that it takes undisturbed
	workRun float64
}

// compute starts an attempt that would take some time if it had the cores that it wants.
func (w *world) compute(a autoscaler.RunTask, took float64, ended autoscaler.TaskEnded) {
	p, job := w.processors[a.VM], &w.jobs[a.Job]
	if p == nil {
		p = &processor{cores: float64(w.vms[a.VM].Type.CPUs)}
		w.processors[a.VM] = p
	}
	w.advance(p)
	wants := job.Busy[a.Task] * float64(job.Graph.Shape(a.Task).CPUs)
	p.running = append(p.running, process{ended: ended, began: w.now, wants: wants, work: took})
	w.awaitNext(p)
}

// kill frees the cores of an attempt, if it is on a processor.
func (w *world) kill(a autoscaler.KillTask) {
	if p := w.processors[a.VM]; p != nil {
		w.advance(p)
		p.running = slices.DeleteFunc(p.running, func(r process) bool { return r.ended.Attempt == a.Attempt })
		w.awaitNext(p)
	}
}

func (p *processor) slowdown() float64 {
	wanted := 0.0
	for _, r := range p.running {
		wanted += r.wants
	}
	return max(1, wanted/p.cores)
}

// advance counts the work done until now, and ends the attempts that have none left.
func (w *world) advance(p *processor) {
	done := (w.now - p.at) / p.slowdown()
	for i := range p.running {
		p.running[i].workRun += done
	}
	p.at, p.running = w.now, slices.DeleteFunc(p.running, func(r process) bool {
		if r.workRun < r.work-rounding {
			return false
		}
		r.ended.Usage = sla.Usage{Elapsed: w.now - r.began, CPU: r.wants * r.work}
		w.agenda.add(w.now, r.ended)
		return true
	})
}

func (w *world) awaitNext(p *processor) {
	next := math.Inf(1)
	for _, r := range p.running {
		next = min(next, r.work-r.workRun)
	}
	p.turn++
	turn := p.turn
	w.agenda.add(w.now+next*p.slowdown(), cue{do: func(context.Context) {
		if p.turn == turn {
			w.advance(p)
			w.awaitNext(p)
		}
	}})
}
