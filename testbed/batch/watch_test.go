//go:build engines && linux

package batch

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSlurmsJobs(t *testing.T) {
	together(t, map[string]func(*site){
		"snakemake makes the cluster grow and shrink": snakemake,
		"own nodes first, and within the budget":      deadlines,
	})
}

func snakemake(s *site) {
	workflow, err := os.ReadFile("../../examples/slurm/Snakefile")
	s.must(err)
	s.write("Snakefile", string(workflow))
	s.configure("watch: {partition: flow, policy: performance, budget: 100}", rentedPool("flow", 2, 2))
	service := s.serve()
	s.start("spillway doctor").expect(0, "slurm.conf allows them", "every job in flow has a time limit")
	s.shell(asAda + "snakemake --jobs 4 --latency-wait 60 --cluster 'sbatch -p flow'")
	if got := s.read("total.txt"); got != "9592\n" || s.most < 2 {
		s.Errorf("the total is %q, from %d nodes at most", got, s.most)
	}
	s.awaitEmpty()
	service.stop(syscall.SIGTERM)
}

// The budget pays for 1,000 s. Slurm's only node in the partition has one core.
func deadlines(s *site) {
	if now := time.Now().UTC(); now.Add(10*time.Minute).Month() != now.Month() {
		s.Skip("the budget is renewed when the month ends")
	}
	const fuse = 30 * time.Second
	s.configure("watch: {partition: mixed, budget: 10}", rentedPool("mixed", 1, 2)+"\n    self_destruct: "+fuse.String())
	service := s.serve()
	first := s.sbatch("-p mixed -t 60 --deadline now+2hours", s.gate("first"))
	s.awaitFile("first")
	patient := s.sbatch("-p mixed -t 5", "true")
	inTime := s.sbatch("-p mixed -t 5 --deadline now+3hours", "true")
	tooDear := s.sbatch("-p mixed -t 30 --deadline now+40minutes", "true")
	service.awaitSaying("job " + tooDear + " got no node")
	if calls := s.aws.Calls("RunInstances"); len(calls) > 0 || s.job(first) != "RUNNING small" {
		s.Fatalf("%d VMs were started, and the first job is %s", len(calls), s.job(first))
	}

	// The parent has no deadline but its child's.
	parent := s.sbatch("-p mixed -t 9", s.gate("parent"))
	child := s.sbatch("-p mixed -t 2 --deadline now+30minutes -d afterok:"+parent, "true")
	s.awaitFile("parent")
	node := s.nodes()[0]
	s.shell("spillway status")
	s.start("spillway events --json").expect(0, "slurm:mixed")
	intruder := s.sbatch("-p mixed -t 600 --reservation "+node, "sleep 600")
	s.await("a job that came by itself to be turned out", func() bool { return strings.HasPrefix(s.job(intruder), "CANCELLED") })

	service.stop(syscall.SIGKILL)
	select {
	case <-s.vm(node).Ended():
		s.Fatal("with no service, the node has powered off under a job")
	case <-time.After(fuse + 3*time.Second):
	}
	service = s.serve() // which has no use for the node, and must still leave it
	s.await("the node to drain", func() bool { return strings.HasPrefix(s.shell("sinfo -h -p mixed -o %T -n "+node), "draining") })
	if got := s.job(parent); got != "RUNNING "+node || s.vm(node).PoweredOff() {
		s.Errorf("the parent is %s", got)
	}
	s.write("parent.go", "")
	s.awaitEmpty()
	if got := s.job(parent); !strings.HasPrefix(got, "COMPLETED") || s.read("parent") != "ada\n" {
		s.Errorf("the parent is %s, after the starts %q", got, s.read("parent"))
	}

	// What the last service set aside still counts, so the rest is left to the partition's own node.
	service.awaitSaying("got no node")
	s.write("first.go", "")
	for _, id := range []string{patient, inTime, tooDear, child} {
		s.await("job "+id+" to end", func() bool { return !strings.Contains(s.job(id), "ING") })
		if got := s.job(id); got != "COMPLETED small" && (id != child || !strings.HasPrefix(got, "COMPLETED")) {
			s.Errorf("job %s is %s", id, got)
		}
	}
	s.awaitEmpty()
	service.stop(syscall.SIGTERM)
}
