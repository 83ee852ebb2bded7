//go:build clouds

package openstack_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/applicationcredentials"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/quotas"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/providertest"
)

var (
	given       = openstack.Settings{Image: os.Getenv("SPILLWAY_TEST_IMAGE"), Network: os.Getenv("SPILLWAY_TEST_NETWORK")}
	givenFlavor = cmp.Or(os.Getenv("SPILLWAY_TEST_FLAVOR"), "m1.small")
	onBed       = os.Getenv("OS_CLOUD") == "testbed"
)

// slowScheduling is how long a busy cloud may take to find that no host has room.
const slowScheduling = 2 * time.Minute

// A trial is a provider for a new installation, whose VMs are stopped when the test ends.
type trial struct {
	*openstack.Provider
	t     *testing.T
	owner openstack.Owner
}

func needCloud(t *testing.T) {
	t.Helper()
	if os.Getenv("OS_CLOUD")+os.Getenv("OS_AUTH_URL") == "" {
		t.Skip("no cloud is named: run make test-clouds")
	}
}

func newTrial(t *testing.T, settings openstack.Settings) trial {
	t.Helper()
	needCloud(t)
	owner := openstack.Owner{Installation: "test-" + rand.Text()[:8], Pool: "lab/one, two"}
	p := openstack.New(settings, owner)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		left, err := p.List(ctx)
		for _, vm := range left {
			err = errors.Join(err, p.Stop(ctx, vm.Name))
		}
		must(t, err)
	})
	return trial{p, t, owner}
}

func (p trial) start(name, flavor string) error {
	return p.Start(p.t.Context(), providers.Request{Name: name, Type: providers.Type{Name: flavor}})
}

// connect logs in as one of the bed's users, and skips the test on any other cloud.
func connect(t *testing.T, cloud string) *openstack.Connection {
	t.Helper()
	if !onBed {
		t.Skip("this runs only on the test bed")
	}
	c, err := openstack.Connect(t.Context(), cloud, "")
	must(t, err)
	return c
}

// server returns what an admin sees of the trial's only server.
func (p trial) server(admin *openstack.Connection) servers.Server {
	p.t.Helper()
	pages, err := servers.List(admin.Compute, servers.ListOpts{Tags: "spillway-installation=" + p.owner.Installation}).AllPages(p.t.Context())
	must(p.t, err)
	list, err := servers.ExtractServers(pages)
	if must(p.t, err); len(list) != 1 {
		p.t.Fatalf("there are %d servers", len(list))
	}
	return list[0]
}

func (p trial) awaitStatus(admin *openstack.Connection, status string) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), 2*time.Minute)
	defer cancel()
	id := p.server(admin).ID
	must(p.t, servers.WaitForStatus(ctx, admin.Compute, id, status))
	return id
}

// soldOutFlavor makes a flavor that fits twice in the bed's quota, and on none of its hosts.
func soldOutFlavor(t *testing.T) string {
	t.Helper()
	admin := connect(t, "testbed-admin")
	f, err := flavors.Create(t.Context(), admin.Compute, flavors.CreateOpts{Name: "test-" + rand.Text()[:8], VCPUs: 9, RAM: 64, Disk: new(1)}).Extract()
	must(t, err)
	t.Cleanup(func() { must(t, flavors.Delete(context.WithoutCancel(t.Context()), admin.Compute, f.ID).Err) })
	return f.Name
}

func TestCloudContract(t *testing.T) {
	needCloud(t)
	var soldOut *providers.Type
	if onBed {
		soldOut = &providers.Type{Name: soldOutFlavor(t)}
	}
	providertest.Run(t, func(*testing.T) providertest.Cloud {
		run := "test-" + rand.Text()[:8]
		return providertest.Cloud{
			Type: providers.Type{Name: givenFlavor}, SoldOut: soldOut,
			Open: func(installation string) providers.Provider {
				p := openstack.New(given, openstack.Owner{Installation: run + installation, Pool: "lab"})
				p.SetSettleTime(5 * time.Second)
				p.SetSchedulingTime(slowScheduling)
				return p
			},
		}
	})
}

func TestCloudFailedServersHoldQuotaUntilStopped(t *testing.T) {
	large, p := soldOutFlavor(t), newTrial(t, given)
	p.SetSchedulingTime(slowScheduling)
	for _, name := range []string{"a", "b"} {
		expectError(t, p.start(name, large), providers.ErrNoCapacity, "No valid host")
	}
	for _, vm := range expectListed(t, p, "a", "b") {
		expectError(t, vm.Err, providers.ErrNoCapacity, "No valid host")
	}
	expectError(t, p.start("c", large), providers.ErrQuota, "Quota exceeded for cores")
	must(t, p.Stop(t.Context(), "a"))
	expectError(t, p.start("c", large), providers.ErrNoCapacity, "No valid host")
}

func TestCloudOverfilledAtOnce(t *testing.T) {
	connect(t, "testbed")
	p := newTrial(t, given)
	started := make([]error, 5)
	var calls sync.WaitGroup
	for i := range started {
		calls.Go(func() { started[i] = p.start(fmt.Sprint("vm-", i), "m1.xlarge") })
	}
	calls.Wait()
	failures := slices.Clone(started)
	// Each of the two hosts holds one, and a busy cloud may take a while to fail the rest.
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(time.Second) {
		listed, err := p.List(t.Context())
		must(t, err)
		for _, vm := range listed {
			failures = append(failures, vm.Err)
		}
		working := slices.DeleteFunc(listed, func(vm providers.Instance) bool { return vm.Err != nil })
		if len(working) <= 2 {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v are all said to work", working)
		}
	}
	for _, err := range failures {
		if err != nil && !errors.Is(err, providers.ErrNoCapacity) && !errors.Is(err, providers.ErrQuota) {
			t.Errorf("got %v, want no capacity or over quota", err)
		}
	}
}

func TestCloudQuotaOfPorts(t *testing.T) {
	admin, project := connect(t, "testbed-admin"), connect(t, "testbed").Project.ID
	before, err := quotas.Get(t.Context(), admin.Network, project).Extract()
	must(t, err)
	setPorts := func(limit int) {
		must(t, quotas.Update(context.WithoutCancel(t.Context()), admin.Network, project, quotas.UpdateOpts{Port: &limit}).Err)
	}
	setPorts(1) // the router has that one
	defer setPorts(before.Port)
	p := newTrial(t, given)
	expectError(t, p.start("a", givenFlavor), providers.ErrQuota, "ports")
	_, err = p.Types(t.Context(), nil)
	expectError(t, err, providers.ErrQuota, "of 1 ports")
}

func TestCloudRefusesSettings(t *testing.T) {
	connect(t, "testbed")
	for want, settings := range map[string]openstack.Settings{
		"key_name":      {KeyName: "absent"},
		"absent":        {SecurityGroups: []string{"absent"}},
		"zone":          {Zone: "absent"},
		"doesn't allow": {Zone: "nova:compute1"},
	} {
		p := newTrial(t, settings)
		expectError(t, p.start("a", givenFlavor), providers.ErrConfig, want)
		if !slices.ContainsFunc(p.Check(t.Context(), nil), func(f providers.Finding) bool { return errors.Is(f.Err, providers.ErrConfig) }) {
			t.Errorf("Check passes %+v", settings)
		}
	}
}

func TestCloudTypesAndCheck(t *testing.T) {
	settings := given
	settings.SecurityGroups = []string{"default"}
	p := newTrial(t, settings)
	types, err := p.Types(t.Context(), nil)
	must(t, err)
	for _, finding := range p.Check(t.Context(), types) {
		t.Log(finding.Subject, finding.Detail)
		must(t, finding.Err)
	}
	if !onBed {
		return
	}
	must(t, p.start("a", givenFlavor))
	p.awaitStatus(connect(t, "testbed"), "ACTIVE")
	after, err := p.Types(t.Context(), nil)
	must(t, err)
	if !slices.Equal(types, after) || types[0].Name != "m1.xlarge" || types[0].CPUs != 8 || types[0].Memory != 16<<30 || types[0].Max == 0 {
		t.Errorf("the types are %v, and with a VM of our own %v", types, after)
	}
}

func TestCloudLifeOfOneVM(t *testing.T) {
	admin := connect(t, "testbed-operator")
	p := newTrial(t, openstack.Settings{Cloud: "testbed-operator", Zone: "nova"})
	script := append([]byte("#"), bytes.Repeat([]byte("x"), openstack.MaxUserData-1)...)
	must(t, p.Start(t.Context(), providers.Request{Name: "a", Type: providers.Type{Name: givenFlavor}, UserData: script}))
	id := p.awaitStatus(admin, "ACTIVE")
	if *p.server(admin).Userdata != base64.StdEncoding.EncodeToString(script) {
		t.Error("the user-data has changed on its way")
	}
	if console, err := p.Console(t.Context(), "a"); err != nil || !strings.Contains(console, "CONSOLE OUTPUT") {
		t.Errorf("the console is %q, %v", console, err)
	}

	must(t, servers.Update(t.Context(), admin.Compute, id, servers.UpdateOpts{Name: "renamed"}).Err)
	must(t, servers.Stop(t.Context(), admin.Compute, id).Err)
	p.awaitStatus(admin, "SHUTOFF")
	expectError(t, expectListed(t, p, "a")[0].Err, nil, "powered off")

	must(t, servers.Lock(t.Context(), admin.Compute, id).Err)
	expectError(t, p.Stop(t.Context(), "a"), nil, "locked")
	must(t, servers.Unlock(t.Context(), admin.Compute, id).Err)

	holdings, err := admin.Holdings(t.Context())
	must(t, err)
	for _, h := range holdings {
		if h.Installation == p.owner.Installation {
			must(t, openstack.New(openstack.Settings{}, h.Owner).Stop(t.Context(), h.Names[0]))
		}
	}
	expectListed(t, p)
}

func TestCloudCredentials(t *testing.T) {
	c, url := connect(t, "testbed"), os.Getenv("OS_AUTH_URL")
	identity, err := c.Service("identity", sdk.NewIdentityV3)
	must(t, err)
	user, err := tokens.Get(t.Context(), identity, identity.Token()).ExtractUser()
	must(t, err)
	made, err := applicationcredentials.Create(t.Context(), identity, user.ID, applicationcredentials.CreateOpts{Name: rand.Text()}).Extract()
	must(t, err)
	defer func() { must(t, applicationcredentials.Delete(t.Context(), identity, user.ID, made.ID).Err) }()

	const openrc = "OS_AUTH_URL=URL OS_USERNAME=batch OS_USER_DOMAIN_NAME=Default OS_PROJECT_NAME=batch OS_PROJECT_DOMAIN_ID=default "
	for _, variables := range []string{
		openrc + "OS_PASSWORD=testbed",
		"OS_AUTH_URL=URL OS_APPLICATION_CREDENTIAL_ID=" + made.ID + " OS_APPLICATION_CREDENTIAL_SECRET=" + made.Secret,
	} {
		giveCredentials(t, url, variables, "")
		p := open(openstack.Settings{})
		own, err := p.Connection(t.Context())
		must(t, err)
		own.Compute.SetToken("expired")
		expectListed(t, p)
	}
	giveCredentials(t, url, openrc+"OS_PASSWORD=wrong", "")
	expectError(t, open(openstack.Settings{}).Check(t.Context(), nil)[0].Err, providers.ErrConfig, "credentials are wrong")
}
