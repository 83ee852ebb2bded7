package service

import (
	"context"
	"math"
	"time"

	"github.com/spillway/spillway/client"
)

// Summary implements api.Backend.
func (s *Service) Summary(_ context.Context, owner string) (sum client.Summary, err error) {
	if sum.Jobs, err = s.state.CountJobs(owner); err != nil {
		return sum, err
	}
	if sum.Spent, _, err = s.state.Spending(owner, time.Now().Add(-limitWindow), 0); err != nil {
		return sum, err
	}
	for _, j := range s.liveJobs() {
		view := s.viewLive(j)
		if owner != "" && view.Owner != owner {
			continue
		}
		sum.Spent += view.Spent
		if view.AtRisk {
			sum.AtRisk++
		}
		all, t := &sum.Tasks, view.Tasks
		all.Total, all.Waiting, all.Running = all.Total+t.Total, all.Waiting+t.Waiting, all.Running+t.Running
		all.Done, all.Failed, all.Skipped = all.Done+t.Done, all.Failed+t.Failed, all.Skipped+t.Skipped
	}
	if limit := s.config.LimitOf(owner, false); owner != "" && !math.IsInf(limit, 1) { // an admin's summary is of everyone
		sum.Limit = &limit
	}
	return sum, nil
}

// Pools implements api.Backend.
func (s *Service) Pools(context.Context) ([]client.Pool, error) {
	pools := make([]client.Pool, len(s.config.Cloud.Pools))
	for i, p := range s.config.Cloud.Pools {
		pools[i] = client.Pool{Name: p.Name, Provider: string(s.config.Backends[i].Provider), Paid: p.Paid, MaxVMs: p.MaxVMs}
	}
	for _, vm := range s.controller.VMs() {
		p := &pools[vm.Offer.PoolIndex]
		p.Running, p.Price = p.Running+vm.Running, p.Price+vm.Offer.Price()
		if vm.Booting {
			p.Booting++
		} else {
			p.Up, p.CPUs = p.Up+1, p.CPUs+int(vm.Offer.Type.CPUs)
		}
	}
	return pools, nil
}

// VMs implements api.Backend.
func (s *Service) VMs(_ context.Context, owner string) (vms []client.VM, _ error) {
	for _, vm := range s.controller.VMs() {
		if o := vm.Offer; owner == "" || vm.Owner == owner {
			vms = append(vms, client.VM{
				ID: vm.Label, Pool: o.Pool.Name, Type: o.Type.Name, Spot: o.Spot, Owner: vm.Owner, Booting: vm.Booting,
				CPUs: int(o.Type.CPUs), Running: vm.Running, Requested: s.controller.Time(vm.Requested), Price: o.Price(), Cost: vm.Cost, Why: vm.Why,
			})
		}
	}
	return vms, nil
}
