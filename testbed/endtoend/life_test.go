//go:build clouds && linux

package endtoend

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/providers/ec2/ec2test"
	"github.com/spillway/spillway/testbed/guest"
	"github.com/spillway/spillway/testbed/lab"
)

const (
	fuse      = 15 * time.Second
	shortFuse = "self_destruct: 15s, "
	oneTask   = "budget: 1\ntasks: [{id: a, run: echo done > out, outputs: [out], runtime: 1s}]"
	longTask  = "budget: 1\ntasks: [{id: a, run: sleep 600, runtime: 10m}]"
)

func TestWhatMayBefallAVM(t *testing.T) {
	tests := map[string]func(*testing.T){}
	add := func(name, pools, job string, test func(*testing.T, *site)) {
		s := newSite(t, map[string]string{"spillway.yaml": onLoopback + pools, "job.yaml": job})
		tests[name] = func(t *testing.T) { test(t, s) }
	}
	add("a silent controller's instance destroys itself", awsPool+shortFuse+smallAWS, longTask, silentController)
	add("so does one that is still being set up", awsPool+shortFuse+"setup: sleep 600, "+smallAWS, oneTask, silentController)
	add("a dead controller's server powers off", labPool+shortFuse+smallLab, longTask, deadController)
	add("and is removed if it is paid for", labPool+shortFuse+"max_vms: 1, "+strings.Replace(smallLab, "max: 1", "price: 0.1", 1), longTask, undertaker)
	add("an instance that cannot be stopped destroys itself", awsPool+smallAWS, oneTask, expiredCredentials)
	add("tasks are unprivileged", awsPool+"setup: "+probingSetup+", "+smallAWS, probingJob, unprivileged)
	add("a failing setup pauses the pool", awsPool+"setup: 'echo no such package; exit 100', "+smallAWS, oneTask, failingSetup)
	add("a wrong image stops the run", awsPool+"image: ami-00000000, "+smallAWS, oneTask, wrongImage)
	add("spot notice moves the work", awsPool+strings.Replace(smallAWS, "price:", "spot_price: 0.01, price:", 1), secondTryJob, spotNotice)
	add("work outlasts a restart of the service", awsPool+smallAWS, outlastingJob, restart)
	add("a run resumes", awsPool+smallAWS, resumingJob, resume)
	together(t, len(tests), tests)
}

// A stopped process closes no connection, like a machine that has lost power.
func silentController(t *testing.T, s *site) {
	run := s.startRun(t)
	_, g := s.awaitInstance(t)
	select {
	case <-g.Ended():
		t.Fatalf("it ended while its controller was well: %s", g.Console())
	case <-time.After(2 * fuse):
	}
	must(t, run.Process.Signal(syscall.SIGSTOP))
	silent := time.Now()
	await(t, "the instance to go", func() bool { return len(s.aws.VMs()) == 1 })
	took := time.Since(silent)
	t.Logf("it went after %.1f s", took.Seconds())
	if !g.PoweredOff() || took > 2*fuse {
		t.Errorf("it went after %s, and printed: %s", took, g.Console())
	}
	s.expectEmpty(t)
}

func deadController(t *testing.T, s *site) {
	run := s.startRun(t)
	await(t, "the task to start", func() bool { return strings.Contains(run.said(), "1 running") })
	run.kill()
	await(t, "the server to power off", func() bool {
		for _, status := range s.nova.servers() {
			return status == "SHUTOFF"
		}
		return false
	})
	s.write(t, "job.yaml", oneTask)
	s.startRun(t).expect(t, 0)
	s.expectEmpty(t)
}

func undertaker(t *testing.T, s *site) {
	run := s.startRun(t)
	await(t, "the task to start", func() bool { return strings.Contains(run.said(), "1 running") })
	run.kill()
	await(t, "the server to go", func() bool { return len(s.nova.servers()) == 0 })
	await(t, "the undertaker to end", func() bool {
		return !slices.ContainsFunc(lab.Processes(), func(p lab.Process) bool {
			return strings.Contains(p.Command, "worker undertake") && strings.Contains(p.Command, s.dir)
		})
	})
	s.expectEmpty(t)
}

func expiredCredentials(t *testing.T, s *site) {
	s.setEC2(ec2test.Conditions{Hook: func(c ec2test.Call) *ec2test.Fault {
		if len(s.aws.VMs()) > 1 && !c.Done {
			return &ec2test.Fault{Status: http.StatusBadRequest, Code: "RequestExpired", Message: "Request has expired."}
		}
		return nil
	}})
	run := s.startRun(t)
	_, g := s.awaitInstance(t)
	await(t, "the instance to power off", g.PoweredOff)
	run.expect(t, 0, "could not stop the VM", "aws sso login")
	s.expectFile(t, "out", "done\n")
	s.expectEmpty(t)
}

const (
	askMetadata  = "curl -s -o /dev/null http://" + guest.MetadataHost
	probingSetup = `"` + askMetadata + `\ncat > /opt/note <<'END'\nit's $(not) run\nEND"`
	probingJob   = `
budget: 1
tasks:
  - id: a
    runtime: 1s
    outputs: [out]
    run: |
      { id -un; cat /opt/note
        ` + askMetadata + ` || echo no metadata
        cat /var/lib/cloud/instance/user-data || echo no user-data
        ls /proc/$PPID/fd || echo no descriptors
        cat /proc/$PPID/maps || echo no memory
        test -w /opt/spillway/spillway || echo no program
        ls /proc/self/fd | wc -l
      } > out
`
)

func unprivileged(t *testing.T, s *site) {
	s.startRun(t).expect(t, 0)
	s.expectFile(t, "out", "spillway\nit's $(not) run\nno metadata\nno user-data\nno descriptors\nno memory\nno program\n4\n")
	s.expectEmpty(t)
}

func failingSetup(t *testing.T, s *site) {
	s.startRun(t).expect(t, 1, "pool aws: paused", "setup script exited with status 100", "| no such package")
	kept, _ := filepath.Glob(filepath.Join(s.dir, ".spillway/logs/*/*.console.log"))
	if launches := len(s.aws.Calls("RunInstances")) - 1; launches != 3 || len(kept) != 3 {
		t.Errorf("%d instances were launched, and these consoles kept: %v", launches, kept)
	}
	s.expectEmpty(t)
}

func wrongImage(t *testing.T, s *site) {
	s.startRun(t).expect(t, 1, "pool aws: bad configuration", "image")
	s.expectEmpty(t)
}

const secondTryJob = `
budget: 1
deadline: 1h
tasks: [{id: a, run: 'test $SPILLWAY_ATTEMPT = 2 || sleep 600; echo done > out', outputs: [out], runtime: 1m}]`

func spotNotice(t *testing.T, s *site) {
	run := s.startRun(t)
	_, g := s.awaitInstance(t)
	await(t, "the task to start", func() bool { return strings.Contains(run.said(), "1 running") })
	g.metadata.Interrupt(time.Now().Add(2 * time.Minute))
	run.expect(t, 0, "the cloud has given notice")
	s.expectFile(t, "out", "done\n")
	s.expectEmpty(t)
}

const outlastingJob = `
budget: 1
tasks: [{id: a, run: 'echo begun; sleep 15; echo $SPILLWAY_ATTEMPT > out', outputs: [out], runtime: 15s}]`

// The task ends, and has to hand in its output, while there is no service.
func restart(t *testing.T, s *site) {
	first := s.startService(t)
	s.awaitService(t, first)
	s.start(t, "submit", "job.yaml").expect(t, 0)
	await(t, "the task to start", func() bool {
		logs, _ := filepath.Glob(filepath.Join(s.dir, ".spillway/logs/*/*.log"))
		return len(logs) > 0
	})
	first.kill()
	time.Sleep(35 * time.Second)
	second := s.startService(t)
	s.awaitService(t, second)
	s.collect(t, second)
	s.expectFile(t, "out", "1\n")
	if launches := len(s.aws.Calls("RunInstances")) - 1; launches != 1 {
		t.Errorf("%d instances were launched", launches)
	}
	s.expectEmpty(t)
}

const resumingJob = `
budget: 1
tasks:
  - {id: note, run: echo once >> notes, runtime: 1s}
  - {id: copy, run: cat source > copy, inputs: [source], outputs: [copy], runtime: 1s}
  - {id: last, needs: [note, copy], run: 'grep -q yes go && cat notes copy > out', inputs: [go], outputs: [out], runtime: 1s}`

func resume(t *testing.T, s *site) {
	s.write(t, "notes", "first\n")
	var kept []int
	for _, step := range []struct {
		source, goOn string
		status       int
	}{{"old\n", "no", 1}, {"new\n", "no", 1}, {"new\n", "yes", 0}} {
		s.write(t, "source", step.source)
		s.write(t, "go", step.goOn)
		kept = append(kept, s.startRun(t).summary(t, step.status).Kept)
		s.expectFile(t, "copy", step.source)
		must(t, os.Remove(filepath.Join(s.dir, "copy")))
	}
	if !slices.Equal(kept, []int{0, 1, 2}) {
		t.Errorf("the runs kept %v results", kept)
	}
	s.expectFile(t, "out", "first\nonce\nnew\n")
	if aside, _ := filepath.Glob(filepath.Join(s.dir, ".spillway-replaced/*/*")); len(aside) != 1 || filepath.Base(aside[0]) != "notes" {
		t.Errorf("these were set aside: %v", aside)
	}
	must(t, filepath.WalkDir(filepath.Join(s.dir, ".spillway/files"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "format" {
			t.Errorf("the finished job has left %s", path)
		}
		return err
	}))
	s.expectEmpty(t)
}
