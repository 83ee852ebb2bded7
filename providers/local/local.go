// Package local is the provider whose VMs are worker processes on this machine.
//
// Each VM has a console: a file that is its process's standard error, and that stays locked for as
// long as any process has it open. So the folder of consoles tells which VMs exist, to any
// process and after any crash, and a reused process id is never mistaken for a VM.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/gpu"
)

// stopGrace is the time that a worker gets to end its tasks before it is killed.
const stopGrace = 10 * time.Second

// A Provider is one local pool of one installation.
type Provider struct {
	// Dir holds the consoles. No other pool or installation may use it.
	Dir string
	// Worker is the command that a VM runs. It reads a Ticket from its standard input, which
	// ends when the process that started it has gone.
	Worker []string
	// Patience is how long a VM outlives its controller. With none, it ends with its input.
	Patience time.Duration
	// Boot is the time from the request for a VM to its joining.
	Boot time.Duration
	// GPUs are shared by all the pools on this machine. Only types with GPUs need them.
	GPUs *gpu.Set

	tidy sync.Map // by VM: a function that returns, once it has ended, when its process is reaped and its GPUs are free
}

// A Ticket is a line of JSON that tells a worker where and when to report. It is not an argument
// or a variable, since other processes can read those.
type Ticket struct {
	Join      providers.Join
	NotBefore time.Time
	Patience  time.Duration
}

// Start implements providers.Provider.
func (p *Provider) Start(_ context.Context, r providers.Request) error {
	ticket := Ticket{Join: r.Join, NotBefore: time.Now().Add(p.Boot), Patience: p.Patience}
	file, err := p.console(r.Name).create()
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()

	worker := exec.Command(p.Worker[0], p.Worker[1:]...)
	worker.Stderr = file
	worker.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the controller to act on
	vm, freeGPUs := record{Type: r.Type.Name}, func() {}
	if r.Type.GPUs > 0 {
		visible, free, ok := p.GPUs.Take(int(r.Type.GPUs))
		if !ok {
			return fmt.Errorf("%w: %s leaves too few GPUs free for a %s", providers.ErrNoCapacity, gpu.Variable, r.Type.Name)
		}
		worker.Env, vm.GPUs, freeGPUs = append(os.Environ(), gpu.Variable+"="+visible), visible, free
	}
	lifeline, err := worker.StdinPipe()
	if err == nil {
		err = worker.Start()
	}
	if err != nil {
		freeGPUs()
		return fmt.Errorf("starting a worker: %w", err)
	}
	reaped := make(chan struct{})
	p.tidy.Store(r.Name, func() { <-reaped })
	go func() {
		defer close(reaped)
		_ = worker.Wait() // its console tells how it ended
		freeGPUs()
	}()
	// The ticket goes last, so a worker that is not on record never works.
	vm.PID = worker.Process.Pid
	if err := json.NewEncoder(file).Encode(vm); err != nil {
		return errors.Join(err, lifeline.Close())
	}
	return json.NewEncoder(lifeline).Encode(ticket)
}

// Stop implements providers.Provider.
func (p *Provider) Stop(ctx context.Context, name string) error {
	c := p.console(name)
	signal, next := syscall.SIGTERM, time.Now()
	for pause := 250 * time.Microsecond; ; pause = min(2*pause, 50*time.Millisecond) {
		vm, alive, err := c.read()
		if err != nil {
			return err
		}
		if !alive {
			if tidy, ours := p.tidy.LoadAndDelete(name); ours {
				tidy.(func())()
			}
			return c.remove()
		}
		if vm.PID > 1 && !time.Now().Before(next) {
			_ = syscall.Kill(vm.PID, signal) // it may have just ended
			signal, next = syscall.SIGKILL, time.Now().Add(stopGrace)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// List implements providers.Provider.
func (p *Provider) List(context.Context) (instances []providers.Instance, err error) {
	err = p.each(func(name string, vm record) {
		instances = append(instances, providers.Instance{Name: name, Type: vm.Type})
	})
	return instances, err
}

// Inherit keeps new VMs off the GPUs of those that an earlier process started, until they are stopped.
// It must be called before Start.
func (p *Provider) Inherit() error {
	return p.each(func(name string, vm record) {
		if vm.GPUs != "" {
			p.tidy.Store(name, p.GPUs.Hold(vm.GPUs))
		}
	})
}

// each visits the VMs that exist.
func (p *Provider) each(visit func(name string, vm record)) error {
	entries, err := os.ReadDir(p.Dir)
	for _, entry := range entries {
		if vm, alive, err := p.console(entry.Name()).read(); err != nil {
			return err
		} else if alive {
			visit(entry.Name(), vm)
		}
	}
	return unlessAbsent(err)
}

// Console implements providers.Provider.
func (p *Provider) Console(_ context.Context, name string) (string, error) {
	return p.console(name).words()
}

func (p *Provider) console(name string) console { return console(filepath.Join(p.Dir, name)) }
