package worker

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spillway/spillway/sla"
)

const (
	// exitCheck is how often a command is looked at while its output stays open. Usually the
	// output's end tells of the exit, but a child in the background can hold it open for ever.
	exitCheck = 200 * time.Millisecond
	// usualLinger is the time that children get to finish by themselves after the command has exited.
	usualLinger = time.Second
)

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// A process is a command that leads a session, and so a process group, of its own.
type process struct {
	session session
	output  *os.File // standard output and error together
	// cutOff lists the files that its children had open when they were ended after its exit.
	cutOff []fileID
	// usage is known once it has exited. It lacks the children that it did not wait for.
	usage sla.Usage
	began time.Time
}

// startProcess runs the first of some lists of arguments that can be run.
func startProcess(ways [][]string, dir string, env []string, stdin *os.File) (*process, error) {
	output, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer write.Close()
	out := write.Fd()
	attr := &syscall.ProcAttr{Dir: dir, Env: env, Files: []uintptr{stdin.Fd(), out, out}, Sys: ownSession()}
	began := time.Now()
	for _, args := range ways {
		var pid int
		if pid, err = syscall.ForkExec(args[0], args, attr); err == nil {
			return &process{session: session(pid), output: output, began: began}, nil
		}
	}
	return nil, errors.Join(err, output.Close())
}

// ways lists how to run a command. If it cannot be run without the shell, that knows what to do or to say.
func ways(command string) [][]string {
	shell := []string{"/bin/sh", "-c", "--", command, "sh"}
	if words := plainWords(command); words != nil {
		return [][]string{words, shell}
	}
	return [][]string{shell}
}

// plainWords splits a command that the shell would do nothing for, and otherwise returns nil.
// The program must be named by a path, since a bare name may be one of the shell's own.
func plainWords(command string) []string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 \t_-+=.,:/@%"
	command = strings.TrimRight(command, "\n")
	if strings.Trim(command, plain) != "" {
		return nil
	}
	words := strings.Fields(command)
	if len(words) == 0 || !strings.Contains(words[0], "/") || strings.Contains(words[0], "=") {
		return nil
	}
	return words
}

// wait copies the output to log until the command exits, and after linger ends what it left behind.
// If ctx ends first, it ends the whole session and returns ctx's cause.
func (p *process) wait(ctx context.Context, log io.Writer, linger time.Duration) (syscall.WaitStatus, error) {
	defer p.output.Close()
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() { p.session.end(); close(killed) })
	status, open, err := p.awaitExit(log)
	if !spare() {
		p.usage.Partial = true
		p.copyDuring(log, func() { <-killed })
		return status, context.Cause(ctx)
	}
	if lives := p.session.groupLives(); open || lives {
		p.usage.Partial = lives || p.copyFor(log, exitCheck) // it may have closed just after the last look
		p.copyDuring(log, func() {
			if !p.session.awaitEnd(linger) {
				p.cutOff = p.session.openFiles()
				p.session.end()
			}
		})
	}
	return status, err
}

// awaitExit reaps the command, and tells whether something still holds its output open.
func (p *process) awaitExit(log io.Writer) (status syscall.WaitStatus, open bool, err error) {
	for {
		options := 0
		if open = p.copyFor(log, exitCheck); open {
			options = syscall.WNOHANG
		}
		var used syscall.Rusage
		pid, err := syscall.Wait4(int(p.session), &status, options, &used)
		if pid != 0 && !errors.Is(err, syscall.EINTR) {
			if err == nil {
				p.usage = usageOf(&used, time.Since(p.began))
			}
			return status, open, err
		}
	}
}

// copyDuring keeps the output flowing while f runs, so that no writer is stuck on a full pipe.
func (p *process) copyDuring(log io.Writer, f func()) {
	done := make(chan struct{})
	go func() { f(); close(done) }()
	for p.copyFor(log, exitCheck) {
		select {
		case <-done:
			p.copyFor(log, exitCheck) // whatever holds it now has left the session
			return
		default:
		}
	}
	<-done
}

// copyFor copies output for at most the given time, and tells whether more may come.
func (p *process) copyFor(log io.Writer, limit time.Duration) bool {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	_ = p.output.SetReadDeadline(time.Now().Add(limit)) // pipes have deadlines
	for {
		n, err := p.output.Read(buffer[:])
		if err != nil {
			return errors.Is(err, os.ErrDeadlineExceeded)
		}
		_, _ = log.Write(buffer[:n]) // the log keeps its own error
	}
}
