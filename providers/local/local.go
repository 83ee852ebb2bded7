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
	// Standby, if set, becomes the next VM without GPUs. Pools with the same Worker may share one.
	Standby *Standby

	ours sync.Map // by VM: the channel that is closed when its process is reaped and its GPUs are free
	held sync.Map // by inherited VM: the function that frees its GPUs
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
	vm := record{Type: r.Type.Name}
	worker, err := p.boot(p.console(r.Name), &vm, int(r.Type.GPUs))
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer worker.console.Close()
	p.ours.Store(r.Name, worker.reaped)
	// The ticket goes last, so a worker that is not on record never works.
	vm.PID = worker.Pid
	if err := json.NewEncoder(worker.console).Encode(vm); err != nil {
		return errors.Join(err, worker.lifeline.Close())
	}
	return json.NewEncoder(worker.lifeline).Encode(ticket)
}

// boot returns a process for a VM, and notes its GPUs.
func (p *Provider) boot(c console, vm *record, gpus int) (worker *process, err error) {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return nil, err
	}
	if gpus == 0 {
		if worker = p.Standby.promote(c); worker != nil {
			return worker, nil
		}
	}
	file, err := c.create()
	if err != nil {
		return nil, err
	}
	if gpus == 0 {
		worker, err = launch(p.Worker, file, nil, func() {})
	} else if visible, free, ok := p.GPUs.Take(gpus); ok {
		vm.GPUs = visible
		worker, err = launch(p.Worker, file, append(os.Environ(), gpu.Variable+"="+visible), free)
	} else {
		err = fmt.Errorf("%w: %s leaves too few GPUs free for a %s", providers.ErrNoCapacity, gpu.Variable, vm.Type)
	}
	if err != nil {
		_ = file.Close()
	}
	return worker, err
}

// Stop implements providers.Provider.
func (p *Provider) Stop(ctx context.Context, name string) error {
	c := p.console(name)
	signal, next := syscall.SIGTERM, time.Now()
	found, _ := p.ours.Load(name)
	reaped, _ := found.(chan struct{})
	for pause := 250 * time.Microsecond; ; pause = min(2*pause, 50*time.Millisecond) {
		vm, alive, err := c.read()
		if err != nil {
			return err
		}
		if !alive {
			if p.ours.Delete(name); reaped != nil {
				<-reaped
			} else if free, inherited := p.held.LoadAndDelete(name); inherited {
				free.(func())()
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
		case <-reaped:
			reaped = nil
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
			p.held.Store(name, p.GPUs.Hold(vm.GPUs))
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
