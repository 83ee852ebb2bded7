//go:build clouds

package openstack_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/recycle"
)

func TestCloudShelvesAnotherProjectsVM(t *testing.T) {
	t.Parallel()
	s := newSleeper(t, "testbed-admin", recycle.ByShelving)
	before := s.looks()
	must(t, servers.Pause(t.Context(), s.owner.Compute, s.id).Err)
	s.await("PAUSED")
	p := s.finish(recycle.Sleep(s.guest(), s.method), recycle.Asleep)
	if g, kept := s.guest(), s.snapshots(); g.State != providers.Shelved || g.Host != "" || len(kept) != 1 || kept[0].Owner != s.owner.Project.ID {
		t.Errorf("asleep, it is %+v with the images %+v", g, kept)
	}
	s.wakeAtSecondTry(p)
	s.expectAwake(before)
}

func TestCloudSnapshotsAnotherProjectsVM(t *testing.T) {
	t.Parallel()
	s := newSleeper(t, "testbed-admin", recycle.BySnapshot)
	ctx, before := t.Context(), s.looks()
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
	s.wakeAtSecondTry(found[0])
	s.expectAwake(before)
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
