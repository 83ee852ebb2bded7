package config

import "os"

// A Site is where a pool's VMs are, as far as the file tells. What is learned of a pool is kept
// under it.
type Site struct {
	Provider              Provider
	Pool, Account, Region string
}

// Site returns that of a pool.
func (c *Config) Site(pool int) Site {
	b := &c.Backends[pool]
	site := Site{Provider: b.Provider, Pool: c.Cloud.Pools[pool].Name}
	switch b.Provider {
	case OpenStack:
		site.Account, site.Region = b.OpenStack.Cloud, b.OpenStack.Region
	case EC2:
		site.Account, site.Region = b.EC2.Profile, b.EC2.Region
	case Local:
		site.Region, _ = os.Hostname() // machines may share a home; those with no name share a site
	}
	return site
}

// Remotes lists the pools that are on a real cloud.
func (c *Config) Remotes() (pools []int) {
	for i := range c.Backends {
		if c.Backends[i].Provider.IsCloud() {
			pools = append(pools, i)
		}
	}
	return pools
}
