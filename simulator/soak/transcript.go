package soak

import (
	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/workflow"
)

func (w *world) logEvent(event autoscaler.Event) {
	if w.transcript == nil {
		return
	}
	switch e := event.(type) {
	case autoscaler.Submit:
		w.log("> Submit job %d", e.Job)
	case autoscaler.Restore:
		w.log("> Restore %d jobs, %+v", len(e.Jobs), e.VMs)
	case autoscaler.Planned:
		w.log("> Planned %d VMs", len(e.Plan.VMs))
	case autoscaler.ToSteward:
		if s, ok := e.Event.(steward.Surveyed); ok {
			w.log("> Surveyed at %.3f, %d guests, %d measured", s.Survey.At-dawn, len(s.Survey.Guests), len(s.Usage))
		} else {
			w.log("> %T %+[1]v", e.Event)
		}
	default:
		w.log("> %T %+[1]v", e)
	}
}

func (w *world) logAction(action autoscaler.Action) {
	if w.transcript == nil {
		return
	}
	switch a := action.(type) {
	case autoscaler.MakePlan:
		w.log("    MakePlan")
	case autoscaler.StartVM:
		w.log("    StartVM %d, %s on %q: %s", a.VM, a.Offer.Type.Name, a.Host, a.Why)
	case autoscaler.FromSteward:
		if _, saves := a.Action.(steward.Save); saves {
			w.log("    Save")
		} else {
			w.log("    %T %+[1]v", a.Action)
		}
	default:
		w.log("    %T %+[1]v", a)
	}
}

// logState shows what there is, and what the steward has booked.
func (w *world) logState() {
	for _, g := range w.private.Guests() {
		w.log("= %s %s has %d cores on %q, %s", g.ID, g.Name, g.Size.CPUs, g.Host, g.State)
	}
	if s := w.service; s != nil && s.steward.Ready() {
		for _, j := range w.jobs {
			for n := range workflow.Node(j.Graph.Tasks()) {
				if t := s.scaler.Task(j.id, n); s.scaler.Job(j.id).State == autoscaler.JobRunning && t.State < plan.Done {
					w.log("= job %d has task %d, of %d cores and after %v, as %+v", j.id, n, j.Graph.Spec(n).CPUs, j.Graph.Parents(n), t)
				}
			}
		}
		bookings, room := s.steward.Calendar()
		w.log("= the calendar has %d cores", room.CPUs)
		for _, b := range bookings {
			if b.From > w.now+6*hour {
				continue
			}
			w.log("= %d cores from %.0f to %.0f, for lease %q, VM %q or worker %d", b.Size.CPUs, b.From-dawn, b.To-dawn, b.Lease, b.VM, b.Worker)
		}
	}
}
