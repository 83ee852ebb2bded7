//go:build clouds

package openstack_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/providertest"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

func TestLenderContract(t *testing.T) {
	needCloud(t)
	providertest.RunLender(t, func(t *testing.T) providertest.LendingCloud {
		t.Parallel()
		unique := rand.Text()[:8] + "-"
		open := func(installation string) *openstack.Provider {
			p := openstack.New(given, openstack.Owner{Installation: unique + installation, Pool: "lab"})
			p.SetSettleTime(0)
			return p
		}
		cloud := providertest.LendingCloud{
			Loan:    providers.Loan{Flavor: givenFlavor, Key: publicKey, Host: "compute1"}, // which a member may not choose
			Open:    func(installation string) providers.Lender { return open(installation).Lender() },
			Workers: func(installation string) providers.Provider { return open(installation) },
		}
		if onBed && strings.Contains(t.Name(), "capacity") {
			cloud.SoldOut = soldOutFlavor(t)
		}
		return cloud
	})
}

func stepUntilDone(step func() (bool, error)) error {
	for {
		if done, err := step(); done || err != nil {
			return err
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func TestALoanOnAChosenHostThatFillsUp(t *testing.T) {
	admin := connect(t, "testbed-operator")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	defer cancel()
	big, err := flavors.Create(ctx, admin.Compute, flavors.CreateOpts{Name: "test-" + rand.Text()[:8], VCPUs: 5, RAM: 64, Disk: new(1)}).Extract()
	must(t, err)
	defer func() { must(t, flavors.Delete(ctx, admin.Compute, big.ID).Err) }()
	owner := openstack.Owner{Installation: "test-" + rand.Text()[:8]}
	l := openstack.New(openstack.Settings{Cloud: "testbed-operator"}, owner).Lender()
	run := func(loan providers.Loan) (vm providers.Lent, err error) {
		err = stepUntilDone(func() (running bool, err error) { vm, running, err = l.Run(ctx, loan); return running, err })
		return vm, err
	}
	destroy := func(name string) { must(t, stepUntilDone(func() (bool, error) { return l.Destroy(ctx, name) })) }
	look := func(id string) *servers.Server {
		s, err := servers.Get(ctx, admin.Compute, id).Extract()
		must(t, err)
		return s
	}

	first := providers.Loan{Name: "first", Title: " Thèse\n<$(id)> 🚀", Flavor: big.Name, Key: publicKey + " me", Host: "compute2"}
	defer destroy(first.Name)
	vm, err := run(first)
	must(t, err)
	s := look(vm.ID)
	userData, err := base64.StdEncoding.DecodeString(*s.Userdata)
	must(t, err)
	if s.HypervisorHostname != "compute2" || s.Name != "Thèse <$(id)>" || s.Metadata["spillway_loan"] != "first" ||
		!slices.Contains(*s.Tags, "spillway-loan-"+owner.Installation) || !strings.Contains(string(userData), publicKey) {
		t.Errorf("the server is %+v", s)
	}
	holdings, err := admin.LoanHoldings(ctx)
	if !slices.ContainsFunc(holdings, func(h openstack.Holding) bool { return h.Owner == owner && slices.Equal(h.Names, []string{"first"}) }) {
		t.Errorf("the holdings are %v, %v", holdings, err)
	}

	must(t, servers.Pause(ctx, admin.Compute, vm.ID).Err)
	must(t, stepUntilDone(func() (bool, error) { return l.Keep(ctx, first.Name) }))
	_, err = l.Offer(ctx, providers.Loan{Flavor: big.Name, Image: s.Name + "-shelved"})
	expectError(t, err, providers.ErrConfig, "there is no image")
	defer destroy("second")
	_, err = run(providers.Loan{Name: "second", Flavor: big.Name, Host: "compute2"})
	must(t, err)
	first.Resumes = true
	_, err = run(first)
	expectError(t, err, providers.ErrNoCapacity, "still shelved")
	first.Host = "compute1"
	_, err = run(first)
	if must(t, err); look(vm.ID).HypervisorHostname != "compute1" {
		t.Error("the server is not on the chosen host")
	}
}
