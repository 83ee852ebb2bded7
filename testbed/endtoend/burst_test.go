//go:build clouds && linux

package endtoend

import (
	"fmt"
	"strings"
	"testing"
)

const (
	onLoopback = "worker_listen: 127.0.0.1:0\npools:\n"
	labPool    = "- {name: lab, provider: openstack, callback: 127.0.0.1, boot: 10s, "
	awsPool    = "- {name: aws, provider: ec2, callback: 127.0.0.1, boot: 5s, billing: {minimum: 1s}, "
	smallLab   = "types: [{name: m1.small, cpus: 1, memory: 1GiB, mips: 1000, max: 1}]}\n"
	smallAWS   = "max_vms: 1, types: [{name: c6i.large, cpus: 2, memory: 4GiB, mips: 1000, price: 0.085}]}\n"
)

// The plan counts on four servers. With the stranger's there, the hosts have room for three.
// Whether the fourth is refused is not checked: Nova sometimes overfills a host when servers are
// created together.
func TestAJobFillsOpenStackAndBurstsOntoEC2(t *testing.T) {
	addStranger(t)
	const parts = 28
	s := newSite(t, map[string]string{
		"spillway.yaml": onLoopback +
			labPool + "types: [{name: m1.large, cpus: 4, memory: 4GiB, mips: 1000, max: 4}]}\n" +
			awsPool + "max_vms: 6, types: [{name: c6i.xlarge, cpus: 4, memory: 8GiB, mips: 1000, price: 0.17}]}\n",
		"factor": "7",
		"job.yaml": fmt.Sprintf(`
deadline: 150s
budget: 0.20
tasks:
  - id: part
    each: {n: 1..%d}
    run: sleep 20; echo $((n * $(cat factor))) > parts/$n
    inputs: [factor]
    outputs: [parts/$n]
    runtime: 20s
    cpus: 4
  - {id: sum, needs: [part], run: "cat parts/* | sort -n > all", outputs: [all], runtime: 1s}
`, parts),
	})
	summary := s.startRun(t).summary(t, 0)
	var want strings.Builder
	for n := 1; n <= parts; n++ {
		fmt.Fprintln(&want, 7*n)
	}
	s.expectFile(t, "all", want.String())
	s.expectFile(t, "parts/3", "21\n")
	lab, aws := summary.Pools[0], summary.Pools[1]
	if summary.Late || summary.Cost <= 0 || summary.Cost > 0.20 || lab.Tasks < parts/3 || aws.Tasks == 0 {
		t.Errorf("the summary is %+v", summary)
	}
	t.Logf("done in %.0f s for %.4f: %d tasks on OpenStack, %d on EC2", summary.Makespan, summary.Cost, lab.Tasks, aws.Tasks)
	s.expectEmpty(t)
}
