package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/pagination"
)

// A server is what Nova says of one. For a cell that is down it has little but ID and Status.
type server struct {
	ID        string        `json:"id"`
	Status    string        `json:"status"`
	TaskState string        `json:"OS-EXT-STS:task_state"`
	Created   time.Time     `json:"created"`
	Locked    bool          `json:"locked"`
	Tags      []string      `json:"tags"`
	Fault     servers.Fault `json:"fault"`
	Flavor    struct {
		Name  string `json:"original_name"`
		VCPUs int    `json:"vcpus"`
		RAM   int    `json:"ram"`
	} `json:"flavor"`
}

// addresses are a server's, by network.
type addresses map[string][]struct{ Addr string }

func (networks addresses) list() (list []string) {
	for _, name := range slices.Sorted(maps.Keys(networks)) {
		for _, a := range networks[name] {
			list = append(list, a.Addr)
		}
	}
	return list
}

var errCellDown = errors.New("a cell of the cloud is down, so some of the project's servers cannot be seen")

func (s server) tagValue(prefix string) string {
	for _, t := range s.Tags {
		if value, ok := strings.CutPrefix(t, prefix); ok {
			return value
		}
	}
	return ""
}

func (s server) name() string { return s.tagValue(nameTag) }

// has reports whether the server is a VM of Spillway's with all these tags.
func (s server) has(tags []string) bool {
	return s.name() != "" && !slices.ContainsFunc(tags, func(t string) bool { return !slices.Contains(s.Tags, t) })
}

func (s server) inDownCell() bool { return s.Status == "UNKNOWN" && s.Tags == nil }

// deleted is also true for a server that waits in the cloud's recycle bin.
func (s server) deleted() bool { return s.Status == "DELETED" || s.Status == "SOFT_DELETED" }

// failure is nil unless the server will run no worker.
func (s server) failure() error {
	switch s.Status {
	case "ERROR":
		return faultOf(s.Fault)
	case "SHUTOFF", "SHELVED", "SHELVED_OFFLOADED":
		return fmt.Errorf("the server has been powered off (%s)", s.Status)
	default:
		return nil
	}
}

// listServers returns the servers that Nova takes to have all the tags, each as a T. Its filter only
// saves traffic: it takes no heed of letter case, and with no microversion it lets everything through.
func listServers[T interface{ legible() error }](ctx context.Context, c *Connection, tags ...string) ([]T, error) {
	list, err := all(ctx, servers.List(c.Compute, servers.ListOpts{Tags: strings.Join(tags, ",")}), extractServers[T])
	if err != nil {
		return nil, explainListing(err)
	}
	for _, s := range list {
		if err := s.legible(); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func extractServers[T any](page pagination.Page) ([]T, error) {
	var body struct{ Servers []T }
	err := page.(servers.ServerPage).ExtractInto(&body)
	return body.Servers, err
}

// tagged lists the workers that have all the tags.
func (c *Connection) tagged(ctx context.Context, tags []string) ([]server, error) {
	list, err := listServers[server](ctx, c, tags...)
	return slices.DeleteFunc(list, func(s server) bool { return !s.has(tags) || s.deleted() }), err
}

func explainListing(err error) error {
	if gophercloud.ResponseCodeIs(err, http.StatusBadRequest) {
		return fmt.Errorf("listing servers: %w", err) // a page's marker has gone; no setting is at fault
	}
	return explain("listing servers", err)
}

// legible fails if the record does not tell whose server it is.
func (s server) legible() error {
	switch {
	case s.inDownCell():
		return errCellDown
	case s.Tags == nil:
		return misconfigured("the compute service leaves out the tags of servers: does a proxy drop the header that asks for microversion %s?", Microversion)
	default:
		return nil
	}
}

// checkCells fails if listings may be incomplete. Nova drops a down cell's servers in silence from
// any listing with a filter or marker, and puts them at the head of one with neither.
func (c *Connection) checkCells(ctx context.Context) error {
	var down bool
	err := servers.ListSimple(c.Compute, nil).EachPage(ctx, func(_ context.Context, page pagination.Page) (bool, error) {
		list, err := extractServers[server](page)
		down = slices.ContainsFunc(list, server.inDownCell)
		return false, err
	})
	if down {
		return errCellDown
	}
	return explain("listing servers", err)
}

// get looks at one server directly. One that does not exist is returned as deleted.
func (c *Connection) get(ctx context.Context, id string) (s server, err error) {
	err = servers.Get(ctx, c.Compute, id).ExtractInto(&s)
	switch {
	case notFound(err):
		return server{ID: id, Status: "DELETED"}, nil
	case err != nil:
		return s, explain("looking at server "+id, err)
	default:
		return s, s.legible()
	}
}

// faultTime is how long a fault may follow its ERROR, which Nova saves first.
const faultTime = 3 * time.Second

func (s server) lacksFault() bool { return s.Status == "ERROR" && s.Fault.Message == "" }

// withFault fetches the fault of a server that was seen in ERROR without one. Listings leave out
// that of a server that never had a host, and it may be yet to be written. A server that an admin
// has put in ERROR never gets one, so none is waited for twice.
func (c *Connection) withFault(ctx context.Context, s server, seen time.Time) (server, error) {
	if !s.lacksFault() {
		return s, nil
	}
	_, waited := c.faultless.Load(s.ID)
	err := poll(ctx, func() (done bool, err error) {
		last := waited || time.Since(seen) >= faultTime
		s, err = c.get(ctx, s.ID)
		return last || !s.lacksFault(), err
	})
	if err == nil && s.lacksFault() {
		c.faultless.Store(s.ID, true)
	}
	return s, err
}
