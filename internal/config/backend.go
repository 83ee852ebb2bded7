package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"

	"github.com/spillway/spillway/providers"
)

// A Provider names a kind of cloud.
type Provider string

// The providers.
const (
	Local     Provider = "local"
	OpenStack Provider = "openstack"
	EC2       Provider = "ec2"
	Slurm     Provider = "slurm" // a partition's own nodes
)

// IsCloud reports whether the provider starts real VMs.
func (p Provider) IsCloud() bool { return p == OpenStack || p == EC2 }

// A Backend is what running a pool needs and planning does not.
type Backend struct {
	Provider Provider
	Stated   Stated
	Store    string // a URL; "" if the pool has none
	// Setup is a shell script that each of a cloud's VMs runs as root before it takes tasks.
	Setup    string
	Callback Callback
	// Only the provider's own settings are filled in.
	OpenStack OpenStackSettings
	EC2       EC2Settings
	Slurm     SlurmSettings
}

// Bandwidths to assume until they are stated or measured, in bytes a second.
const (
	usualLAN = 125e6
	usualWAN = 50e6
)

// The usual self-destruct delays, in seconds. Both outlast a restart of the service. The one that
// costs nothing outlasts a repair of its machine too.
const (
	paidFuse = 120
	freeFuse = 3600
)

func parseProvider(name string) (Provider, error) {
	switch p := Provider(strings.ToLower(strings.TrimSpace(name))); p {
	case Local, OpenStack, EC2, Slurm:
		return p, nil
	default:
		return "", fmt.Errorf("unknown provider %q: use local, openstack, ec2 or slurm", name)
	}
}

// usualPool returns the values that a pool of p's has unless they are stated.
func (p Provider) usualPool() providers.Pool {
	pool := providers.Pool{Boot: 60, Bandwidth: usualLAN, Billing: providers.Billing{Increment: 1}}
	switch p {
	case Local:
		pool.Boot, pool.Bandwidth = 0, math.Inf(1)
	case EC2:
		pool.Paid, pool.Billing.Minimum, pool.EgressPerGB, pool.SelfDestruct = true, 60, 0.09, paidFuse
	case Slurm:
		pool.Boot = 0
	case OpenStack:
		pool.SelfDestruct = freeFuse
	}
	return pool
}

// parseStore leaves the text out of its error, since a URL may hold a secret.
func parseStore(text string) (string, error) {
	if u, err := url.Parse(text); err != nil || u.Scheme == "" || u.Host+u.Path == "" {
		return "", errors.New("expected a URL such as s3://bucket")
	}
	return text, nil
}
