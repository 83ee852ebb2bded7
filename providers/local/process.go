package local

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// A process is a worker that waits for its Ticket.
type process struct {
	*os.Process
	console  *os.File
	lifeline io.WriteCloser
	reaped   chan struct{}
}

// launch starts a worker. Whether or not it can, it calls ended once there is none.
func launch(command []string, console *os.File, env []string, ended func()) (*process, error) {
	worker := exec.Command(command[0], command[1:]...)
	worker.Stderr, worker.Env = console, env
	worker.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the controller to act on
	lifeline, err := worker.StdinPipe()
	if err == nil {
		err = startPowerless(worker)
	}
	if err != nil {
		ended()
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	started := &process{worker.Process, console, lifeline, make(chan struct{})}
	go func() {
		defer close(started.reaped)
		_ = worker.Wait() // its console tells how it ended
		ended()
	}()
	return started, nil
}
