//go:build engines && linux

// Package batch runs the real program on the Slurm bed, with a guest for each VM.
package batch

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/providers/ec2/ec2test"
	"github.com/spillway/spillway/testbed/guest"
)

const (
	patience = 5 * time.Minute
	head     = "10.77.0.1"
	ada, lab = 2001, 2000
)

var (
	shared, moto = os.Getenv("SPILLWAY_SLURM_BED"), os.Getenv("AWS_ENDPOINT_URL")
	program      = filepath.Join(shared, "bin", "spillway")
	guests       atomic.Int32
)

func TestMain(m *testing.M) {
	if shared == "" {
		fmt.Println("skipped: these tests run under `testbed/slurm run`")
		return
	}
	build := exec.Command("go", "build", "-trimpath", "-o", filepath.Dir(program)+"/", "../../cmd/spillway", "../../examples/variable-stars/stars")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	syscall.Umask(0) // root, ada and bob take turns in a site's folder
	m.Run()
}

// rentedPool is one whose VMs, of some cores each, join a partition. A second on one costs 0.01.
func rentedPool(partition string, vms, cores int) string {
	return fmt.Sprintf(`
  - name: aws
    provider: ec2
    engine: slurm
    partition: %s
    callback: %s
    boot: 5s
    max_vms: %d
    billing: {increment: 1s, minimum: 5s}
    setup: groupadd -g 2000 lab && useradd -u 2001 -g lab ada && useradd -u 2002 -g lab bob && useradd -u 64030 slurm
    types: [{name: c6i.large, cpus: %d, memory: 4GiB, mips: 1000, price: 36}]`, partition, head, vms, cores)
}

func ownPool(partition string, cores int) string {
	return fmt.Sprintf(`
  - name: campus
    provider: slurm
    partition: %s
    callback: %s
    types: [{name: share, cpus: %d, mips: 1000}]`, partition, head, cores)
}

// A site is a folder on the shared file system, and an EC2 of its own whose VMs are guests.
type site struct {
	testing.TB
	dir string
	env []string
	aws *ec2test.Cloud

	mu   sync.Mutex
	vms  map[string]*guest.Guest // by node name
	most int                     // nodes that Slurm has had at once
}

// together runs tests at once, however few cores there are: they mostly wait.
func together(t *testing.T, tests map[string]func(*site)) {
	t.Helper()
	var running sync.WaitGroup
	defer running.Wait()
	for name, test := range tests {
		ready := make(chan struct{})
		next := sync.OnceFunc(func() { close(ready) }) // making a site sets variables
		running.Go(func() {
			defer next()
			t.Run(name, func(t *testing.T) { s := newSite(t); next(); test(s) })
		})
		<-ready
	}
}

func newSite(t testing.TB) *site {
	t.Helper()
	s := &site{TB: t, vms: map[string]*guest.Guest{}}
	var err error
	s.dir, err = os.MkdirTemp(shared, "site") //nolint:usetesting // The nodes must see it.
	s.must(err)
	s.must(os.Chmod(s.dir, 0o777))
	t.Setenv("AWS_ENDPOINT_URL", moto)
	s.aws = ec2test.New(t)
	s.env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return !strings.HasPrefix(entry, "AWS_") })
	s.env = append(s.env, "PATH=/usr/bin:/bin", "HOME="+s.dir, "SPILLWAY_STATE="+filepath.Join(s.dir, ".spillway"))
	s.aws.Set(ec2test.Conditions{Hook: s.checkRelease})
	var hosting sync.WaitGroup
	hosting.Go(s.host)
	t.Cleanup(hosting.Wait)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func nodeOf(vm ec2test.VM) string { return vm.Tags["Name"] }

// host boots a guest for each instance, and ends either when the other has ended.
func (s *site) host() {
	key, _ := os.ReadFile("/etc/munge/munge.key")
	for over := false; !over; time.Sleep(200 * time.Millisecond) {
		instances := s.aws.VMs()
		if over = s.Context().Err() != nil; over {
			instances = nil
		}
		for _, vm := range instances {
			if g := s.vm(nodeOf(vm)); g == nil {
				s.boot(vm, key)
			} else if hasEnded(g.Ended()) {
				s.aws.End(vm.ID, ec2test.PoweredOff)
			}
		}
		s.mu.Lock()
		for name, g := range s.vms {
			if !slices.ContainsFunc(instances, func(vm ec2test.VM) bool { return nodeOf(vm) == name }) {
				g.Destroy()
			}
			if over && s.Failed() {
				s.Logf("the console of %s:\n%s", name, g.Console())
			}
		}
		s.mu.Unlock()
	}
}

func (s *site) boot(vm ec2test.VM, key []byte) {
	if bytes.Contains(vm.UserData, key) || bytes.Contains(vm.UserData, []byte("SlurmctldHost")) {
		s.Error("the user-data has the cluster's key or settings")
	}
	address := netip.AddrFrom4([4]byte{10, 77, 1, byte(guests.Add(1))})
	g, err := guest.Site{Bridge: "site", Shared: shared, FirstAccount: lab, Accounts: 3}.Boot(vm.UserData, netip.PrefixFrom(address, 16))
	if err != nil {
		s.Error(err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vms[nodeOf(vm)] = g
}

func (s *site) vm(node string) *guest.Guest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.vms[node]
}

func hasEnded(ended <-chan struct{}) bool {
	select {
	case <-ended:
		return true
	default:
		return false
	}
}

// checkRelease holds every test to this: a node has left the cluster before its VM is released.
func (s *site) checkRelease(call ec2test.Call) *ec2test.Fault {
	if call.Action != "TerminateInstances" || call.Done {
		return nil
	}
	nodes := s.nodes()
	for _, vm := range s.aws.VMs() {
		if vm.ID == call.Form.Get("InstanceId.1") && slices.Contains(nodes, nodeOf(vm)) {
			s.Errorf("%s is released while it is still a node", nodeOf(vm))
		}
	}
	return nil
}

// nodes lists those of the site's VMs that Slurm has.
func (s *site) nodes() []string {
	out, _ := exec.Command("sinfo", "-h", "-N", "-p", "cloud", "-o", "%N").Output()
	nodes := slices.DeleteFunc(strings.Fields(string(out)), func(node string) bool { return s.vm(node) == nil })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.most = max(s.most, len(nodes))
	return nodes
}

func (s *site) await(what string, happened func() bool) {
	s.Helper()
	for began := time.Now(); !happened(); time.Sleep(400 * time.Millisecond) {
		if time.Since(began) > patience {
			out, _ := exec.Command("sh", "-c", "squeue -t all -o '%i %j %T %N %v %r'; sinfo -N; tail -n 30 /run/log/slurmctld").Output()
			s.Fatalf("gave up waiting for %s\n%s", what, out)
		}
	}
}

// awaitEmpty waits until nothing is left of the site's VMs, in the cloud or in Slurm.
func (s *site) awaitEmpty() {
	s.Helper()
	s.await("the VMs and their nodes to go", func() bool { return len(s.aws.VMs()) == 0 && len(s.nodes()) == 0 })
	for _, name := range regexp.MustCompile(`spillway-[\w-]+`).FindAllString(s.shell("scontrol -o show reservation"), -1) {
		if s.vm(name) != nil {
			s.Errorf("the reservation %s is left", name)
		}
	}
}

func (s *site) write(name, text string) {
	s.Helper()
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o666))
}

func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

func (s *site) awaitFile(name string) string {
	s.Helper()
	s.await("a task to write "+name, func() bool { return strings.HasSuffix(s.read(name), "\n") })
	return strings.TrimSpace(s.read(name))
}

// configure gives the site a port of its own, and root the account ada.
func (s *site) configure(slurm, pools string) {
	s.write("spillway.yaml", "worker_listen: "+head+":0\nslurm: {accounts: {root: ada}, "+slurm+"}\npools:"+pools+"\n")
}
