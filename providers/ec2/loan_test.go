//go:build clouds

package ec2_test

import (
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/ec2/ec2test"
	"github.com/spillway/spillway/providers/providertest"
)

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

func thesis() providers.Loan {
	return providers.Loan{Name: "loan-1", Title: "Thesis <$(id)>", Flavor: large.Name, Key: publicKey + " $(id)", Until: float64(time.Now().Unix() + 3600)}
}

func (b *bed) lender(installation string, prices ec2.Prices) *ec2.Lender {
	b.t.Helper()
	s := ec2.Settings{Lag: allowedLag, KeyName: "operator", InstanceProfile: "operator"}
	l, err := ec2.OpenLender(b.t.Context(), ec2.Owner{Installation: installation, Pool: "aws"}, s, prices)
	b.must(err)
	return l
}

// lend repeats Run until the VM runs or there is an error.
func (b *bed) lend(l *ec2.Lender, loan providers.Loan) error {
	for {
		if _, running, err := l.Run(b.t.Context(), loan); running || err != nil {
			return err
		}
		time.Sleep(lag / 8)
	}
}

func TestLenderContract(t *testing.T) {
	providertest.RunLender(t, func(t *testing.T) providertest.LendingCloud {
		b := newBed(t, ec2test.Conditions{Lag: lag, IgnoreFilters: true, SoldOut: func(kind, _ string) bool { return kind == "m5.large" }})
		return providertest.LendingCloud{
			Loan: thesis(), SoldOut: "m5.large", Paid: true, Workers: b.contract().Open,
			Open: func(installation string) providers.Lender {
				return b.lender(installation, ec2.Prices{Types: []providers.Type{large}})
			},
		}
	})
}

func TestALoanIsLaunchedSafelyAndExtended(t *testing.T) {
	b := newBed(t, ec2test.Conditions{Hook: failing("RunInstances", true, ec2test.Fault{Code: "Lost"})})
	loan := thesis()
	b.fails(b.lend(b.lender("ours", ec2.Prices{}), loan), nil, "Lost")
	b.Set(ec2test.Conditions{})
	loan.Until += 600
	l := b.lender("ours", ec2.Prices{})
	b.must(b.lend(l, loan))
	vm := b.running(1)[0]
	for field, want := range map[string]string{
		"InstanceInitiatedShutdownBehavior": "stop", "MetadataOptions.HttpTokens": "required", "MetadataOptions.InstanceMetadataTags": "enabled",
		"BlockDeviceMapping.1.Ebs.Encrypted": "true", "BlockDeviceMapping.1.Ebs.DeleteOnTermination": "true", "KeyName": "", "IamInstanceProfile.Name": "",
	} {
		if got := vm.Launch.Get(field); got != want {
			t.Errorf("%s is %q, want %q", field, got, want)
		}
	}
	if text := string(vm.UserData); !strings.Contains(text, publicKey) || strings.Contains(text, "$(id)") {
		t.Errorf("the user-data is %s", text)
	}
	if vm.Tags["Name"] != loan.Title || vm.Tags[ec2.UntilTag] != fmt.Sprint(int64(loan.Until)) {
		t.Errorf("the tags are %v", vm.Tags)
	}
	workers, err := ec2.Owners(t.Context(), ec2.Settings{})
	b.must(err)
	if lenders, err := ec2.LoanOwners(t.Context(), ec2.Settings{}); err != nil || len(workers) > 0 || !slices.Equal(lenders, []ec2.Owner{ours}) {
		t.Errorf("workers are owned by %v and loans by %v, %v", workers, lenders, err)
	}

	_, err = l.Keep(t.Context(), loan.Name)
	b.must(err)
	b.Set(ec2test.Conditions{SoldOut: func(string, string) bool { return true }})
	loan.Resumes = true
	b.fails(b.lend(l, loan), providers.ErrNoCapacity, "StartInstances")
	b.Set(ec2test.Conditions{})
	loan.Until = 1
	b.fails(b.lend(l, loan), providers.ErrConfig, "still to come")
	if !b.running(1)[0].Stopped {
		t.Error("the VM runs after its end")
	}
}

func TestALoanThatEC2GivesUpIsNotLaunchedAgain(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	l := b.lender("ours", ec2.Prices{})
	b.must(b.lend(l, thesis()))
	b.End(b.running(1)[0].ID, "Client.VolumeLimitExceeded")
	b.fails(b.lend(l, thesis()), providers.ErrQuota, "gp3")
	b.running(0)
}

func TestALoansPricesAreKnownOrItIsRefused(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	l := b.lender("ours", ec2.Prices{})
	_, err := l.Offer(t.Context(), thesis())
	b.fails(err, providers.ErrConfig, "state its price")
	_, err = l.DiskPrice(t.Context(), thesis())
	b.fails(err, providers.ErrConfig, "state its price")

	b.Set(ec2test.Conditions{DiskPrice: 0.08})
	for stated, monthly := range map[float64]float64{0: 0.08, 0.1: 0.1} {
		price, err := b.lender("ours", ec2.Prices{DiskPerGiBMonth: stated}).DiskPrice(t.Context(), thesis())
		if want := 30 * monthly / (28 * 24); err != nil || math.Abs(price-want) > 1e-9 {
			t.Errorf("the disk costs %v, %v; want %v", price, err, want)
		}
	}
	for says, loan := range map[string]providers.Loan{
		"needs an end": {Standing: true}, "public SSM": {Image: "/lab/password"}, "no key pair": {Key: "absent"},
	} {
		_, err := l.Offer(t.Context(), loan)
		b.fails(err, providers.ErrConfig, says)
	}
}

func TestAPrivateImageIsLentOnlyIfItIsTagged(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	l, loan := b.lender("ours", ec2.Prices{}), thesis()
	b.must(b.lend(l, loan))
	settings, err := config.LoadDefaultConfig(t.Context())
	b.must(err)
	offer := func(tag string) error {
		tags := []types.TagSpecification{{ResourceType: types.ResourceTypeImage, Tags: []types.Tag{{Key: &tag, Value: new("yes")}}}}
		image, err := sdk.NewFromConfig(settings).CreateImage(t.Context(), &sdk.CreateImageInput{InstanceId: &b.VMs()[0].ID, Name: new(rand.Text()), TagSpecifications: tags})
		b.must(err)
		loan.Name, loan.Image = rand.Text(), *image.ImageId
		return b.lend(l, loan)
	}
	b.fails(offer("backup"), providers.ErrConfig, "is private")
	b.must(offer(ec2.LendTag))
	loan.Name, loan.Image = "public", "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
	b.must(b.lend(l, loan))
}
