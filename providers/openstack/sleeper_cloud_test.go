//go:build clouds

package openstack_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/roles"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/recycle"
)

// A sleeper is a member's VM, with a port that Nova made, a security group and a floating IP.
type sleeper struct {
	*testing.T
	owner, admin    *openstack.Connection
	estate          *openstack.Estate
	method          recycle.Method
	name, id, float string
	ids             []string // that it has had, and its rival's
	apart           servers.SchedulerHintOpts
}

func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func newSleeper(t *testing.T, cloud string, method recycle.Method) *sleeper {
	ctx, name := t.Context(), "test-"+rand.Text()[:8]
	s := &sleeper{T: t, owner: connect(t, "testbed"), admin: connect(t, "testbed-admin"), method: method, name: name}
	s.estate = openstack.New(openstack.Settings{Cloud: cloud}, openstack.Owner{Installation: name}).
		Estate(openstack.Scope{Tags: []string{name}, Method: method})
	network := func(name string) string {
		return got(networks.ExtractNetworks(got(networks.List(s.owner.Network, networks.ListOpts{Name: name}).AllPages(ctx))(t)))(t)[0].ID
	}
	group := got(groups.Create(ctx, s.owner.Network, groups.CreateOpts{Name: name}).Extract())(t)
	t.Cleanup(func() { s.remove(group.ID) })
	s.apart.Group = got(servergroups.Create(ctx, s.owner.Compute, servergroups.CreateOpts{Name: name, Policy: "anti-affinity"}).Extract())(t).ID
	t.Cleanup(func() { must(t, servergroups.Delete(context.WithoutCancel(ctx), s.owner.Compute, s.apart.Group).Err) })
	s.id = got(servers.Create(ctx, s.owner.Compute, servers.CreateOpts{
		Name: name, FlavorRef: s.flavor(), ImageRef: s.images(images.ListOpts{Name: "worker"})[0].ID,
		Networks: []servers.Network{{UUID: network("private")}}, SecurityGroups: []string{group.ID},
		Tags: []string{name, "thesis"}, Metadata: map[string]string{"keeper": "Zoë", "long": strings.Repeat("x", 255)},
	}, s.apart).Extract())(t).ID
	s.ids = []string{s.id}
	s.await("ACTIVE")
	s.float = got(floatingips.Create(ctx, s.owner.Network, floatingips.CreateOpts{FloatingNetworkID: network("public"), PortID: s.ports()[0].ID}).Extract())(t).ID
	return s
}

func (s *sleeper) flavor() string {
	var list struct{ Flavors []struct{ ID, Name string } }
	_, err := s.owner.Compute.Get(s.Context(), s.owner.Compute.ServiceURL("flavors"), &list, nil) //nolint:bodyclose // gophercloud does
	must(s.T, err)
	return list.Flavors[slices.IndexFunc(list.Flavors, func(f struct{ ID, Name string }) bool { return f.Name == "m1.small" })].ID
}

func (s *sleeper) images(filter images.ListOpts) []images.Image {
	return got(images.ExtractImages(got(images.List(s.admin.Image, filter).AllPages(context.WithoutCancel(s.Context())))(s.T)))(s.T)
}

// snapshots are all that anybody has taken of the VM.
func (s *sleeper) snapshots() []images.Image {
	return slices.DeleteFunc(s.images(images.ListOpts{}), func(i images.Image) bool {
		of, _ := i.Properties["instance_uuid"].(string)
		return !slices.Contains(s.ids, of)
	})
}

func (s *sleeper) ports() []ports.Port {
	return got(ports.ExtractPorts(got(ports.List(s.owner.Network, ports.ListOpts{DeviceID: s.id}).AllPages(s.Context()))(s.T)))(s.T)
}

func (s *sleeper) remove(group string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.Context()), 3*time.Minute)
	defer cancel()
	_ = floatingips.Delete(ctx, s.admin.Network, s.float) // the test may have failed before it was made
	for _, id := range s.ids {
		for ctx.Err() == nil && !gophercloud.ResponseCodeIs(servers.Delete(ctx, s.admin.Compute, id).Err, 404) {
			time.Sleep(500 * time.Millisecond)
		}
	}
	for _, image := range s.snapshots() {
		must(s.T, images.Update(ctx, s.admin.Image, image.ID, images.UpdateOpts{images.ReplaceImageProtected{}}).Err)
		must(s.T, images.Delete(ctx, s.admin.Image, image.ID).Err)
	}
	for _, p := range got(ports.ExtractPorts(got(ports.List(s.admin.Network, ports.ListOpts{SecurityGroups: []string{group}}).AllPages(ctx))(s.T)))(s.T) {
		must(s.T, ports.Delete(ctx, s.admin.Network, p.ID).Err)
	}
	must(s.T, groups.Delete(ctx, s.admin.Network, group).Err)
}

func (s *sleeper) until(what string, done func() bool) {
	s.Helper()
	for end := time.Now().Add(5 * time.Minute); !done(); {
		if time.Now().After(end) {
			s.Fatalf("still waiting for %s", what)
		}
		time.Sleep(300 * time.Millisecond)
	}
}

func (s *sleeper) server() *servers.Server {
	return got(servers.Get(s.Context(), s.admin.Compute, s.id).Extract())(s.T)
}

func (s *sleeper) await(status string) {
	s.Helper()
	s.until(status, func() bool { now := s.server(); return now.Status == status && now.TaskState == "" })
}

func (s *sleeper) guest() providers.Guest {
	guests := got(s.estate.Survey(s.Context()))(s.T).Guests
	return guests[slices.IndexFunc(guests, func(g providers.Guest) bool { return g.ID == s.id })]
}

// finish takes every record through JSON, and loses the first one after each change of step, as if
// by a crash.
func (s *sleeper) finish(p recycle.Passage, want recycle.Step) recycle.Passage {
	s.Helper()
	var crashed recycle.Step
	s.until("the passage", func() bool {
		for {
			next, err := recycle.Advance(s.Context(), s.estate, p, float64(time.Now().Unix()))
			if err != nil {
				s.Logf("%s: %v", p.Step, err)
			}
			if next.Booted != "" {
				s.ids = append(s.ids, next.Booted)
			}
			if crashed != p.Step {
				crashed = p.Step
				continue
			}
			p = recycle.Passage{}
			if must(s.T, json.Unmarshal(got(json.Marshal(next))(s.T), &p)); p.Done() || p.Waiting {
				return p.Done()
			}
		}
	})
	if s.id = p.Server; p.Step != want {
		s.Fatalf("the passage ended %s (%v), want %s", p.Step, p.Err(), want)
	}
	return p
}

// looks is what must be the same after a wake.
type looks struct {
	Name, Project, Zone, Flavor string
	Metadata                    map[string]string
	Tags                        []string
	Locked                      bool
	MAC                         string
	Addresses                   []ports.IP
	Groups                      []string
	HasFloat                    bool
}

func (s *sleeper) looks() looks {
	now, port := s.server(), s.ports()[0]
	flavor, _ := now.Flavor["original_name"].(string)
	return looks{
		now.Name, now.TenantID, now.AvailabilityZone, flavor, now.Metadata, slices.Sorted(slices.Values(*now.Tags)), *now.Locked,
		port.MACAddress, port.FixedIPs, port.SecurityGroups, got(floatingips.Get(s.Context(), s.owner.Network, s.float).Extract())(s.T).PortID == port.ID,
	}
}

func (s *sleeper) expectAwake(before looks) {
	s.Helper()
	if after := s.looks(); !reflect.DeepEqual(after, before) || s.server().Status != "ACTIVE" {
		s.Errorf("the VM was %+v, and is now %s and %+v", before, s.server().Status, after)
	}
	s.until("the snapshots to go", func() bool { return len(s.snapshots()) == 0 })
}

// wakeAtSecondTry first asks for the host of a rival, which the VM's server group keeps it from.
func (s *sleeper) wakeAtSecondTry(p recycle.Passage) {
	s.Helper()
	rival := *s
	rival.id = got(servers.Create(s.Context(), s.owner.Compute, servers.CreateOpts{
		Name: s.name + "-rival", FlavorRef: s.flavor(), ImageRef: s.images(images.ListOpts{Name: "worker"})[0].ID, Networks: "none",
	}, s.apart).Extract())(s.T).ID
	s.ids = append(s.ids, rival.id)
	rival.await("ACTIVE")
	taken := rival.server().HypervisorHostname
	if p = s.finish(p.Wake(taken), recycle.Asleep); !errors.Is(p.Err(), providers.ErrNoCapacity) {
		s.Errorf("a wake on the rival's host gave %v", p.Err())
	}
	s.finish(p.Wake(map[string]string{"compute1": "compute2", "compute2": "compute1"}[taken]), recycle.Awake)
}

// joinProject gives the admin user its role in the VM's project too.
func (s *sleeper) joinProject() {
	ctx := context.WithoutCancel(s.Context())
	identity := got(s.admin.Service("identity", sdk.NewIdentityV3))(s.T)
	role := got(roles.ExtractRoles(got(roles.List(identity, roles.ListOpts{Name: "admin"}).AllPages(ctx))(s.T)))(s.T)[0].ID
	user := got(tokens.Get(ctx, identity, identity.Token()).ExtractUser())(s.T).ID
	must(s.T, roles.Assign(ctx, identity, role, roles.AssignOpts{UserID: user, ProjectID: s.owner.Project.ID}).Err)
	s.Cleanup(func() {
		must(s.T, roles.Unassign(ctx, identity, role, roles.UnassignOpts{UserID: user, ProjectID: s.owner.Project.ID}).Err)
	})
}
