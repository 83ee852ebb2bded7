//go:build engines && linux

package batch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSpillwaysJobs(t *testing.T) {
	together(t, map[string]func(*site){
		"variable stars on a cluster that grows and shrinks": variableStars,
		"a node that is killed loses no work":                killedNode,
		"a partition as it is":                               ownNodes,
		"a full partition overflows":                         overflow,
	})
}

func variableStars(s *site) {
	example, err := filepath.Abs("../../examples/variable-stars/job.yaml")
	s.must(err)
	s.shell("sh -c 'mkdir -p bin plain/bin && cp " + example + " . && cp job.yaml plain && cp $(command -v stars) bin && cp bin/stars plain/bin'")
	s.shell("env -u SPILLWAY_STATE spillway run plain/job.yaml -j 48 --deadline 1h")
	s.configure("", rentedPool("cloud", 3, 8))
	s.start("spillway run job.yaml --best-effort --deadline 20s --budget 100").expect(0)
	for _, name := range []string{"out/variables.csv", "out/report.txt"} {
		if got, want := s.read(name), s.read("plain/"+name); got != want || want == "" {
			s.Errorf("%s is\n%s\nand with the built-in worker\n%s", name, got, want)
		}
	}
	if s.most < 2 || len(s.aws.VMs()) > 0 {
		s.Errorf("the cluster had %d nodes at most, and %d VMs are left", s.most, len(s.aws.VMs()))
	}
	s.awaitEmpty()
}

func killedNode(s *site) {
	s.configure("", rentedPool("cloud", 1, 2))
	s.write("job.yaml", `
budget: 100
tasks:
  - {id: before, outputs: [seen], run: "echo >> `+s.dir+`/before; find /etc /run /var -type f -readable -size -99k -exec cat {} + > seen; true"}
  - {id: during, needs: [before], outputs: [result], run: "`+s.gate("during")+`; echo done > result"}`)
	run := s.start("spillway run job.yaml")
	if account := s.awaitFile("during"); account != "ada" {
		s.Errorf("the task runs as %s", account)
	}
	s.vm(nodeOf(s.aws.VMs()[0])).Destroy()
	s.write("during.go", "")
	run.expect(0)
	if s.read("result") != "done\n" || s.read("before") != "\n" || s.read("during") != "ada\nada\n" {
		s.Errorf("the result is %q, after the starts %q and %q", s.read("result"), s.read("before"), s.read("during"))
	}
	key, err := os.ReadFile("/etc/munge/munge.key")
	s.must(err)
	if seen := s.read("seen"); strings.Contains(seen, string(key)) || !strings.Contains(seen, "SlurmctldHost") {
		s.Error("a task must be able to read slurm.conf, and not the key")
	}
	s.awaitEmpty()
}

func ownNodes(s *site) {
	s.write("job.yaml", `tasks: [{id: one, cpus: 3, memory: 200MiB, timeout: 1h, run: "echo $SLURM_JOB_ID > id; `+s.gate("one")+`"}]`)
	s.write("spillway.yaml", "worker_listen: "+head+":0\npools:"+ownPool("own", 4)+"\n    shared: true\n")
	s.start("spillway run job.yaml --state roots").expect(2, "never run as root", "accounts: {root: NAME}")
	s.start(asAda+"spillway doctor").expect(0, "version", "own has 1 node")

	run := s.start(asAda + "spillway run job.yaml")
	s.awaitFile("one")
	id := s.awaitFile("id")
	if got := s.shell("squeue -h -o '%u %C %m %l' -j " + id); got != "ada 3 200M 1:16:00" {
		s.Errorf("the task's job has %s", got)
	}
	s.shell("scancel " + id) // which is not the task's fault, and it has no retries
	s.await("a second attempt", func() bool { return s.read("one") == "ada\nada\n" })
	id = s.awaitFile("id")
	run.stop(syscall.SIGINT)
	if state := s.job(id); strings.HasPrefix(state, "RUNNING") {
		s.Errorf("after an interruption the job is %s", state)
	}

	s.write("spillway.yaml", "worker_listen: "+head+":0\nslurm: {program: /absent}\npools:"+ownPool("own", 4))
	s.start(asAda+"spillway run job.yaml").expect(1, "needs the program /absent")
	s.write("spillway.yaml", "worker_listen: "+head+":0\npools:"+ownPool("absent", 4))
	s.start(asAda+"spillway run job.yaml").expect(1, "could not be submitted", "absent")
}

func overflow(s *site) {
	s.sbatch("-p busy -c 2", s.gate("hog"))
	s.awaitFile("hog")
	s.configure("", ownPool("busy", 2)+"\n    max_wait: 3s"+rentedPool("cloud", 1, 2))
	s.write("job.yaml", `{deadline: 25s, budget: 100, tasks: [{id: one, runtime: 1s, outputs: [result], run: echo done > result}]}`)
	s.start("spillway run job.yaml --best-effort").expect(0)
	if s.read("result") != "done\n" || len(s.aws.Calls("RunInstances")) == 0 {
		s.Errorf("the result is %q", s.read("result"))
	}
	s.awaitEmpty()
}

// It stops slurmctld, so it runs by itself.
func TestRestarts(t *testing.T) {
	s := newSite(t)
	s.configure("", ownPool("own", 1)+rentedPool("cloud", 1, 2))
	s.write("job.yaml", `
policy: performance
budget: 100
tasks:
  - {id: here, private_only: true, runtime: 60s, run: "`+s.gate("here")+`"}
  - {id: there, cpus: 2, runtime: 60s, run: "`+s.gate("there")+`"}
  - {id: after, needs: [here, there], run: echo all done}`)
	service := s.serve()
	as := func(user string) string {
		token := s.shell("sh -c 'spillway token create " + user + " 2>/dev/null'")
		return "env SPILLWAY_TOKEN=" + token + " spillway "
	}
	s.start(as("carol")+"submit job.yaml").expect(1, "there is no account carol")
	s.start(as("munge")+"submit job.yaml").expect(1, "munge is not a person's")
	bob := as("bob")
	const id = "1"
	s.shell(bob + "submit job.yaml")
	s.awaitFile("here")
	s.awaitFile("there")

	service.stop(syscall.SIGKILL)
	s.write("here.go", "")
	s.must(exec.Command("scontrol", "shutdown", "slurmctld").Run())
	service = s.serve()
	s.await("the first result", func() bool { return strings.Contains(s.shell(bob+"status --json "+id), `"done": 1`) })
	s.write("there.go", "")
	s.shell(bob + "wait " + id)
	s.start(bob+"logs "+id+" after").expect(0, "all done")
	if s.read("here") != "bob\n" || s.read("there") != "bob\n" {
		s.Errorf("the starts were %q and %q", s.read("here"), s.read("there"))
	}
	s.awaitEmpty()
	service.stop(syscall.SIGTERM)
}
