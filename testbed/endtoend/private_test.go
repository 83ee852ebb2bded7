//go:build clouds && linux

package endtoend

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/providers/ec2/ec2test"
)

const largeAWS = "max_vms: 3, types: [{name: c6i.2xlarge, cpus: 8, memory: 16GiB, mips: 1000, price: 0.34}]}\n"

// Each of these has a service of its own, and they leave the hosts room for one another.
func TestPeoplesVMsSleepAndReturnAndALeaseLivesItsLife(t *testing.T) {
	c := newCampus(t)
	boots, tests := map[string]func(*testing.T){}, map[string]func(*testing.T){}
	var mortals []*sleeper
	for _, method := range []string{"shelve", "snapshot"} {
		called, killed := newSleeper(t, c, method+"-called", method), newSleeper(t, c, method+"-killed", method)
		boots["boot "+called.name], boots["boot "+killed.name] = called.boot, killed.boot
		tests[called.name], tests[killed.name] = called.returnsByConnectionAndByTimer, killed.outlastsAKillAtEachStep
		mortals = append(mortals, called)
	}
	m := &metered{site: newStewardedSite(t, labPool+smallLab, ""), campus: c}
	boots["boot metered"], tests["prometheus"] = m.boot, m.isJudgedByPrometheus
	s := newStewardedSite(t, labPool+smallLab+awsPool+largeAWS, "  recycling: {takes: 10s}\n  leases: {keep_disks: 1h, warning: 1h}\nservice: {spending_limit: 3}\n")
	tests["lease"] = func(t *testing.T) {
		service := s.serve(t)
		aLeaseBursts(t, s)
		aLeaseLives(t, s, c, service)
	}
	if together(t, len(boots), boots); t.Failed() {
		return
	}
	before := c.inventory(t)
	if together(t, len(tests), tests); !t.Failed() {
		for _, mortal := range mortals {
			before = slices.DeleteFunc(before, func(item string) bool { return slices.Contains(mortal.deleted, item) })
		}
		c.expectInventory(t, before)
		s.expectEmpty(t)
	}
}

func aLeaseLives(t *testing.T, s *site, c *campus, service *process) {
	t.Helper()
	var first atomic.Pointer[string] // the id of the node that came up while the other was refused
	s.nova.screen.Store(new(func(r *http.Request, body []byte) int {
		if r.Method != http.MethodPost || !bytes.Contains(body, []byte(`"class-2"`)) || first.Load() != nil {
			return 0
		}
		if !bytes.Contains(body, []byte("hypervisor_hostname")) { // the last try is for any host
			await(t, "the other node", func() bool { return len(c.named(t, "class-1")) > 0 })
			first.Store(&c.named(t, "class-1")[0])
		}
		return http.StatusForbidden
	}))
	l := answerTo[client.Lease](t, s, booting("m1.small", "lease create class --nodes 2 --duration 20s --deadline 1h")...)
	id := l.ID
	if l.Rung != client.RungFree {
		t.Errorf("with room to spare, the lease is %+v", l)
	}
	s.awaitLease(t, id, "set back", func(l client.Lease) bool { return strings.Contains(l.Why, "will be tried again") })
	c.awaitStatus(t, *first.Load(), "DELETED")

	s.awaitEvent(t, client.EventLeaseStarted, "lease "+id)
	s.awaitEvent(t, client.EventLeaseEnding, "its disks are then kept for 1h")
	service.kill()
	s.serve(t)
	l = s.awaitLeaseState(t, id, client.LeaseEnded)
	if len(l.Machines) != 2 || len(l.Machines[0].Addresses) == 0 || l.KeptUntil.IsZero() || l.Spent != 0 {
		t.Fatalf("the lease ended as %+v", l)
	}
	for _, node := range l.Machines {
		c.awaitStatus(t, node.ID, "SHELVED_OFFLOADED")
	}
	await(t, "the kept disks to be booted again", func() bool {
		_, answered := ask(t, s, func(ctx context.Context, c *client.Client) (client.Lease, error) {
			return c.ExtendLease(ctx, id, client.Extension{By: "1h"})
		})
		return answered
	})
	s.awaitLeaseState(t, id, client.LeaseRunning)
	for _, node := range l.Machines {
		c.awaitStatus(t, node.ID, "ACTIVE")
	}
	s.do(t, "lease", "release", id, "--delete-disks")
	s.awaitLeaseState(t, id, client.LeaseGone)
}

// The hosts could never hold three of these.
func aLeaseBursts(t *testing.T, s *site) {
	t.Helper()
	s.setEC2(ec2test.Conditions{DiskPrice: 0.08})
	large := booting("m1.xlarge", "lease create --nodes 3 --duration 1h --now")
	public := func(budget string) []string {
		return append(slices.Clone(large), "--budget", budget, "--public-image", "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64")
	}
	s.start(t, large...).expect(t, 3, "a budget of", "would rent c6i.2xlarge")
	s.start(t, public("0.5")...).expect(t, 3, "a budget of")
	l := answerTo[client.Lease](t, s, append(public("2"), "--wait")...)
	if l.Rung != client.RungBurst || l.Pool != "aws" || l.State != client.LeaseRunning || l.Expected <= 3*0.34 || l.Expected > 2 || len(s.aws.VMs()) != 1+3 {
		t.Fatalf("the lease is %+v, and EC2 has %d instances", l, len(s.aws.VMs()))
	}
	s.start(t, public("2")...).expect(t, 3, "spending limit", "may have 1")
	s.do(t, "lease", "release", l.ID)
	await(t, "the instances to stop", func() bool {
		return !slices.ContainsFunc(s.aws.VMs()[1:], func(vm ec2test.VM) bool { return !vm.Stopped })
	})
	s.do(t, "lease", "release", l.ID, "--delete-disks")
	s.awaitLeaseState(t, l.ID, client.LeaseGone)
}

// fill boots servers of a flavor, with a tag, on one host.
func (c *campus) fill(t *testing.T, host, flavor string, load int, names ...string) (ids []string) {
	t.Helper()
	boots := map[string]func(*testing.T){}
	ids = make([]string, len(names))
	for i, name := range names {
		boots["boot "+name] = func(t *testing.T) {
			s := c.boot(t, flavor, servers.CreateOpts{Name: name, Tags: []string{"campus"}, Metadata: loadOf(load), HypervisorHostname: host})
			if ids[i] = s.ID; s.Status != "ACTIVE" {
				t.Errorf("it is %s: %+v", s.Status, s.Fault)
			}
		}
	}
	if together(t, len(boots), boots); t.Failed() {
		t.FailNow()
	}
	return ids
}

func TestIdleNeighboursLetAVMInAndBusyOnesKeepItOut(t *testing.T) {
	c := newCampus(t)
	c.raiseRatio(t, 4)
	s := newStewardedSite(t, labPool+"types: [{name: m1.large, cpus: 4, memory: 4GiB, mips: 1000, max: 1}]}\n", watchful)
	left := c.fill(t, "compute1", "m1.xlarge", 100, "left")[0]
	c.fill(t, "compute2", "m1.xlarge", 100, "right")
	service := s.serve(t)
	awaitHosts := func(what string, are func([]client.Host) bool) {
		await(t, "the hosts to be "+what, func() bool {
			page, answered := ask(t, s, func(ctx context.Context, c *client.Client) (client.Page[client.Host], error) {
				return c.Hosts(ctx, client.HostQuery{})
			})
			return answered && are(page.Items)
		})
	}
	awaitHosts("busy", func(h []client.Host) bool { return h[0].Used.CPUs > 7 && h[1].Used.CPUs > 7 && h[0].Ceiling.CPUs == 32 })
	create := booting("m1.small", "vm create newcomer --wait")
	s.start(t, create...).expect(t, 3, "no host has room")

	// A VM that has once been busy is not soon trusted, so an idle one takes the place of one.
	must(t, servers.Delete(c.ctx, c.Compute, left).Err)
	c.awaitStatus(t, left, "DELETED")
	idle := c.fill(t, "compute1", "m1.xlarge", 0, "idle")[0]
	awaitHosts("idle in part", func(h []client.Host) bool { return h[0].Booked.CPUs == 8 && h[0].Forecast.CPUs < 6.5 })
	a := answerTo[client.Admission](t, s, create...)
	if host := c.server(t, a.Guest.Server).HypervisorHostname; a.Rung != client.RungOverbook || a.Guest.State != client.GuestActive || host != "compute1" {
		t.Errorf("the newcomer is on %s, by %+v", host, a)
	}
	awaitHosts("overbooked", func(h []client.Host) bool { return h[0].Booked.CPUs == 9 && h[0].Physical.CPUs == 8 })
	s.do(t, "vm", "delete", "newcomer", "--yes")
	c.awaitStatus(t, a.Guest.Server, "DELETED")
	s.stop(t, service)

	restarted := time.Now()
	service = s.serve(t)
	awaitHosts("remembered", func(h []client.Host) bool { return len(h[0].History) > 0 && h[0].History[0].Time.Before(restarted) })
	aWorkerLeavesAnOverloadedHost(t, s, c, idle)
	s.stop(t, service)
}

func TestAShortCampusWeek(t *testing.T) {
	c := newCampus(t)
	s := newStewardedSite(t, labPool+"types: [{name: m1.medium, cpus: 2, memory: 2GiB, mips: 1000, max: 1}]}\n"+awsPool+smallAWS,
		watchful+"  tags: [campus]\n  owners: {batch: ana}\n  recycling: {idle_for: 5s, takes: 20s}\n  leases: {keep_disks: 0s}\n")
	names := []string{"pinned", "desk-1", "busy", "desk-2", "desk-3", "nightly"}
	ids := append(c.fill(t, "compute1", "m1.large", 0, names[:2]...), c.fill(t, "compute2", "m1.medium", 0, names[2:]...)...)
	must(t, servers.UpdateMetadata(c.ctx, c.Compute, ids[2], loadOf(50)).Err)
	failed := c.boot(t, "m1.medium", servers.CreateOpts{Name: "unaided"})
	if failed.Status != "ERROR" || !strings.Contains(failed.Fault.Message, "No valid host") {
		t.Fatalf("on full hosts a boot gave %s, %+v", failed.Status, failed.Fault)
	}
	must(t, servers.Delete(c.ctx, c.Compute, failed.ID).Err)
	if report := s.do(t, "doctor"); !strings.Contains(report, "cpu_allocation_ratio") || !strings.Contains(report, "CPU time can be read") {
		t.Errorf("the doctor says:\n%s", report)
	}

	service := s.serve(t)
	s.do(t, "vm", "pin", "pinned")
	if g := s.awaitState(t, "pinned", client.GuestActive); g.Owner != "ana" || !g.Pinned {
		t.Errorf("the project's pinned VM is %+v", g)
	}
	must(t, servers.Stop(c.ctx, c.Compute, ids[5]).Err)
	s.awaitState(t, "nightly", client.GuestStopped)
	candidates := []string{"desk-1", "desk-2", "desk-3", "nightly"}
	for _, name := range candidates {
		s.awaitIdle(t, name)
	}
	if run := answerTo[client.DryRun](t, s, "vm", "recycle", "--dry-run"); len(run.Guests) != len(candidates) {
		t.Errorf("the candidates are %+v, and should leave out the pinned VM and the busy one", run)
	}
	if run := answerTo[client.DryRun](t, s, "vm", "recycle", "--dry-run", "--flavor", "m1.medium"); len(run.Guests) != 1 || run.Guests[0].Name != "nightly" {
		t.Errorf("a dry run gave %+v, and the stopped VM should go first", run)
	}
	if a := answerTo[client.Admission](t, s, booting("m1.medium", "vm create notebook --wait")...); a.Rung != client.RungRecycle || a.Guest.State != client.GuestActive || !a.Guest.Pinned {
		t.Fatalf("with CloudGC a boot gave %+v", a)
	}
	s.awaitState(t, "nightly", client.GuestAsleep)

	s.write(t, "job.yaml", "deadline: 30m\nbudget: 1\ntasks:\n  - {id: sum, run: sleep 10; echo 42 > sum, outputs: [sum], cpus: 2, runtime: 10s}\n")
	lease := answerTo[client.Lease](t, s, booting("m1.medium", "lease create class --duration 10s --now")...)
	s.do(t, "wakeup", "add", "@every 1m", "nightly", "--zone", "UTC", "--ahead", "50s", "--stay", "1h")
	s.do(t, "submit", "job.yaml")
	await(t, "why to name the rung", func() bool {
		why, _ := ask(t, s, func(ctx context.Context, c *client.Client) (client.Explanation, error) { return c.Why(ctx, "1", "") })
		return strings.Contains(fmt.Sprint(why), "on the rung")
	})
	t.Log(s.do(t, "why", "1"))
	s.awaitEvent(t, client.EventVMWoken, "nightly is running again, since wakeup")
	s.awaitEvent(t, client.EventLeaseStarted, "lease "+lease.ID)
	await(t, "the task to start", func() bool {
		job, _ := ask(t, s, func(ctx context.Context, c *client.Client) (client.Job, error) { return c.Job(ctx, "1") })
		return job.Tasks.Running+job.Tasks.Done > 0
	})
	service.kill()
	service = s.serve(t)
	if job := answerTo[client.Job](t, s, "wait", "1"); job.Spent != 0 || job.Finish.After(job.Deadline) || lease.Rung != client.RungRecycle {
		t.Errorf("the job ended as %+v, and the lease's rung was %s", job, lease.Rung)
	}
	s.do(t, "fetch", "1")
	s.expectFile(t, "sum", "42\n")
	s.awaitLeaseState(t, lease.ID, client.LeaseGone)
	s.stop(t, service)

	s.expectEmpty(t)
	for i, id := range ids {
		if status := c.server(t, id).Status; status != "ACTIVE" && (!strings.HasPrefix(names[i], "desk") || !strings.HasPrefix(status, "SH")) {
			t.Errorf("%s is %s", names[i], status)
		}
	}
}
