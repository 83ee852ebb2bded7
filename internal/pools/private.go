package pools

import (
	"context"
	"fmt"

	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/prometheus"
)

// A Private is the cloud of a configuration's private_cloud section.
type Private struct {
	Estate *openstack.Estate
	Board  *openstack.Switchboard
	Lender *openstack.Lender
	Meter  interface {
		providers.Meter
		Check(context.Context, []providers.Guest) providers.Finding
	}
}

// OpenPrivate calls nothing. It has a login of its own, so that surveys do not hold up the start of workers.
func OpenPrivate(cfg *config.Config, installation string) (private Private, err error) {
	s := cfg.PrivateCloud
	pool := s.Steward.Pool
	p := openstack.New(openstack.Settings(cfg.Backends[pool].OpenStack), openstack.Owner{Installation: installation, Pool: cfg.Cloud.Pools[pool].Name})
	private = Private{
		Estate: p.Estate(openstack.Scope{Projects: s.Projects, Tags: s.Tags, Method: s.Method}),
		Board:  p.Switchboard(openstack.GhostSettings{Ports: s.GhostPorts}), Lender: p.Lender(), Meter: p.Diagnostics(),
	}
	if s.Prometheus != nil {
		if private.Meter, err = prometheus.New(prometheus.Settings(*s.Prometheus)); err != nil {
			return private, fmt.Errorf("the private cloud's usage: %w", err)
		}
	}
	return private, nil
}

// PrivateCloud returns what a caretaker needs, if the configuration has a private cloud. It calls nothing.
func (s *Set) PrivateCloud(ctx context.Context) (cloud caretaker.Cloud, _ error) {
	cfg := s.options.Config
	if cfg.PrivateCloud == nil {
		return cloud, nil
	}
	private, err := OpenPrivate(cfg, s.options.Store.Installation())
	if err != nil {
		return cloud, err
	}
	cloud = caretaker.Cloud{Estate: private.Estate, Meter: private.Meter, Board: private.Board, Lenders: make([]providers.Lender, len(cfg.Backends))}
	cloud.Lenders[cfg.PrivateCloud.Steward.Pool] = private.Lender
	for i := range cfg.Backends {
		if backend, pool := &cfg.Backends[i], &cfg.Cloud.Pools[i]; backend.Provider == config.EC2 {
			owner := ec2.Owner(s.ownerOf(pool))
			if lender, err := ec2.OpenLender(ctx, owner, EC2Settings(backend), ec2.Prices{Types: pool.Types}); err == nil { // or it is among Faults
				cloud.Lenders[i] = lender
			}
		}
	}
	return cloud, nil
}
