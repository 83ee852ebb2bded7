//go:build engines && linux

package batch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A command is a line of shell at work in a site's folder, with Spillway in its PATH.
type command struct {
	s     *site
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// asAda is put before a command that she runs.
const asAda = "setpriv --reuid 2001 --regid 2000 --clear-groups env USER=ada "

func (s *site) start(line string) *command {
	s.Helper()
	log, err := os.CreateTemp(s.dir, ".log")
	s.must(err)
	defer log.Close()
	c := &command{s: s, cmd: exec.Command("sh", "-c", "PATH=$PATH:"+filepath.Dir(program)+"; exec "+line), log: filepath.Base(log.Name()), ended: make(chan struct{})}
	c.cmd.Dir, c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = s.dir, s.env, log, log
	s.must(c.cmd.Start())
	go func() { _ = c.cmd.Wait(); close(c.ended) }()
	s.Cleanup(func() {
		if c.stop(syscall.SIGKILL); strings.Contains(line, "spillway ") || strings.Contains(line, "snakemake") || c.cmd.ProcessState.ExitCode() != 0 {
			s.show(line, c.log)
		}
	})
	return c
}

func (s *site) show(line, log string) {
	if s.Failed() || os.Getenv("SPILLWAY_TEST_LOGS") != "" {
		s.Logf("%s:\n%s", line, s.read(log))
	}
}

func (c *command) stop(signal syscall.Signal) {
	_ = c.cmd.Process.Signal(signal) // it may have ended
	<-c.ended
}

// expect returns what the command printed, and meanwhile keeps count of the site's nodes.
func (c *command) expect(status int, phrases ...string) string {
	c.s.Helper()
	c.s.await(c.cmd.Args[2], func() bool {
		select {
		case <-c.ended:
		case <-time.After(time.Second):
			c.s.nodes()
		}
		return hasEnded(c.ended)
	})
	said := c.s.read(c.log)
	if got := c.cmd.ProcessState.ExitCode(); got != status {
		c.s.Fatalf("%s: the exit status is %d, want %d", c.cmd.Args[2], got, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			c.s.Errorf("%s did not say %q", c.cmd.Args[2], phrase)
		}
	}
	return strings.TrimSpace(said)
}

func (c *command) awaitSaying(phrase string) {
	c.s.Helper()
	c.s.await("it to say "+phrase, func() bool { return strings.Contains(c.s.read(c.log), phrase) })
}

func (s *site) shell(line string) string {
	s.Helper()
	return s.start(line).expect(0)
}

func (s *site) serve() *command {
	s.Helper()
	service := s.start("spillway serve")
	service.awaitSaying("serving")
	return service
}

// sbatch submits a job as ada, and returns its id.
func (s *site) sbatch(options, script string) string {
	s.Helper()
	id := s.shell(asAda + "sbatch --parsable -o /dev/null " + options + " --wrap '" + script + "'")
	s.Cleanup(func() { _ = exec.Command("scancel", "--quiet", id).Run() })
	return id
}

// job returns a job's state, and its node if it has one.
func (s *site) job(id string) string {
	s.Helper()
	return s.shell("squeue -h -t all -o '%T %N' -j " + id)
}

// gate is a script that notes each of its starts, with its account, in a file, and ends once that has a twin.
func (s *site) gate(name string) string {
	path := filepath.Join(s.dir, name)
	return "echo $(id -un) >> " + path + "; until [ -e " + path + ".go ]; do sleep 0.2; done"
}
