package local

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// standbyName is that of the console of a process that is not yet a VM.
const standbyName = ".standby"

// A process is a worker that waits for its Ticket.
type process struct {
	*os.Process
	console  *os.File
	lifeline io.WriteCloser
	reaped   chan struct{}
}

// launch starts a worker. Whether or not it can, it calls ended once there is none.
func (p *Provider) launch(console *os.File, env []string, ended func()) (*process, error) {
	worker := exec.Command(p.Worker[0], p.Worker[1:]...)
	worker.Stderr, worker.Env = console, env
	worker.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the controller to act on
	lifeline, err := worker.StdinPipe()
	if err == nil {
		err = worker.Start()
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

// Warm has a worker load in the background, for the next VM without GPUs. Close must follow.
func (p *Provider) Warm() {
	standby := sync.OnceValue(func() *process {
		c := p.console(standbyName)
		_ = c.remove() // that of a controller that was killed
		file, err := c.create()
		if err != nil {
			return nil // Start will meet the same error, and tell of it
		}
		worker, err := p.launch(file, nil, func() {})
		if err != nil {
			_ = file.Close()
		}
		return worker
	})
	p.standby.Store(&standby)
	go standby()
}

// Close ends the worker that Warm started, unless it has become a VM.
func (p *Provider) Close() { p.dismiss(p.takeStandby()) }

func (p *Provider) takeStandby() *process {
	if standby := p.standby.Swap(nil); standby != nil {
		return (*standby)()
	}
	return nil
}

// promote gives the standby a VM's console, or returns nil.
func (p *Provider) promote(to console) *process {
	worker, from := p.takeStandby(), p.console(standbyName)
	if worker == nil || worker.Signal(syscall.Signal(0)) != nil || os.Link(string(from), string(to)) != nil {
		p.dismiss(worker)
		return nil
	}
	_ = from.remove() // no listing shows it
	return worker
}

// dismiss ignores errors, since the standby has done nothing.
func (p *Provider) dismiss(standby *process) {
	if standby != nil {
		_ = standby.Kill()
		<-standby.reaped
		_, _ = standby.console.Close(), p.console(standbyName).remove()
	}
}
