//go:build clouds && linux

package endtoend

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/client"
)

func TestAPreemptibleLeaseGivesWayAndGetsItsWholeTime(t *testing.T) {
	c := newCampus(t)
	s := newStewardedSite(t, strings.Replace(labPool, "boot: 10s", "boot: 3s", 1)+smallLab, "  recycling: {takes: 4s}\n  leases: {keep_disks: 0s}\n")
	s.serve(t)
	long := answerTo[client.Lease](t, s, booting("m1.xlarge", "lease create long --nodes 2 --duration 1h --deadline 1d --preemptible --wait")...)
	urgent := answerTo[client.Lease](t, s, booting("m1.xlarge", "lease create urgent --duration 10m --deadline 30m")...)
	s.awaitLeaseState(t, urgent.ID, client.LeaseRunning)
	s.awaitEvent(t, client.EventLeaseEnding, "suspended")
	for _, node := range long.Machines {
		c.awaitStatus(t, node.ID, "SHELVED_OFFLOADED")
	}
	s.start(t, "lease", "extend", long.ID, "1h", "--deadline", "90m").expect(t, 3)
	s.do(t, "lease", "extend", long.ID, "1h")

	s.do(t, "lease", "release", urgent.ID) // which gives its time back
	resumed := s.awaitLeaseState(t, long.ID, client.LeaseRunning)
	var hours float64
	for _, span := range resumed.Spans {
		hours += span.End.Sub(span.Start).Hours()
	}
	if len(resumed.Spans) != 2 || math.Abs(hours-2) > 0.01 {
		t.Errorf("it runs for %g hours, in %v", hours, resumed.Spans)
	}
	for _, node := range long.Machines {
		c.awaitStatus(t, node.ID, "ACTIVE")
	}
}

// aWorkerLeavesAnOverloadedHost needs room only on compute1, beside a neighbour that is idle.
func aWorkerLeavesAnOverloadedHost(t *testing.T, s *site, c *campus, neighbour string) {
	t.Helper()
	awaitJob := func(what string, is func(client.Job) bool) (job client.Job) {
		await(t, "the job to be "+what, func() (answered bool) {
			job, answered = ask(t, s, func(ctx context.Context, c *client.Client) (client.Job, error) { return c.Job(ctx, "1") })
			return answered && is(job)
		})
		return job
	}
	s.write(t, "job.yaml", "tasks: [{id: a, run: sleep 3600, runtime: 1h}]")
	s.do(t, "submit", "job.yaml")
	before := awaitJob("running", func(j client.Job) bool { return j.Tasks.Running > 0 })
	s.start(t, "why", "1").expectOutput(t, 0, `on the rung "overbook"`)
	for _, id := range append(c.named(t, "spillway-"), neighbour) { // each gets four fifths of what it wants
		must(t, servers.UpdateMetadata(c.ctx, c.Compute, id, loadOf(80)).Err)
	}
	s.awaitEvent(t, client.EventHostOverloaded, "compute1")
	awaitJob("expected later", func(j client.Job) bool { return j.Finish.Sub(before.Finish) > 5*time.Minute })
	await(t, "why to tell of it", func() bool { return strings.Contains(s.do(t, "why", "1"), "on an overloaded host take") })
	s.start(t, booting("m1.small", "vm create late")...).expect(t, 3, "no host has room")

	s.do(t, "submit", "job.yaml") // which the worker has cores to spare for
	s.do(t, "cancel", "1")
	s.awaitEvent(t, client.EventVMReleased, "compute1 is overloaded")
}
