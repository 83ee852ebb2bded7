//go:build clouds && linux

package endtoend

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"github.com/spillway/spillway/providers/openstack"
)

// A campus is the OpenStack bed as its people use it, past Spillway. When the test ends, whatever
// has been added to it is removed.
type campus struct {
	*openstack.Connection
	ctx context.Context
	ids map[string]string // of flavors, images and networks, by name
}

// A shelf is one kind of thing that the bed keeps.
type shelf struct {
	service    *gophercloud.ServiceClient
	path, list string
}

func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func newCampus(t *testing.T) *campus {
	t.Helper()
	c := &campus{Connection: got(admin())(t), ctx: context.WithoutCancel(t.Context()), ids: map[string]string{}}
	for _, s := range []shelf{{c.Compute, "flavors", "flavors"}, {c.Image, "images", "images"}, {c.Network, "networks", "networks"}} {
		for id, name := range c.stock(t, s) {
			c.ids[name] = id
		}
	}
	for _, s := range slices.Backward(c.shelves()) {
		before := c.stock(t, s)
		t.Cleanup(func() { c.clear(t, s, before) })
	}
	return c
}

// shelves are in an order in which they can be cleared.
func (c *campus) shelves() []shelf {
	return []shelf{
		{c.Network, "floatingips", "floatingips"}, {c.Compute, "servers", "servers"}, {c.Image, "images", "images"},
		{c.Network, "ports", "ports"}, {c.Network, "security-groups", "security_groups"},
	}
}

func (c *campus) get(t *testing.T, service *gophercloud.ServiceClient, path string, into any) {
	t.Helper()
	_, err := service.Get(c.ctx, service.ServiceURL(path), into, nil) //nolint:bodyclose // gophercloud does
	must(t, err)
}

// stock gives names by id. It leaves out the default security group, which Neutron makes when it likes.
func (c *campus) stock(t *testing.T, s shelf) map[string]string {
	t.Helper()
	var answer map[string]json.RawMessage
	var items []struct{ ID, Name string }
	c.get(t, s.service, s.path, &answer)
	must(t, json.Unmarshal(answer[s.list], &items))
	names := map[string]string{}
	for _, item := range items {
		if item.Name != "default" {
			names[item.ID] = item.Name
		}
	}
	return names
}

func (c *campus) clear(t *testing.T, s shelf, before map[string]string) {
	t.Helper()
	await(t, "the bed to have its old "+s.path, func() (done bool) {
		added := c.stock(t, s)
		maps.DeleteFunc(added, func(id, _ string) bool { _, old := before[id]; return old })
		for id := range added { // what fails is tried again
			if s.service == c.Image {
				_ = images.Update(c.ctx, c.Image, id, images.UpdateOpts{images.ReplaceImageProtected{}})
			}
			_, _ = s.service.Delete(c.ctx, s.service.ServiceURL(s.path, id), nil) //nolint:bodyclose // gophercloud does
		}
		return len(added) == 0
	})
}

// inventory lists all that the bed has. Servers go by name, since they may return with another id.
func (c *campus) inventory(t *testing.T) (all []string) {
	t.Helper()
	for _, s := range c.shelves() {
		for id, name := range c.stock(t, s) {
			if s.service == c.Compute {
				id = ""
			}
			all = append(all, fmt.Sprint(s.path, " ", name, " ", id))
		}
	}
	slices.Sort(all)
	return all
}

func (c *campus) expectInventory(t *testing.T, want []string) {
	t.Helper()
	last := want
	await(t, "the bed to have nothing more or less than before", func() bool {
		now := c.inventory(t)
		if !slices.Equal(now, last) && !slices.Equal(now, want) {
			t.Logf("the bed has\n%s\nand had\n%s", strings.Join(now, "\n"), strings.Join(want, "\n"))
		}
		last = now
		return slices.Equal(now, want)
	})
}

// boot returns a server once it is running or has failed.
func (c *campus) boot(t *testing.T, flavor string, request servers.CreateOpts) *servers.Server {
	t.Helper()
	request.FlavorRef, request.ImageRef, request.Networks = c.ids[flavor], c.ids["worker"], []servers.Network{{UUID: c.ids["private"]}}
	compute := *c.Compute
	compute.Microversion = "2.74"
	s := got(servers.Create(c.ctx, &compute, request, nil).Extract())(t)
	await(t, request.Name+" to be built", func() bool {
		s = c.server(t, s.ID)
		return s.Status != "BUILD" && (s.Status != "ERROR" || s.Fault.Message != "") // Nova saves the fault after the status
	})
	return s
}

// server gives one that does not exist as DELETED.
func (c *campus) server(t *testing.T, id string) *servers.Server {
	t.Helper()
	s, err := servers.Get(c.ctx, c.Compute, id).Extract()
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return &servers.Server{ID: id, Status: "DELETED"}
	}
	must(t, err)
	return s
}

func (c *campus) awaitStatus(t *testing.T, id, status string) {
	t.Helper()
	await(t, "server "+id+" to be "+status, func() bool { return c.server(t, id).Status == status })
}

// named returns the ids of the servers whose names begin so.
func (c *campus) named(t *testing.T, prefix string) []string {
	t.Helper()
	return slices.Sorted(maps.Keys(c.stock(t, shelf{c.Compute, "servers?name=%5E" + prefix, "servers"})))
}

// loadOf is the metadata by which the bed's hypervisor reports a server's cores as so busy.
func loadOf(percent int) servers.MetadataOpts {
	return servers.MetadataOpts{"testbed_cpu_percent": fmt.Sprint(percent)}
}

// raiseRatio lets Nova book each host's cores several times, until the test ends.
func (c *campus) raiseRatio(t *testing.T, ratio float64) {
	t.Helper()
	placement := got(c.Service("placement", sdk.NewPlacementV1))(t)
	var hosts struct {
		List []struct{ UUID string } `json:"resource_providers"`
	}
	c.get(t, placement, "resource_providers", &hosts)
	set := func(host string, ratio float64) (was float64) {
		path := "resource_providers/" + host + "/inventories/VCPU"
		await(t, "Placement to take the ratio", func() bool {
			var inventory map[string]float64
			c.get(t, placement, path, &inventory)
			was, inventory["allocation_ratio"] = inventory["allocation_ratio"], ratio
			_, err := placement.Put(c.ctx, placement.ServiceURL(path), inventory, nil, &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK}}) //nolint:bodyclose // gophercloud does
			if !gophercloud.ResponseCodeIs(err, http.StatusConflict) {                                                                          // Nova has written meanwhile
				must(t, err)
			}
			return err == nil
		})
		return was
	}
	for _, host := range hosts.List {
		was := set(host.UUID, ratio)
		t.Cleanup(func() { set(host.UUID, was) })
	}
}
