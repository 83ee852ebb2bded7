//go:build clouds

package ec2_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/ec2/ec2test"
)

var throttled = ec2test.Fault{Status: http.StatusServiceUnavailable, Code: "RequestLimitExceeded"}

func TestLaunchIsSafe(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	burstable := providers.Type{Name: "t4g.small", Price: 0.0168, SpotPrice: 0.007}
	b.must(b.p.Start(t.Context(), providers.Request{Name: "a", Type: burstable, Spot: true, UserData: []byte("abcd")}))
	b.restart(ec2.Settings{Disk: 100<<30 + 1})
	b.must(b.start("b"))
	vms := b.running(2)
	for key, want := range map[string]string{
		"MetadataOptions.HttpTokens":                         "required",
		"InstanceInitiatedShutdownBehavior":                  "terminate",
		"BlockDeviceMapping.1.DeviceName":                    "/dev/xvda",
		"BlockDeviceMapping.1.Ebs.Encrypted":                 "true",
		"BlockDeviceMapping.1.Ebs.DeleteOnTermination":       "true",
		"BlockDeviceMapping.1.Ebs.VolumeSize":                "30",
		"CreditSpecification.CpuCredits":                     "standard",
		"InstanceMarketOptions.SpotOptions.SpotInstanceType": "one-time",
		"InstanceMarketOptions.SpotOptions.MaxPrice":         "0.007000",
		"TagSpecification.2.ResourceType":                    "volume",
		"TagSpecification.2.Tag.1.Value":                     "ours",
	} {
		if got := vms[0].Launch.Get(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if string(vms[0].UserData) != "abcd" || vms[0].Tags[ec2.VMTag] != "a" {
		t.Errorf("user-data %q, tags %v", vms[0].UserData, vms[0].Tags)
	}
	plain := vms[1].Launch
	if vms[1].Spot || plain.Has("CreditSpecification.CpuCredits") || plain.Get("BlockDeviceMapping.1.Ebs.VolumeSize") != "101" ||
		plain.Get("ImageId") == vms[0].Launch.Get("ImageId") {
		t.Errorf("an on-demand amd64 launch was %v", plain)
	}
}

func TestFullZoneFallsToTheNextAndCoolsOff(t *testing.T) {
	b := newBed(t, ec2test.Conditions{SoldOut: func(_, zone string) bool { return zone == "us-east-1a" }})
	b.restart(ec2.Settings{Lag: time.Hour})
	b.must(b.start("a"))
	b.must(b.start("b"))
	if zone, calls := b.running(2)[1].Zone, len(b.Calls("RunInstances")); zone != "us-east-1b" || calls != 3 {
		t.Errorf("%d launches ended in %s, want 3 and us-east-1b", calls, zone)
	}
}

func TestSubnetsAreTriedInTheOrderGivenAndCoolOffsExpire(t *testing.T) {
	b := newBed(t, ec2test.Conditions{SoldOut: func(_, zone string) bool { return zone == "us-east-1a" }})
	b.must(b.start("a"))
	calls := b.Calls("RunInstances")
	b.restart(ec2.Settings{Subnets: []string{calls[1].Form.Get("SubnetId"), calls[0].Form.Get("SubnetId")}})
	b.Set(ec2test.Conditions{SoldOut: func(_, _ string) bool { return true }})
	b.fails(b.start("b"), providers.ErrNoCapacity, "more zones")
	b.Set(ec2test.Conditions{})
	time.Sleep(allowedLag)
	b.must(b.start("c"))
	if zone := b.running(2)[1].Zone; zone != "us-east-1b" {
		t.Errorf("launched in %s", zone)
	}
}

func TestLostAnswerIsRetriedWithItsToken(t *testing.T) {
	var lost atomic.Bool
	b := newBed(t, ec2test.Conditions{Lag: time.Hour, Hook: func(call ec2test.Call) *ec2test.Fault {
		if call.Action == "RunInstances" && call.Done && !lost.Swap(true) {
			return &ec2test.Fault{Status: http.StatusInternalServerError, Code: "InternalError"}
		}
		return nil
	}})
	b.must(b.start("a"))
	b.running(1)
	b.listed("a")
}

func TestUnknownOutcomeIsSettled(t *testing.T) {
	lostThenThrottled := func() func(ec2test.Call) *ec2test.Fault {
		var lost atomic.Bool
		return func(call ec2test.Call) *ec2test.Fault {
			switch {
			case call.Action != "RunInstances":
			case lost.Load():
				return &throttled
			case call.Done:
				lost.Store(true)
				return &ec2test.Fault{}
			}
			return nil
		}
	}
	t.Run("by Start, before another zone is tried", func(t *testing.T) {
		var launches atomic.Int32
		lose := lostThenThrottled()
		b := newBed(t, ec2test.Conditions{
			Lag: time.Hour, SoldOut: func(_, zone string) bool { return zone == "us-east-1a" },
			Hook: func(call ec2test.Call) *ec2test.Fault {
				if call.Action == "RunInstances" && launches.Add(1) > 2 { // past the full zone
					return lose(call)
				}
				return nil
			},
		})
		b.fails(b.start("a"), providers.ErrThrottled, "not known whether")
		b.Set(ec2test.Conditions{Lag: time.Hour}) // the first zone has room again
		b.must(b.start("a"))
		b.running(1)
	})
	t.Run("by Stop, which fails until it is", func(t *testing.T) {
		b := newBed(t, ec2test.Conditions{Lag: time.Hour, Hook: lostThenThrottled()})
		b.fails(b.start("a"), providers.ErrThrottled, "not known whether")
		b.fails(b.p.Stop(t.Context(), "a"), providers.ErrThrottled, "not known whether")
		b.Set(ec2test.Conditions{Lag: time.Hour, Hook: func(call ec2test.Call) *ec2test.Fault {
			if call.Action == "RunInstances" && call.Done {
				b.Set(ec2test.Conditions{})
			}
			return nil
		}})
		b.stop("a")
		b.running(0)
	})
	t.Run("when the caller gave up waiting", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		b := newBed(t, ec2test.Conditions{Lag: lag, Hook: func(call ec2test.Call) *ec2test.Fault {
			if call.Action == "RunInstances" && call.Done && ctx.Err() == nil {
				cancel()
				return &ec2test.Fault{}
			}
			return nil
		}})
		b.fails(b.p.Start(ctx, providers.Request{Name: "a", Type: large}), context.Canceled, "not known whether")
		b.stop("a")
		b.running(0)
	})
}

func TestRestartWithinTheLag(t *testing.T) {
	t.Run("starts no second VM", func(t *testing.T) {
		b := newBed(t, ec2test.Conditions{Lag: time.Hour})
		b.must(b.start("a"))
		b.restart(ec2.Settings{})
		b.must(b.start("a"))
		b.running(1)
		b.listed("a")
	})
	t.Run("starts no second VM with other settings", func(t *testing.T) {
		b := newBed(t, ec2test.Conditions{Lag: time.Hour})
		b.must(b.start("a"))
		b.Set(ec2test.Conditions{Lag: time.Hour, Hook: func(call ec2test.Call) *ec2test.Fault {
			if call.Action == "RunInstances" {
				b.Set(ec2test.Conditions{})
			}
			return nil
		}})
		b.restart(ec2.Settings{Disk: 50 << 30})
		b.must(b.start("a"))
		b.running(1)
	})
	t.Run("still stops the VM", func(t *testing.T) {
		b := newBed(t, ec2test.Conditions{Lag: lag})
		b.must(b.start("a"))
		b.restart(ec2.Settings{})
		b.stop("a")
		b.running(0)
	})
}

func TestNameOfATerminatedVMCanBeUsedAgain(t *testing.T) {
	b := newBed(t, ec2test.Conditions{Lag: lag})
	b.must(b.start("a"))
	b.stop("a")
	b.must(b.start("a"))
	b.running(1)
	if err := b.listed("a")[0].Err; err != nil {
		t.Error(err)
	}
}

func TestRefusalsAreToldApart(t *testing.T) {
	for _, test := range []struct {
		fault ec2test.Fault
		kind  error
		says  string
	}{
		{ec2test.Fault{Code: "Unsupported"}, providers.ErrNoCapacity, "more types"},
		{ec2test.Fault{Code: "InsufficientFreeAddressesInSubnet"}, providers.ErrNoCapacity, "free addresses"},
		{throttled, providers.ErrThrottled, "share the limit"},
		{ec2test.Fault{Code: "RequestExpired"}, ec2.ErrCredentials, "aws sso login"},
		{ec2test.Fault{Status: http.StatusUnauthorized, Code: "AuthFailure"}, ec2.ErrCredentials, "another profile"},
		{ec2test.Fault{Status: http.StatusForbidden, Code: "UnauthorizedOperation"}, providers.ErrConfig, "IAM policy"},
		{ec2test.Fault{Code: "AuthFailure.ServiceLinkedRoleCreationNotPermitted"}, providers.ErrConfig, "create-service-linked-role"},
	} {
		t.Run(test.fault.Code, func(t *testing.T) {
			b := newBed(t, ec2test.Conditions{Hook: failing("RunInstances", false, test.fault)})
			b.fails(b.start("a"), test.kind, test.says)
			launches := len(b.Calls("RunInstances"))
			if b.stop("a"); len(b.Calls("RunInstances")) != launches {
				t.Error("Stop repeated a launch that was plainly refused")
			}
		})
	}
}

func TestQuotaAndSpotPrice(t *testing.T) {
	b := newBed(t, ec2test.Conditions{VCPUs: 2, SpotPrices: map[string]float64{large.Name: 0.04}})
	b.must(b.start("a"))
	b.fails(b.start("b"), providers.ErrQuota, "on-demand vCPUs")
	r := providers.Request{Name: "c", Type: large, Spot: true}
	b.must(b.p.Start(t.Context(), r))
	r.Name = "d"
	b.fails(b.p.Start(t.Context(), r), providers.ErrQuota, "spot vCPUs")
	r.Type.SpotPrice = 0.03
	b.fails(b.p.Start(t.Context(), r), providers.ErrNoCapacity, "market has risen")
	b.running(2)
}

func TestBadSettingsSayWhatToChange(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	for says, s := range map[string]ec2.Settings{
		"pool's image":           {Image: "ami-00000000"},
		"GetParameter":           {Image: "/no/such/parameter"},
		"is for arm64":           {Image: "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-arm64"},
		"billed as windows":      {Image: "ami-03cf127a"},
		"pool's subnets":         {Subnets: []string{"subnet-00000000"}},
		"pool's security groups": {SecurityGroups: []string{"sg-00000000"}},
		"key pair":               {KeyName: "absent"},
		"at least 15 GiB":        {Disk: 1 << 30},
	} {
		b.restart(s)
		b.fails(b.start("a"), providers.ErrConfig, says)
	}
	b.restart(ec2.Settings{})
	for says, r := range map[string]providers.Request{
		"state its price":  {Type: providers.Type{Name: large.Name}},
		"no instance type": {Type: providers.Type{Name: "c6i.lrage", Price: 1}},
		"setup script":     {Type: large, UserData: make([]byte, ec2.MaxUserData+1)},
	} {
		r.Name = "a"
		b.fails(b.p.Start(t.Context(), r), providers.ErrConfig, says)
	}
	b.running(0)
}

func TestProfilesAndMissingCredentials(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	for _, name := range []string{"AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "")
	}
	_, err := ec2.Open(t.Context(), ours, ec2.Settings{})
	b.fails(err, providers.ErrConfig, "AWS_REGION")
	_, err = ec2.Open(t.Context(), ours, ec2.Settings{Profile: "lab"})
	b.fails(err, providers.ErrConfig, "lab")
	b.restart(ec2.Settings{Region: "us-east-1"})
	b.fails(b.start("a"), ec2.ErrCredentials, "aws configure")

	file := filepath.Join(t.TempDir(), "config")
	b.must(os.WriteFile(file, []byte("[profile lab]\nregion = us-east-1\naws_access_key_id = a\naws_secret_access_key = b\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	b.restart(ec2.Settings{Profile: "lab"})
	b.must(b.start("a"))
}

func TestPoolsShareThePaceOfLaunches(t *testing.T) {
	b := newBed(t, ec2test.Conditions{Throttle: true})
	pools := []*ec2.Provider{b.p, b.open(ec2.Owner{Installation: "ours", Pool: "other"}, ec2.Settings{})}
	errs := make([]error, 2*ec2.LaunchBurst)
	var starts sync.WaitGroup
	for i := range errs {
		starts.Go(func() { errs[i] = pools[i%2].Start(t.Context(), providers.Request{Name: fmt.Sprint(i), Type: large}) })
	}
	starts.Wait()
	b.must(errors.Join(errs...))
	b.running(len(errs))
	// Uneven delays on the way may bring a call or two early.
	if calls := len(b.Calls("RunInstances")); calls > len(errs)+3 {
		t.Errorf("%d launches took %d calls", len(errs), calls)
	}
}
