package pools

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

// OpenStack may go on charging for a server that has powered itself off, and a VM has no credentials
// with which to delete itself. So a paid pool has an undertaker: a shell that sleeps on a pipe, and
// carries out a Will if the controller ends with VMs left.

const (
	undertakerScript = `read -r line || exec "$@"`
	visitEvery       = 10 * time.Second
	// slowestBoot is allowed for a server that has yet to arm its self-destruct.
	slowestBoot = 30 * time.Minute
)

// A Will says whose servers to remove once they have powered off. It holds no secret.
type Will struct {
	Settings     openstack.Settings
	Owner        Owner
	SelfDestruct time.Duration
	// The will stands while the file Register holds its Seal, which the next controller replaces.
	Register, Seal string
}

// hireUndertaker returns the function that parts with it, and says whether it has work to do.
func (s *Set) hireUndertaker(pool *providers.Pool, backend *config.Backend) (part func(needed bool), err error) {
	o := s.options
	will := Will{
		Settings: openstack.Settings(backend.OpenStack), Owner: s.ownerOf(pool), SelfDestruct: units.Seconds(pool.SelfDestruct),
		Register: filepath.Join(o.Claim.Dir, "will-"+url.PathEscape(pool.Name)), Seal: rand.Text(),
	}
	text, err := json.Marshal(will)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(will.Register, []byte(will.Seal), 0o600); err != nil {
		return nil, err
	}
	shell := exec.Command("/bin/sh", "-c", undertakerScript, "undertaker", s.self, "worker", "undertake", string(text))
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the process that removes servers after a crash: %w", err)
	}
	return func(needed bool) {
		if needed {
			_ = lifeline.Close()
			return
		}
		_, _ = fmt.Fprintln(lifeline) // it may have been killed
		_ = shell.Wait()
	}, nil
}

// Execute removes each of the owner's VMs that its cloud has given up, and leaves those that run for
// the next controller. It returns when none is left, that controller has come, or none should be running.
func (w Will) Execute(ctx context.Context, cloud providers.Provider) {
	ctx, cancel := context.WithTimeout(ctx, w.SelfDestruct+slowestBoot)
	defer cancel()
	for ctx.Err() == nil {
		time.Sleep(visitEvery) // first of all, since clouds are slow to list a new VM
		if seal, err := os.ReadFile(w.Register); err == nil && string(seal) != w.Seal {
			return
		}
		vms, err := cloud.List(ctx)
		if err == nil && len(vms) == 0 {
			return
		}
		for _, vm := range vms {
			if vm.Err != nil {
				_ = cloud.Stop(ctx, vm.Name) // the next visit tries again
			}
		}
	}
}
