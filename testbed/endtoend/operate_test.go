//go:build clouds && linux

package endtoend

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/pools/purge"
	"github.com/spillway/spillway/providers/ec2/ec2test"
)

func (p *process) expectOutput(t *testing.T, status int, patterns ...string) {
	t.Helper()
	p.expect(t, status)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(p.stdout.Bytes()) {
			t.Errorf("it did not print %q", pattern)
		}
	}
}

func TestFromCredentialsToAQuote(t *testing.T) {
	// With no deadline this policy uses both pools, however fast this machine is rated.
	s := newSite(t, map[string]string{"job.yaml": "policy: performance\ntasks: [{id: a, each: {n: 1..200}, runtime: 10m}]"})
	s.setEC2(ec2test.Conditions{Prices: map[string]float64{"c7i.large": 0.09}, SpotPrices: map[string]float64{"c7i.large": 0.03}})
	s.start(t, "init").expectOutput(t, 0, "project batch", "EC2 in us-east-1")
	written, err := os.ReadFile(filepath.Join(s.dir, "spillway.yaml"))
	must(t, err)
	s.write(t, "spillway.yaml", "worker_listen: 127.0.0.1:0\n"+strings.ReplaceAll(string(written), "# callback: head.example.org", "callback: 127.0.0.1"))

	doctor := s.start(t, "doctor", "--boot")
	doctor.expectOutput(t, 0, `plans use +m1.xlarge: 8 cores`, `c7i.large: 2 cores, 4.0 GiB, .* 0.09 an hour\n`,
		`ok +boot +m1.xlarge joined .* as spillway.* rated at \d+ MIPS`, `ok +boot +c7i.large joined .* it cost 0.* rated at`)
	s.expectEmpty(t)

	s.locked(func() { s.hook = func(c call) { t.Errorf("planning has called %+v", c) } })
	s.start(t, "plan", "job.yaml").expectOutput(t, 0, "m1.xlarge", "c7i.large")
}

func TestARunCorrectsWhatWasGuessed(t *testing.T) {
	s := newSite(t, map[string]string{
		"spillway.yaml": "wan_bandwidth: 10kB/s\n" + onLoopback +
			"- {name: aws, provider: ec2, callback: 127.0.0.1, boot: 10m, max_vms: 1, types: [{name: c6i.large, cpus: 2, mips: 7, price: 0.085}]}\n",
		"job.yaml": "budget: 1\ntasks: [{id: a, run: head -c 9000000 /dev/urandom > big, outputs: [big]}]",
	})
	cache := t.TempDir()
	s.env = append(s.env, "XDG_CACHE_HOME="+cache)
	t.Setenv("XDG_CACHE_HOME", cache)
	s.startRun(t).expect(t, 0)
	cfg, err := config.Load(filepath.Join(s.dir, "spillway.yaml"))
	must(t, err)
	rating.Apply(cfg)
	if pool := cfg.Cloud.Pools[0]; cfg.Cloud.WAN < 1e5 || pool.Boot > 300 || pool.Types[0].MIPS != 7 {
		t.Errorf("the next run starts from %+v", cfg.Cloud)
	}
	s.expectEmpty(t)
}

func TestDoctorShowsWhyAVMDidNotJoin(t *testing.T) {
	s := newSite(t, map[string]string{"spillway.yaml": onLoopback + awsPool + "setup: echo no such package; false, " + smallAWS})
	s.start(t, "doctor", "--boot").expectOutput(t, 1, `failed +boot`, `\| no such package`)
	if launches := s.aws.Calls("RunInstances"); len(launches) != 3 { // the stranger's, a dry run and one VM
		t.Errorf("there were %d launches", len(launches))
	}
	s.expectEmpty(t)
}

func TestPurgeSparesTheLivingAndNeedsNoState(t *testing.T) {
	addStranger(t)
	s := newSite(t, map[string]string{
		"spillway.yaml": onLoopback + labPool + smallLab + awsPool + "max_vms: 1, types: [c6i.large]}\n",
		"job.yaml":      "policy: performance\nbudget: 1\ntasks: [{id: a, each: {n: 1..3}, run: sleep 600, runtime: 10m}]",
	})
	s.setEC2(ec2test.Conditions{Prices: map[string]float64{"c6i.large": 0.085}})
	run := s.startRun(t)
	await(t, "a VM in each cloud", func() bool { return len(s.aws.VMs()) == 2 && len(s.nova.servers()) == 1 })
	living := s.start(t, "purge", "--yes", "--settle", "0s", "--json")
	living.expect(t, 0, "a run or service is using them")
	var vms []purge.VM
	must(t, json.Unmarshal(living.stdout.Bytes(), &vms))
	installation := ""
	for _, vm := range vms {
		if vm.Fate == purge.InUse {
			installation = vm.Installation
		}
	}
	if purge.Count(vms, purge.InUse) != 2 || purge.Count(vms, purge.Foreign) != len(vms)-2 {
		t.Fatalf("purge has found %+v", vms)
	}

	run.kill()
	s.start(t, "purge").expectOutput(t, 1, `lab +`+installation, `aws +`+installation, "removed 0 VMs")
	must(t, os.RemoveAll(filepath.Join(s.dir, ".spillway")))
	s.start(t, "purge", "--yes", "--settle", "0s").expectOutput(t, 0, installation+" +2 VMs in aws, lab", "removed 0 VMs")
	s.start(t, "purge", "--yes", "--settle", "0s", "--installation", installation).expectOutput(t, 0, "removed 2 VMs")
	s.expectEmpty(t)
}
