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
	ids             []string // that it has had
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
	s.id = got(servers.Create(ctx, s.owner.Compute, servers.CreateOpts{
		Name: name, FlavorRef: s.flavor(), ImageRef: s.images(images.ListOpts{Name: "worker"})[0].ID,
		Networks: []servers.Network{{UUID: network("private")}}, SecurityGroups: []string{group.ID},
		Tags: []string{name, "thesis"}, Metadata: map[string]string{"keeper": "Zoë", "long": strings.Repeat("x", 255)},
	}, nil).Extract())(t).ID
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

func (s *sleeper) otherHost() string {
	return map[string]string{"compute1": "compute2", "compute2": "compute1"}[s.server().HypervisorHostname]
}

func TestCloudShelvesAnotherProjectsVM(t *testing.T) {
	t.Parallel()
	s := newSleeper(t, "testbed-admin", recycle.ByShelving)
	before, host := s.looks(), s.otherHost()
	must(t, servers.Pause(t.Context(), s.owner.Compute, s.id).Err)
	s.await("PAUSED")
	p := s.finish(recycle.Sleep(s.guest(), s.method), recycle.Asleep)
	if g, kept := s.guest(), s.snapshots(); g.State != providers.Shelved || g.Host != "" || len(kept) != 1 || kept[0].Owner != s.owner.Project.ID {
		t.Errorf("asleep, it is %+v with the images %+v", g, kept)
	}
	s.finish(p.Wake(host), recycle.Awake)
	if s.expectAwake(before); s.server().HypervisorHostname != host {
		t.Errorf("it did not wake on %s", host)
	}
}

func TestCloudSnapshotsAnotherProjectsVM(t *testing.T) {
	t.Parallel()
	s := newSleeper(t, "testbed-admin", recycle.BySnapshot)
	ctx, before, host := t.Context(), s.looks(), s.otherHost()
	if p := s.finish(recycle.Sleep(s.guest(), s.method), recycle.Awake); !errors.Is(p.Err(), recycle.ErrUnfit) || s.guest().Unfit == "" {
		t.Fatalf("with no role in its project: %v", p.Err())
	}
	s.joinProject()

	must(t, servers.Stop(ctx, s.owner.Compute, s.id).Err)
	s.await("SHUTOFF")
	ahead := s.finish(recycle.Prepare(s.id), recycle.Prepared)
	must(t, servers.Start(ctx, s.owner.Compute, s.id).Err)
	s.await("ACTIVE")
	must(t, servers.Stop(ctx, s.owner.Compute, s.id).Err)
	s.await("SHUTOFF")
	if p := s.finish(recycle.Sleep(s.guest(), s.method), recycle.Asleep); p.Image == ahead.Image {
		t.Fatal("a stale snapshot was used")
	}

	found := got(recycle.Found(ctx, s.estate, 0))(t)
	if len(found) != 1 || len(s.snapshots()) != 1 {
		t.Fatalf("found %+v among the images %+v", found, s.snapshots())
	}
	s.finish(found[0].Wake(host), recycle.Awake)
	if s.expectAwake(before); s.server().HypervisorHostname != host {
		t.Errorf("it did not wake on %s", host)
	}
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

func TestCloudSnapshotsAsAMember(t *testing.T) {
	t.Parallel()
	s := newSleeper(t, "testbed", recycle.BySnapshot)
	ctx, before, port := t.Context(), s.looks(), s.ports()[0].ID
	p := s.finish(recycle.Sleep(s.guest(), s.method), recycle.Asleep)
	if images.Delete(ctx, s.owner.Image, p.Image).Err == nil {
		t.Fatal("the only copy of the VM could be deleted")
	}
	must(t, ports.Delete(ctx, s.owner.Network, port).Err) // it looks unused
	before.HasFloat = false
	s.finish(p.Wake(""), recycle.Awake)
	s.expectAwake(before)

	// The owner's snapshot inherits the properties of ours, and so does our next.
	must(t, servers.CreateImage(ctx, s.owner.Compute, s.id, servers.CreateImageOpts{Name: s.name}).Err)
	s.await("ACTIVE")
	must(t, servers.Stop(ctx, s.owner.Compute, s.id).Err)
	s.await("SHUTOFF")
	ahead := s.finish(recycle.Prepare(s.id), recycle.Prepared)
	if ours := got(s.estate.Images(ctx, ""))(t); len(ours) != 1 || ours[0].Config != nil {
		t.Errorf("our images are taken to be %+v", ours)
	}
	s.finish(ahead.Cancel(), recycle.Awake)
	if left := s.snapshots(); len(left) != 1 || left[0].Name != s.name {
		t.Errorf("the images left are %+v, want the owner's alone", left)
	}
}

func TestCloudSurveyAndMeter(t *testing.T) {
	admin, ctx := connect(t, "testbed-operator"), t.Context()
	p := newTrial(t, openstack.Settings{Cloud: "testbed-operator"})
	estate := p.Estate(openstack.Scope{Projects: []string{"batch", "admin"}})
	before := got(estate.Survey(ctx))(t)
	must(t, p.Start(ctx, providers.Request{Name: "w", Type: providers.Type{Name: "m1.medium"}, Host: "compute2"}))
	id := p.awaitStatus(admin, "ACTIVE")
	must(t, servers.UpdateMetadata(ctx, admin.Compute, id, servers.MetadataOpts{"testbed_cpu_percent": "50"}).Err)

	survey := got(estate.Survey(ctx))(t)
	g := survey.Guests[slices.IndexFunc(survey.Guests, func(g providers.Guest) bool { return g.ID == id })]
	if g.Ours != "w" || g.InScope || g.Host != "compute2" || g.State != providers.Active || g.Size.CPUs != 2 || len(g.Addresses) != 1 {
		t.Errorf("the worker is %+v", g)
	}
	if h := survey.Hosts[1]; h.Name != "compute2" || h.Closed || h.Physical.CPUs != 8 || h.Booked != before.Hosts[1].Booked.Plus(g.Size) {
		t.Errorf("the hosts were %+v, and are %+v", before.Hosts, survey.Hosts)
	}
	meter := p.Diagnostics()
	first, second := got(meter.Measure(ctx, []providers.Guest{g}))(t), got(meter.Measure(ctx, []providers.Guest{g}))(t)
	if len(first) != 0 || len(second) != 1 || second[0].CPU <= 0 || second[0].Memory != providers.Unknown {
		t.Errorf("the meter gave %+v, and then %+v", first, second)
	}
	for _, f := range append(estate.Check(ctx), meter.Check(ctx, survey.Guests)) {
		if t.Logf("%+v", f); f.Err != nil {
			t.Errorf("%s: %v", f.Subject, f.Err)
		}
	}

	member := openstack.New(openstack.Settings{Cloud: "testbed"}, p.owner)
	blind := got(member.Estate(openstack.Scope{}).Survey(ctx))(t)
	if h := blind.Hosts; len(h) != 1 || h[0].Name != "" || h[0].Ceiling.CPUs != 24 || h[0].Ceiling.Minus(h[0].Booked) != blind.Quotas[0].Left {
		t.Errorf("a member sees the hosts %+v, with the quotas %+v", h, blind.Quotas)
	}
	if f := member.Diagnostics().Check(ctx, blind.Guests); f.Err != nil || !strings.Contains(f.Detail, "closed") {
		t.Errorf("a member is told %+v", f)
	}
}
