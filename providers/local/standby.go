package local

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

// A Standby is a worker that loads before a VM is asked for. A nil one is none.
// Its errors are ignored: without it Start makes a worker of its own, and tells why it cannot.
type Standby struct {
	console console
	loaded  func() *process // nil if it could not be started
	taken   atomic.Bool
}

// Warm starts a Standby in the background, with its console in a folder that is only for such.
func Warm(worker []string, dir string) *Standby {
	s := &Standby{console: console(filepath.Join(dir, rand.Text()))}
	s.loaded = sync.OnceValue(func() *process {
		_ = os.MkdirAll(dir, 0o700)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			other := console(filepath.Join(dir, entry.Name()))
			if _, alive, err := other.read(); err == nil && !alive { // its controller was killed
				_ = other.remove()
			}
		}
		file, err := s.console.create()
		if err != nil {
			return nil
		}
		started, err := launch(worker, file, nil, func() {})
		if err != nil {
			_, _ = file.Close(), s.console.remove()
		}
		return started
	})
	go s.loaded()
	return s
}

// Close ends the worker, unless it has become a VM.
func (s *Standby) Close() {
	if worker := s.take(); worker != nil {
		s.dismiss(worker)
	}
}

func (s *Standby) take() *process {
	if s == nil || s.taken.Swap(true) {
		return nil
	}
	return s.loaded()
}

// promote gives the worker a VM's console, or returns nil.
func (s *Standby) promote(to console) *process {
	worker := s.take()
	if worker == nil {
		return nil
	}
	if worker.Signal(syscall.Signal(0)) != nil || os.Link(string(s.console), string(to)) != nil {
		s.dismiss(worker)
		return nil
	}
	_ = s.console.remove()
	return worker
}

func (s *Standby) dismiss(worker *process) {
	_ = worker.Kill()
	<-worker.reaped
	_, _ = worker.console.Close(), s.console.remove()
}
