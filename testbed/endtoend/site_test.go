//go:build clouds && linux

// Package endtoend runs the real program against both beds, with a guest for each VM.
package endtoend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/progress"
	"github.com/spillway/spillway/providers/ec2/ec2test"
	"github.com/spillway/spillway/testbed/guest"
)

// patience bounds every wait.
const patience = 4 * time.Minute

var program, moto string

func TestMain(m *testing.M) {
	if os.Getenv("OS_CLOUD") != "testbed" || os.Getenv("AWS_ACCESS_KEY_ID") != "testbed" || os.Geteuid() != 0 {
		fmt.Println("skipped: these tests need both beds, and root to make their guests")
		return
	}
	dir, err := os.MkdirTemp("", "spillway-program-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program, moto = filepath.Join(dir, "spillway"), os.Getenv("AWS_ENDPOINT_URL")
	build := exec.Command("go", "build", "-trimpath", "-o", program, "../../cmd/spillway")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(200 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// A call is one that the controller makes to a cloud.
type call struct {
	cloud, name string
	changes     bool // it starts or stops a VM
	done        bool // it has taken effect, and is yet to be answered
}

// A site is a job's folder, and its own view of both clouds.
type site struct {
	dir      string
	env      []string
	nova     *nova
	aws      *ec2test.Cloud
	stranger string         // the id of someone else's instance there
	client   *client.Client // of its service, if it has a private cloud

	mu       sync.Mutex
	hook     func(call)
	guests   map[string]*vm // by the cloud's id
	troubles error
}

type vm struct {
	*guest.Guest
	metadata *ec2test.Metadata
}

// newSite sets variables, so no two may be made at once.
func newSite(t *testing.T, files map[string]string) *site {
	t.Helper()
	s := &site{dir: t.TempDir(), guests: map[string]*vm{}}
	for name, text := range files {
		s.write(t, name, text)
	}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "SPILLWAY_STATE=" + filepath.Join(s.dir, ".spillway")}
	s.openEC2(t)
	s.openNova(t)
	return s
}

func (s *site) write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) expectFile(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(s.dir, name)); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func (s *site) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// note keeps an error of the harness for expectEmpty.
func (s *site) note(err error) { s.locked(func() { s.troubles = errors.Join(s.troubles, err) }) }

func (s *site) intercept(c call) {
	var hook func(call)
	if s.locked(func() { hook = s.hook }); hook != nil {
		hook(c)
	}
}

// host runs a VM's user-data until its cloud no longer has it, and tells the cloud if it powers off.
func (s *site) host(ctx context.Context, t *testing.T, id string, userData []byte, exists func() bool, powerOff func()) {
	metadata := ec2test.NewMetadata(t)
	g, err := guest.Boot(userData, metadata)
	if err != nil {
		s.note(err)
		return
	}
	defer g.Destroy()
	s.locked(func() { s.guests[id] = &vm{g, metadata} })
	for ctx.Err() == nil && exists() {
		select {
		case <-g.Ended():
			if !g.PoweredOff() {
				s.note(fmt.Errorf("the guest %s has crashed: %s", id, g.Console()))
			} else if exists() {
				powerOff()
			}
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *site) guest(id string) (found *vm) {
	s.locked(func() { found = s.guests[id] })
	return found
}

// expectEmpty also expects the strangers' VMs to be as they were.
func (s *site) expectEmpty(t *testing.T) {
	t.Helper()
	if left := s.nova.servers(); len(left) > 0 {
		t.Errorf("OpenStack still has %v", left)
	}
	if left := s.aws.VMs(); len(left) != 1 || left[0].ID != s.stranger {
		t.Errorf("EC2 has %d instances, and should have only the stranger's, %s", len(left), s.stranger)
	}
	s.locked(func() {
		if s.troubles != nil {
			t.Error(s.troubles)
		}
	})
}

// A process is the program at work in a site.
type process struct {
	*exec.Cmd
	ended  chan struct{}
	stdout bytes.Buffer
	log    string
}

func (s *site) start(t *testing.T, args ...string) *process {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "")
	must(t, err)
	defer log.Close()
	p := &process{Cmd: exec.Command(program, args...), ended: make(chan struct{}), log: log.Name()}
	p.Dir, p.Env, p.Stdout, p.Stderr = s.dir, s.env, &p.stdout, log
	must(t, p.Start())
	go func() { _ = p.Wait(); close(p.ended) }()
	t.Cleanup(func() {
		if p.kill(); t.Failed() || os.Getenv("SPILLWAY_TEST_LOGS") != "" {
			t.Logf("spillway %s:\n%s%s", strings.Join(args, " "), p.said(), &p.stdout)
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	<-p.ended
}

func (p *process) said() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) expect(t *testing.T, status int, phrases ...string) {
	t.Helper()
	await(t, "the program to end", p.hasEnded)
	if got := p.ProcessState.ExitCode(); got != status {
		t.Fatalf("the exit status is %d, want %d", got, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.said(), phrase) {
			t.Errorf("it did not say %q", phrase)
		}
	}
}

func (s *site) startRun(t *testing.T) *process {
	t.Helper()
	return s.start(t, "run", "job.yaml", "--json")
}

func (p *process) summary(t *testing.T, status int, phrases ...string) (summary progress.Summary) {
	t.Helper()
	p.expect(t, status, phrases...)
	must(t, json.Unmarshal(p.stdout.Bytes(), &summary))
	return summary
}

// together runs tests at once, however few cores there are: they mostly wait.
func together(t *testing.T, limit int, tests map[string]func(*testing.T)) {
	t.Helper()
	var running sync.WaitGroup
	turns := make(chan struct{}, limit)
	for name, test := range tests {
		turns <- struct{}{}
		running.Go(func() { defer func() { <-turns }(); t.Run(name, test) })
	}
	running.Wait()
}
