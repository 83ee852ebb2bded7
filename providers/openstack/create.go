package openstack

import (
	"context"
	"net/http"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
)

// A creation is a create call, but for its host.
type creation struct {
	servers.CreateOpts
	keyPair string
}

// create asks for any host if none is named, or if the choice is refused.
func (c *Connection) create(ctx context.Context, request creation, host string) (id string, err error) {
	var made server
	try := func(compute *gophercloud.ServiceClient, host string) error {
		request.HypervisorHostname = host
		return servers.Create(ctx, compute, keypairs.CreateOptsExt{CreateOptsBuilder: request.CreateOpts, KeyName: request.keyPair}, nil).ExtractInto(&made)
	}
	if host != "" {
		err = try(c.computeAt(estateMicroversion), host)
	}
	if host == "" || mayNotPlace(err) {
		err = try(c.Compute, "")
	}
	return made.ID, err
}

// mayNotPlace reports whether it may be the choice of a host that was refused: for want of the
// role or of the microversion, or because the host is not known by that name.
func mayNotPlace(err error) bool {
	return gophercloud.ResponseCodeIs(err, http.StatusForbidden) || gophercloud.ResponseCodeIs(err, http.StatusNotAcceptable) ||
		gophercloud.ResponseCodeIs(err, http.StatusBadRequest)
}
