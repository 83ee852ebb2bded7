package purge

import (
	"context"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/pools"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/pause"
)

// A Cloud is a project, or an account's region, in which to look.
type Cloud struct {
	Name string
	// Look lists the VMs of every installation.
	Look func(context.Context) ([]Holding, error)
}

// A Holding is one owner's workers with their provider, or its loans with their lender.
type Holding struct {
	pools.Owner
	Provider providers.Provider
	Lender   providers.Lender
	Names    []string
}

func (h Holding) vm(name string) VM {
	vm := VM{Name: name, Pool: h.PoolName(), Installation: h.Installation}
	if h.Lender != nil {
		vm.Loan, vm.stop = h.Installation+"/"+name, h.destroy
	} else {
		vm.stop = h.Provider.Stop
	}
	return vm
}

func (h Holding) destroy(ctx context.Context, name string) error {
	for {
		if gone, err := h.Lender.Destroy(ctx, name); gone || err != nil {
			return err
		}
		if !pause.For(ctx, time.Second/2) {
			return ctx.Err()
		}
	}
}

// Clouds returns where a configuration's pools have their VMs. Those of pools that have since been
// renamed or removed are found there too.
func Clouds(cfg *config.Config) (clouds []Cloud) {
	seen := map[config.Site]bool{}
	for _, pool := range cfg.Remotes() {
		site, backend, look := cfg.Site(pool), &cfg.Backends[pool], lookInEC2
		if site.Provider == config.OpenStack {
			look = lookInOpenStack
		}
		name := "the cloud of pool " + site.Pool
		if site.Pool = ""; !seen[site] {
			clouds = append(clouds, Cloud{name, func(ctx context.Context) ([]Holding, error) { return look(ctx, backend) }})
		}
		seen[site] = true
	}
	return clouds
}

func lookInOpenStack(ctx context.Context, backend *config.Backend) (holdings []Holding, err error) {
	connection, err := openstack.Connect(ctx, backend.OpenStack.Cloud, backend.OpenStack.Region)
	if err != nil {
		return nil, err
	}
	found, err := connection.Holdings(ctx)
	if err != nil {
		return nil, err
	}
	for _, h := range found {
		remote, err := pools.Remote(ctx, backend, pools.Owner(h.Owner))
		if err != nil {
			return nil, err
		}
		holdings = append(holdings, Holding{Owner: pools.Owner(h.Owner), Provider: remote, Names: h.Names})
	}
	found, err = connection.LoanHoldings(ctx)
	for _, h := range found {
		lender := openstack.New(openstack.Settings(backend.OpenStack), h.Owner).Lender()
		holdings = append(holdings, Holding{Owner: pools.Owner(h.Owner), Lender: lender, Names: h.Names})
	}
	return holdings, err
}

func lookInEC2(ctx context.Context, backend *config.Backend) (holdings []Holding, err error) {
	owners, err := ec2.Owners(ctx, pools.EC2Settings(backend))
	if err != nil {
		return nil, err
	}
	for _, owner := range owners {
		h := Holding{Owner: pools.Owner(owner)}
		if h.Provider, err = pools.Remote(ctx, backend, h.Owner); err != nil {
			return nil, err
		}
		instances, err := h.Provider.List(ctx)
		if err != nil {
			return nil, err
		}
		for _, instance := range instances {
			h.Names = append(h.Names, instance.Name)
		}
		holdings = append(holdings, h)
	}
	loans, err := loansInEC2(ctx, pools.EC2Settings(backend))
	return append(holdings, loans...), err
}

func loansInEC2(ctx context.Context, settings ec2.Settings) (holdings []Holding, err error) {
	owners, err := ec2.LoanOwners(ctx, settings)
	if err != nil {
		return nil, err
	}
	for _, owner := range owners {
		h := Holding{Owner: pools.Owner(owner)}
		if h.Lender, err = ec2.OpenLender(ctx, owner, settings, ec2.Prices{}); err != nil {
			return nil, err
		}
		if h.Names, err = h.Lender.Loans(ctx); err != nil {
			return nil, err
		}
		holdings = append(holdings, h)
	}
	return holdings, nil
}
