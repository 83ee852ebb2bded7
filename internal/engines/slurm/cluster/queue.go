package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs"
)

// A State is a job's, as squeue spells it.
type State string

// The states that Spillway tells apart.
const (
	Pending     State = "PENDING"
	Running     State = "RUNNING"
	Completing  State = "COMPLETING"
	Failed      State = "FAILED"
	TimedOut    State = "TIMEOUT"
	OutOfMemory State = "OUT_OF_MEMORY"
)

// Ended reports whether the job is over for good.
func (s State) Ended() bool {
	return slices.Contains([]State{"COMPLETED", "CANCELLED", "NODE_FAIL", "BOOT_FAIL", "PREEMPTED", "DEADLINE", "REVOKED", Failed, TimedOut, OutOfMemory}, s)
}

// Waits reports whether the job has no node yet, or none any more and will get another.
func (s State) Waits() bool {
	return slices.Contains([]State{Pending, "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT"}, s)
}

// AtWork reports whether removing the job's node would lose its work. A state of some later Slurm counts.
func (s State) AtWork() bool { return !s.Ended() && !s.Waits() && s != Completing }

// A Job is one in the queue, or one element of an array there.
type Job struct {
	Number, Index string // the array's, and "" unless it is an array
	Name, User    string
	State         State
	Reason        string
	ExitCode      int // of its script
	Priority      int64
	Partitions    []string
	Nodes         string // that it has, as a host list
	Reservation   string
	AdminComment  string         // which its owner cannot change
	Need          jobs.Resources // on all its nodes together
	// Particular is set if it asks for several nodes, certain nodes, a feature or a licence.
	Particular bool
	Limit      time.Duration // zero if there is none
	// Eligible is since when it may start, and End the latest that a running job ends.
	Eligible, End, Deadline time.Time
	// After lists the jobs that it still waits for. An array's Number stands for all of it.
	After []string
}

// ID returns the name by which Slurm's commands know the job.
func (j *Job) ID() string {
	if j.Index == "" {
		return j.Number
	}
	return j.Number + "_" + j.Index
}

func particular(j *Job, _ string) { j.Particular = true }

func jobColumns() []column[Job] {
	return []column[Job]{
		{"ArrayJobID", func(j *Job, s string) { j.Number = s }},
		{"ArrayTaskID", func(j *Job, s string) { j.Index = s }},
		{"Name", func(j *Job, s string) { j.Name = s }},
		{"UserName", func(j *Job, s string) { j.User = s }},
		{"State", func(j *Job, s string) { j.State = State(s) }},
		{"Reason", func(j *Job, s string) { j.Reason = s }},
		{"exit_code", func(j *Job, s string) { j.ExitCode = parseExit(s) }},
		{"PriorityLong", func(j *Job, s string) { j.Priority = number(s) }},
		{"Partition", func(j *Job, s string) { j.Partitions = strings.Split(s, ",") }},
		{"NodeList", func(j *Job, s string) { j.Nodes = s }},
		{"Reservation", func(j *Job, s string) { j.Reservation = s }},
		{"admin_comment", func(j *Job, s string) { j.AdminComment = s }},
		{"tres-alloc", func(j *Job, s string) { j.Need = parseTRES(s) }},
		{"tres-per-node", func(j *Job, s string) { j.Need.GPUs = max(j.Need.GPUs, parseGPUs(s)) }},
		{"NumNodes", func(j *Job, s string) { j.Particular = number(s) > 1 }},
		{"ReqNodes", particular},
		{"Feature", particular},
		{"Licenses", particular},
		{"TimeLimit", func(j *Job, s string) { j.Limit = parseSpan(s) }},
		{"EligibleTime", func(j *Job, s string) { j.Eligible = parseMoment(s) }},
		{"EndTime", func(j *Job, s string) { j.End = parseMoment(s) }},
		{"Deadline", func(j *Job, s string) { j.Deadline = parseMoment(s) }},
		{"Dependency", func(j *Job, s string) { j.After = parseDependency(s) }},
	}
}

// Queue lists the jobs, those that ended in the last few minutes too. Callers share the listing.
func (c *Cluster) Queue(ctx context.Context) ([]Job, error) { return c.queue.get(ctx) }

func (c *Cluster) readQueue(ctx context.Context, onlyOwn bool) ([]Job, error) {
	args := []string{"--array", "--states=all"}
	if onlyOwn {
		args = append(args, "--me")
	}
	return table(ctx, c, jobColumns(), "squeue", args...)
}

// Cancel ends jobs, by their IDs.
func (c *Cluster) Cancel(ctx context.Context, ids []string) error {
	const mostAtOnce = 2000
	for batch := range slices.Chunk(ids, mostAtOnce) {
		if _, err := c.run(ctx, "scancel", append([]string{"--quiet"}, batch...)...); err != nil {
			return err
		}
	}
	return nil
}

// Steer makes a waiting job run in a reservation. It adds the name to the job's AdminComment, which
// tells the job from one whose owner has named the reservation.
func (c *Cluster) Steer(ctx context.Context, job *Job, reservation string) error {
	comment := job.AdminComment
	if !job.WasSteered(reservation) {
		comment = strings.TrimSpace(comment + " " + reservation)
	}
	return c.control(ctx, "update", "JobId="+job.ID(), "ReservationName="+reservation, "AdminComment="+comment)
}

// WasSteered reports whether Steer has ever sent the job to a reservation.
func (j *Job) WasSteered(reservation string) bool {
	return slices.Contains(strings.Fields(j.AdminComment), reservation)
}

// SendBack lets a waiting job run wherever it could before it was steered.
func (c *Cluster) SendBack(ctx context.Context, id string) error {
	return c.control(ctx, "update", "JobId="+id, "ReservationName=")
}
