package watch

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/sla"
)

// The partition has one core, which is taken for another hour. A node takes a minute to add.
func TestDemand(t *testing.T) {
	now, core := time.Unix(1e9, 0), jobs.Resources{CPUs: 1}
	// waiting makes a job of half an hour, with its deadline some minutes away unless that is 0.
	waiting := func(id string, deadline int, changes ...func(*cluster.Job)) cluster.Job {
		job := cluster.Job{Number: id, State: cluster.Pending, Reason: "Resources", Priority: 1, Partitions: []string{"p"}, Need: core, Limit: 30 * time.Minute, Eligible: now}
		if deadline > 0 {
			job.Deadline = now.Add(time.Duration(deadline) * time.Minute)
		}
		for _, change := range changes {
			change(&job)
		}
		return job
	}
	type want = map[string]urgency
	for name, c := range map[string]struct {
		watch config.Watch
		idle  bool
		seen  time.Duration // for which the queue has been like this
		queue []cluster.Job
		want  want
	}{
		"with no deadline nothing is rented": {queue: []cluster.Job{waiting("1", 0)}, want: want{"1": spare}},
		"own nodes come first":               {idle: true, watch: config.Watch{Policy: sla.Performance}, queue: []cluster.Job{waiting("1", 0), waiting("2", 0)}, want: want{"1": unchanged, "2": pressing}},
		"only the overflow is rented for": {
			queue: []cluster.Job{waiting("9", 130), waiting("10", 130), waiting("11", 130), waiting("12", 160)},
			want:  want{"9": spare, "10": spare, "11": timed, "12": spare},
		},
		"priority goes before age": {queue: []cluster.Job{waiting("1", 100), waiting("2", 0, func(j *cluster.Job) { j.Priority = 2 })}, want: want{"1": timed, "2": spare}},
		"the last moment":          {queue: []cluster.Job{waiting("1", 31)}, want: want{"1": pressing}},
		"max_wait stands in":       {watch: config.Watch{MaxWait: time.Hour}, queue: []cluster.Job{waiting("1", 0), waiting("2", 600)}, want: want{"1": timed, "2": spare}},
		"an array inherits a deadline": {
			queue: []cluster.Job{
				waiting("1", 0, func(j *cluster.Job) { j.Index = "0" }),
				waiting("2", 0, func(j *cluster.Job) { j.After = []string{"1"} }), waiting("3", 140, func(j *cluster.Job) { j.After = []string{"2"} }),
			},
			want: want{"1_0": timed},
		},
		"no budget covers no limit":    {queue: []cluster.Job{waiting("1", 5, func(j *cluster.Job) { j.Limit = 0 })}, want: want{"1": spare}},
		"too large for the own nodes":  {idle: true, queue: []cluster.Job{waiting("1", 600, func(j *cluster.Job) { j.Need.CPUs = 2 })}, want: want{"1": timed}},
		"room that Slurm does not use": {idle: true, seen: time.Minute, queue: []cluster.Job{waiting("1", 600)}, want: want{"1": timed}},
		"room that has just come free": {idle: true, queue: []cluster.Job{waiting("1", 600, func(j *cluster.Job) { j.Eligible = now.Add(-time.Hour) })}, want: want{"1": none}},
		"no node would help": {
			queue: []cluster.Job{
				waiting("1", 40, func(j *cluster.Job) { j.Reason = "QOSMaxJobsPerUserLimit" }), waiting("2", 40, func(j *cluster.Job) { j.Priority = 0 }),
				waiting("3", 40, func(j *cluster.Job) { j.Particular = true }), waiting("4", 40, func(j *cluster.Job) { j.Reservation = "course" }),
				waiting("5", 40, func(j *cluster.Job) { j.Partitions = []string{"other"} }),
				waiting("6", 40, func(j *cluster.Job) { j.Name = "spillway-ab-1-1.slot" }),
			},
			want: want{},
		},
	} {
		if c.watch.Partition = "p"; !c.idle {
			c.queue = append(c.queue, cluster.Job{State: cluster.Running, Nodes: "own", Need: core, Limit: time.Hour, End: now.Add(time.Hour)})
		}
		nodes := []cluster.Node{
			{Name: "own", Partition: "p", Resources: core}, {Name: "spillway-ab-1-1", Partition: "p", Resources: core},
			{Name: "broken", Partition: "p", Resources: core, States: []string{"idle", "drain"}},
		}
		got, o := want{}, outlook{Watch: c.watch, boot: time.Minute}
		o.assess(now.Add(-c.seen), c.queue, nodes)
		for _, d := range o.assess(now, c.queue, nodes) {
			got[d.ID()] = d.urgency
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
