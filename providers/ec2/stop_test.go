//go:build clouds

package ec2_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/ec2/ec2test"
)

func TestEndsAreReportedUntilStopped(t *testing.T) {
	for reason, kind := range map[string]error{
		ec2test.Reclaimed:                     providers.ErrReclaimed,
		"Client.VolumeLimitExceeded":          providers.ErrQuota,
		"Server.InsufficientInstanceCapacity": providers.ErrNoCapacity,
		"Client.InvalidKMSKey.InvalidState":   providers.ErrConfig,
		ec2test.PoweredOff:                    nil,
	} {
		t.Run(reason, func(t *testing.T) {
			b := newBed(t, ec2test.Conditions{})
			b.must(b.start("a"))
			b.End(b.running(1)[0].ID, reason)
			b.fails(b.listed("a")[0].Err, kind, reason)
			b.fails(b.listed("a")[0].Err, kind, reason)
			if text, err := b.p.Console(t.Context(), "a"); err != nil || text == "" {
				t.Errorf("the console is %q, %v", text, err)
			}
			b.stop("a")
			b.listed()
			b.restart(ec2.Settings{})
			b.listed()
		})
	}
}

func TestVMTerminatedByHandIsGone(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	b.must(b.start("a"))
	b.End(b.running(1)[0].ID, ec2test.Terminated)
	b.listed()
}

func TestPoorListingsLoseNoVM(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	b.must(b.start("a"))
	for _, conditions := range []ec2test.Conditions{{}, {Lag: time.Hour}, {Sparse: true}} {
		b.Set(conditions)
		if got := b.listed("a")[0]; got != (providers.Instance{Name: "a", Type: large.Name}) {
			t.Errorf("listed %v", got)
		}
	}
}

func TestVMThatNeverShowsIsGivenUp(t *testing.T) {
	b := newBed(t, ec2test.Conditions{Lag: time.Hour})
	b.restart(ec2.Settings{Lag: 20 * time.Millisecond})
	b.must(b.start("a"))
	time.Sleep(250 * time.Millisecond)
	b.listed()
	b.Set(ec2test.Conditions{})
	b.listed("a")
}

func TestHalfAListingIsAnError(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	b.must(b.start("a"))
	b.must(b.start("b"))
	b.restart(ec2.Settings{})
	b.Set(ec2test.Conditions{PageSize: 1, Hook: func(call ec2test.Call) *ec2test.Fault {
		if call.Form.Has("NextToken") {
			return &throttled
		}
		return nil
	}})
	_, err := b.p.List(t.Context())
	b.fails(err, providers.ErrThrottled, "DescribeInstances")
}

func TestStopWorksWhileListingsFail(t *testing.T) {
	b := newBed(t, ec2test.Conditions{})
	b.must(b.start("a"))
	b.Set(ec2test.Conditions{Hook: failing("DescribeInstances", false, ec2test.Fault{Status: http.StatusServiceUnavailable, Code: "Unavailable"})})
	b.stop("a")
	b.running(0)
}

func TestTwinsAreSweptAndOneBadIDSparesNoOther(t *testing.T) {
	b := newBed(t, ec2test.Conditions{Lag: time.Hour, SoldOut: func(_, zone string) bool { return zone == "us-east-1a" }})
	b.must(b.start("a"))
	b.Set(ec2test.Conditions{Lag: time.Hour})
	b.restart(ec2.Settings{})
	b.must(b.start("a")) // in the first zone, where its token is new
	bad := b.running(2)[0].ID
	b.Set(ec2test.Conditions{Hook: func(call ec2test.Call) *ec2test.Fault {
		if call.Form.Get("InstanceId.1") == bad || call.Form.Get("InstanceId.2") == bad {
			return &ec2test.Fault{Code: "OperationNotPermitted"}
		}
		return nil
	}})
	b.fails(b.listed("a")[0].Err, nil, "two instances")
	b.fails(b.p.Stop(t.Context(), "a"), nil, "OperationNotPermitted")
	b.running(1)
	b.Set(ec2test.Conditions{})
	b.stop("a")
	b.running(0)
}

func TestOthersVMsOfTheSameNameAreLeftAlone(t *testing.T) {
	b := newBed(t, ec2test.Conditions{IgnoreFilters: true})
	others := []ec2.Owner{{Installation: "ours", Pool: "other"}, {Installation: "ours*", Pool: "aws"}, {Installation: "theirs", Pool: "aws"}}
	for _, owner := range others {
		b.must(b.open(owner, ec2.Settings{}).Start(t.Context(), providers.Request{Name: "a", Type: large}))
	}
	b.listed()
	b.must(b.start("a"))
	b.running(4)
	b.stop("a")
	b.stop("a")
	b.running(3)
	if text, err := b.p.Console(t.Context(), "a"); text != "" || err != nil {
		t.Errorf("the console is %q, %v; want nothing", text, err)
	}
	if got, err := ec2.Owners(t.Context(), ec2.Settings{}); err != nil || !slices.Equal(got, others) {
		t.Errorf("the owners are %v, %v; want %v", got, err, others)
	}
}
