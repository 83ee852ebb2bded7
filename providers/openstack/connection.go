package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/pagination"
	"golang.org/x/time/rate"

	"github.com/spillway/spillway/providers/pause"
)

// Microversion is that of the compute API, from the Stein release. It has tags inside the create
// call, and owns up to cells that are down.
const Microversion = "2.69"

const (
	requestTimeout = time.Minute
	callsPerSecond = 20
	callsAtOnce    = 100
	retries        = 3
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 20 * time.Second
)

// A Connection is a login to one project in one region. It renews its token, limits the rate of
// its calls, waits when it is throttled and repeats reads that fail. It is safe for concurrent use.
type Connection struct {
	// Compute is at Microversion. Copy it to use another.
	Compute, Network, Image *gophercloud.ServiceClient
	Project                 tokens.Project

	user   string // an id
	roles  []string
	found  credentials
	client *gophercloud.ProviderClient
	// faultless has the ids of the servers in ERROR whose fault has been waited for in vain.
	faultless sync.Map
}

// Connect logs in to the named cloud of clouds.yaml. Given no name it takes OS_CLOUD, then the
// other OS_ variables, then the only cloud of clouds.yaml. The region too may be left to those.
func Connect(ctx context.Context, cloud, region string) (*Connection, error) {
	found, err := findCredentials(cloud)
	if err != nil {
		return nil, misconfigured("%w", err)
	}
	found.endpoints.Region = cmp.Or(region, found.endpoints.Region)
	return logIn(ctx, found)
}

func logIn(ctx context.Context, found credentials) (c *Connection, err error) {
	c = &Connection{found: found}
	if c.client, err = newClient(found); err != nil {
		return nil, misconfigured("auth_url: %w", err)
	}
	if err := openstack.Authenticate(ctx, c.client, found.auth); err != nil {
		return nil, explain("logging in at "+found.auth.IdentityEndpoint, err)
	}
	if c.Project, err = projectOf(c.client.GetAuthResult()); err != nil {
		return nil, err
	}
	c.user, c.roles = userOf(c.client.GetAuthResult())
	if c.Compute, err = c.Service("compute", openstack.NewComputeV2); err != nil {
		return nil, err
	}
	c.Compute.Microversion = Microversion
	if c.Network, err = c.Service("network", openstack.NewNetworkV2); err != nil {
		return nil, err
	}
	if c.Image, err = c.Service("image", openstack.NewImageV2); err != nil {
		return nil, err
	}
	return c, nil
}

// Service returns a client for one more of the cloud's services, such as openstack.NewPlacementV1
// makes. The name is for messages.
func (c *Connection) Service(
	name string, open func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error),
) (*gophercloud.ServiceClient, error) {
	service, err := open(c.client, c.found.endpoints)
	if _, absent := errors.AsType[*gophercloud.ErrEndpointNotFound](err); absent {
		return nil, misconfigured("the cloud has no %s %s service in region %q", c.found.endpoints.Availability, name, c.found.endpoints.Region)
	}
	return service, explain("finding the "+name+" service", err)
}

func (c *Connection) computeAt(microversion string) *gophercloud.ServiceClient {
	compute := *c.Compute
	compute.Microversion = microversion
	return &compute
}

func projectOf(login gophercloud.AuthResult) (tokens.Project, error) {
	if v3, ok := login.(interface {
		ExtractProject() (*tokens.Project, error)
	}); ok {
		if project, err := v3.ExtractProject(); err == nil && project != nil {
			return *project, nil
		}
	}
	return tokens.Project{}, misconfigured("the credentials are for no project of Identity v3: add project_name or project_id")
}

func newClient(found credentials) (*gophercloud.ProviderClient, error) {
	client, err := openstack.NewClient(found.auth.IdentityEndpoint)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: found.tls,
		MaxIdleConnsPerHost: callsPerSecond, IdleConnTimeout: 4 * time.Second, // Apache hangs up after 5
	}
	client.HTTPClient = http.Client{Timeout: requestTimeout, Transport: paced{transport, rate.NewLimiter(callsPerSecond, callsAtOnce)}}
	client.UserAgent.Prepend("spillway")
	client.MaxBackoffRetries, client.RetryBackoffFunc, client.RetryFunc = retries, waitOutThrottling, repeatRead
	return client, nil
}

type paced struct {
	next    http.RoundTripper
	limiter *rate.Limiter
}

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(r.Context()); err != nil {
		return nil, err
	}
	return p.next.RoundTrip(r)
}

// waitOutThrottling is safe for every method, since a throttled call has done nothing.
func waitOutThrottling(ctx context.Context, refusal *gophercloud.ErrUnexpectedResponseCode, _ error, failures uint) error {
	seconds, _ := strconv.Atoi(refusal.ResponseHeader.Get("Retry-After")) // 0 if it is not stated
	asked := time.Duration(seconds) * time.Second
	if asked > longestBackoff || !pause.For(ctx, asked+backoff(failures)) {
		return *refusal
	}
	return nil
}

// repeatRead leaves writes alone: a repeated create makes a second server.
func repeatRead(ctx context.Context, method, _ string, _ *gophercloud.RequestOpts, err error, failures uint) error {
	if method != http.MethodGet || refused(err) || failures >= retries || !pause.For(ctx, backoff(failures)) {
		return err
	}
	return nil
}

func backoff(failures uint) time.Duration {
	return pause.Jittered(firstBackoff << failures / 2)
}

// all returns the items of every page, or none.
func all[T any](ctx context.Context, pager pagination.Pager, extract func(pagination.Page) ([]T, error)) ([]T, error) {
	var items []T
	err := pager.EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		more, err := extract(page)
		items = append(items, more...)
		return true, err
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}
