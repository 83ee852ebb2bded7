// Package daemon puts a service together: its state directory, pools and listeners.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"syscall"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/display/web"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/internal/service"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
)

const (
	usualAddress = "127.0.0.1:7077"
	anyPort      = "127.0.0.1:0"
	// releaseTimeout is how long stopping waits for clouds that will not stop their VMs.
	releaseTimeout = 5 * time.Minute
	// claimant cannot be the path by which a run claims its job.
	claimant = "/service"
)

// ErrHandOver as the cause of the end of Run's context leaves the VMs at work for the next service.
var ErrHandOver = errors.New("handing over to the next service")

// Options say what to serve, and where.
type Options struct {
	Config *config.Config
	State  string // the state directory
	Listen string // overrides the configuration's
	Log    *slog.Logger
}

// Run serves until ctx ends. It then stops all tasks and releases every VM, and unfinished jobs wait
// for the next service on the same state.
func Run(ctx context.Context, o Options) error {
	standby := pools.Warm(o.Config, o.State)
	defer standby.Close()
	state, err := store.Open(o.State)
	if err != nil {
		return err
	}
	defer state.Close()
	claim, err := claimState(state)
	if errors.Is(err, store.ErrClaimed) {
		return fmt.Errorf("a service is already running on the state directory %s, or on its original or a copy of it: stop it first, or use another --state", o.State)
	} else if err != nil {
		return err
	}
	defer claim.Close()
	depot, err := pools.OpenDepot(ctx, o.Config, state, o.State, o.Config.Service.Store)
	if err != nil {
		return err
	}
	defer depot.Close()
	front, err := listen(o, state)
	if err != nil {
		return err
	}
	defer front.Close()
	web.Mount(front.Handle)

	set, err := pools.Open(ctx, pools.Options{
		Config: o.Config, State: o.State, Store: state, Claim: claim, Depot: depot, Lasting: true, Standby: standby,
	})
	if err != nil {
		return err
	}
	defer set.Close()
	private, err := set.PrivateCloud(ctx)
	if err != nil {
		return err
	}
	s, err := service.Start(ctx, service.Options{
		Config: o.Config, State: state, Depot: depot, Tag: claim.Tag, Pools: set.Pools, Unusable: set.Faults, Cloud: private,
		Watch: set.Watch, Log: o.Log,
	})
	if err != nil {
		return err
	}
	set.Serve(o.Log)
	front.Manage(s.PrivateCloud())
	err = front.Serve(ctx, s, depot)
	if err != nil || errors.Is(context.Cause(ctx), ErrHandOver) {
		o.Log.Info("stopping: workers carry on, and wait for the next service", "for", o.Config.Service.OrphanAfter.String())
		return errors.Join(err, s.HandOver())
	}
	o.Log.Info("stopping: releasing every VM; unfinished jobs go on at the next start")
	return s.Close(releaseTimeout)
}

// listen takes the address that was asked for. With none it takes the first loopback port that is
// free of the last service's, the usual one and any.
func listen(o Options, state *store.Store) (server *api.Server, err error) {
	settings := o.Config.Service
	addresses := []string{cmp.Or(o.Listen, settings.Listen)}
	if addresses[0] == "" {
		addresses = []string{usualAddress, anyPort}
		last, _ := client.LastAnnounced(o.State) // there may have been none
		if u, err := url.Parse(last.Server); err == nil && u.Port() != "" {
			addresses = append([]string{"127.0.0.1:" + u.Port()}, addresses...)
		}
	}
	for _, address := range addresses {
		server, err = api.Listen(api.Options{
			Address: address, Dir: o.State, State: state,
			CertFile: settings.TLSCert, KeyFile: settings.TLSKey, Webhook: settings.Webhook, Log: o.Log,
			Announced: func(url string) {
				o.Log.Info("serving", "url", url, "state", o.State, "config", cmp.Or(o.Config.Path, "none: this machine"))
			},
		})
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return server, err
}

// claimState waits a little, since a service that has just been killed keeps its claim until its
// memory has been freed.
func claimState(state *store.Store) (*store.Claim, error) {
	const patience, pause = 2 * time.Second, 20 * time.Millisecond
	for began := time.Now(); ; time.Sleep(pause) {
		if claim, err := state.ClaimWithCopies(claimant); !errors.Is(err, store.ErrClaimed) || time.Since(began) > patience {
			return claim, err
		}
	}
}
