package client

import "time"

// An EventKind says what happened.
type EventKind string

// The kinds of event. A task that succeeds makes none: see Attempt.
const (
	EventAccepted   EventKind = "job.accepted" // also when it is retried
	EventRefused    EventKind = "job.refused"
	EventReplanned  EventKind = "job.replanned"
	EventAmended    EventKind = "job.amended"
	EventAtRisk     EventKind = "job.at_risk" // once, each time that it comes at risk
	EventOnTrack    EventKind = "job.on_track"
	EventEnded      EventKind = "job.ended"
	EventTaskFailed EventKind = "task.failed"
	EventVMStarted  EventKind = "vm.started"
	EventVMReleased EventKind = "vm.released"
	EventVMLost     EventKind = "vm.lost"
	EventWarning    EventKind = "warning"

	EventVMRecycled     EventKind = "vm.recycled"
	EventVMWoken        EventKind = "vm.woken"
	EventWakeFailed     EventKind = "vm.wake_failed"
	EventLeaseStarted   EventKind = "lease.started"
	EventLeaseEnding    EventKind = "lease.ending" // the warning before its end
	EventLeaseEnded     EventKind = "lease.ended"
	EventLeaseAtRisk    EventKind = "lease.at_risk"
	EventHostOverloaded EventKind = "host.overloaded"
)

// Decisions lists the kinds of event that record a choice made by the autoscaler.
func Decisions() []EventKind {
	return []EventKind{EventAccepted, EventRefused, EventReplanned, EventVMStarted, EventVMReleased, EventVMRecycled, EventVMWoken}
}

// Alerts lists the kinds of event that go to the webhook.
func Alerts() []EventKind {
	return []EventKind{
		EventEnded, EventAtRisk, EventVMRecycled, EventVMWoken, EventWakeFailed,
		EventLeaseStarted, EventLeaseEnding, EventLeaseEnded, EventLeaseAtRisk, EventHostOverloaded,
	}
}

// An Event is something that happened or was decided. One with no Owner is for admins only.
type Event struct {
	Seq   int64     `json:"seq" doc:"Rises with time, also across restarts"`
	Time  time.Time `json:"time"`
	Kind  EventKind `json:"kind"`
	Owner string    `json:"owner,omitzero"`
	Job   string    `json:"job,omitzero"`
	Task  string    `json:"task,omitzero"`
	VM    string    `json:"vm,omitzero"`
	Lease string    `json:"lease,omitzero"`
	Host  string    `json:"host,omitzero"`
	Text  string    `json:"text" doc:"What happened and why, in plain words"`
}

// An EventQuery selects events, which come newest first.
type EventQuery struct {
	Paging
	Job string `query:"job"`
}
