//go:build clouds && linux

package endtoend

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// One task fits each cloud alone, and the last needs both. The bed is slow to build many servers at once.
var twoClouds = map[string]string{
	"spillway.yaml": onLoopback + strings.Replace(labPool, "10s", "60s", 1) + smallLab + awsPool + smallAWS,
	"seed":          "seed\n",
	"job.yaml": `
budget: 1
policy: performance
tasks:
  - {id: near, run: "cat seed > near; echo near >> near", inputs: [seed], outputs: [near], private_only: true, runtime: 1s}
  - {id: far, run: "cat seed > far; echo far >> far", inputs: [seed], outputs: [far], cpus: 2, runtime: 1s}
  - {id: both, run: "cat near far > both", inputs: [near, far], outputs: [both], private_only: true, runtime: 1s}
`,
}

func (s *site) expectBoth(t *testing.T) {
	t.Helper()
	s.expectFile(t, "both", "seed\nnear\nseed\nfar\n")
	s.expectEmpty(t)
}

// A point is a moment at which to kill the controller. Calls that poll count once between two
// calls that change something, and only those are told apart by whether they have taken effect.
type point struct {
	call
	changesBefore int
}

func (p point) String() string {
	when := "at"
	if p.done {
		when = "after"
	}
	return strings.ReplaceAll(fmt.Sprintf("%s %d %s %s", p.cloud, p.changesBefore, when, p.name), "/", ".")
}

// onPoints calls reached, with the site locked, at each point.
func (s *site) onPoints(reached func(point)) {
	changes := map[string]int{}
	s.locked(func() {
		s.hook = func(c call) {
			s.locked(func() {
				if c.changes || !c.done {
					reached(point{c, changes[c.cloud]})
				}
				if c.changes && c.done {
					changes[c.cloud]++
				}
			})
		}
	})
}

// killAt kills at a point the process that start returns, and reports whether it came to that.
func (s *site) killAt(at point, start func() *process) (p *process, killed *atomic.Bool) {
	killed, started := new(atomic.Bool), make(chan struct{})
	s.onPoints(func(now point) {
		if <-started; now == at && !killed.Load() {
			p.kill()
			killed.Store(true)
		}
	})
	defer close(started)
	return start(), killed
}

func TestTheControllerIsKilledAtEachCloudCall(t *testing.T) {
	addStranger(t)
	seen, s := map[point]bool{}, newSite(t, twoClouds)
	s.onPoints(func(p point) { seen[p] = true })
	s.startRun(t).expect(t, 0)
	s.expectBoth(t)
	var points map[point]bool
	s.locked(func() { points = maps.Clone(seen) })

	tests := map[string]func(*testing.T){}
	var kills atomic.Int32
	for at := range points {
		s := siteFor(t, at)
		tests["run "+at.String()] = func(t *testing.T) {
			first, killed := s.killAt(at, func() *process { return s.startRun(t) })
			if await(t, "the first run to end", first.hasEnded); first.ProcessState.Exited() {
				first.expect(t, 0)
			} else {
				s.startRun(t).expect(t, 0)
			}
			if s.expectBoth(t); killed.Load() {
				kills.Add(1)
			} else if at.changes {
				t.Error("the call was never made")
			}
		}
		if at.changes {
			s := siteFor(t, at)
			tests["serve "+at.String()] = func(t *testing.T) { killService(t, s, at); kills.Add(1) }
		}
	}
	together(t, 10, tests)
	t.Logf("killed at %d of %d points", kills.Load(), len(tests))
}

// siteFor spares the OpenStack bed, which is slow, where the point is one of EC2's.
func siteFor(t *testing.T, at point) *site {
	t.Helper()
	s := newSite(t, twoClouds)
	if at.cloud == "ec2" {
		s.write(t, "spillway.yaml", onLoopback+"- {name: lab, provider: local, "+smallLab+awsPool+smallAWS)
	}
	return s
}

func killService(t *testing.T, s *site, at point) {
	t.Helper()
	first, killed := s.killAt(at, func() *process { return s.startService(t) })
	s.awaitService(t, first)
	submit := s.start(t, "submit", "job.yaml")
	if strings.HasPrefix(at.name, "DELETE") { // a service keeps a free VM for minutes, unless it is stopped
		submit.expect(t, 0)
		s.start(t, "wait", "1").expect(t, 0)
		_ = first.Process.Signal(os.Interrupt) // it may have been killed by now
	}
	await(t, "the call", killed.Load)
	second := s.startService(t)
	s.awaitService(t, second)
	await(t, "the job to be submitted", submit.hasEnded)
	s.collect(t, second)
	s.expectBoth(t)
}

func (s *site) startService(t *testing.T) *process {
	t.Helper()
	return s.start(t, "serve", "--listen", "127.0.0.1:0")
}

func (s *site) awaitService(t *testing.T, service *process) {
	t.Helper()
	await(t, "the service to start", func() bool {
		status := s.start(t, "status")
		<-status.ended
		return status.ProcessState.Success() || service.hasEnded()
	})
}

// collect waits for the service's first job, fetches its outputs, and stops the service.
func (s *site) collect(t *testing.T, service *process) {
	t.Helper()
	s.start(t, "wait", "1").expect(t, 0)
	s.start(t, "fetch", "1").expect(t, 0)
	await(t, "the instances to be released", func() bool { return len(s.aws.VMs()) == 1 })
	must(t, service.Process.Signal(os.Interrupt))
	service.expect(t, 0)
}
