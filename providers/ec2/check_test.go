//go:build clouds

package ec2_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/ec2/ec2test"
)

var priced = ec2test.Conditions{
	Prices:     map[string]float64{"c7i.large": 0.09, "m7i.2xlarge": 0.4, "g5.xlarge": 1, "c7i.2xlarge": 0},
	SpotPrices: map[string]float64{"c7i.large": 0.03, "g5.xlarge": 0.99, "m5.large": 0.04},
}

func TestNamedTypes(t *testing.T) {
	b := newBed(t, priced)
	got, err := b.p.Types(t.Context(), []string{"g5.xlarge", "c7i.large", "m5.large"})
	b.must(err)
	if gpu := got[0]; gpu.GPUs != 1 || gpu.Price != 1 || gpu.SpotPrice != 1 {
		t.Errorf("got %+v, want a GPU and a spot price held to the on-demand one", gpu)
	}
	if c := got[1]; c.CPUs != 2 || c.Memory != 4<<30 || c.Price != 0.09 || math.Abs(c.SpotPrice-0.033) > 1e-9 {
		t.Errorf("got %+v", c)
	}
	b.fails(b.p.Start(t.Context(), providers.Request{Name: "a", Type: got[2], Spot: true}), providers.ErrConfig, "price of m5.large is unknown")
	_, err = b.p.Types(t.Context(), []string{"c7i.*"})
	b.fails(err, providers.ErrConfig, "no instance type")
}

func TestUsualTypesAllHavePrices(t *testing.T) {
	b := newBed(t, priced)
	got, err := b.p.Types(t.Context(), nil)
	if err != nil || len(got) != 2 || got[0].Name != "c7i.large" || got[1].Name != "m7i.2xlarge" {
		t.Errorf("got %v, %v", got, err)
	}
	b.Set(ec2test.Conditions{Hook: failing("GetProducts", false, ec2test.Fault{Code: "AccessDeniedException"})})
	_, err = b.p.Types(t.Context(), nil)
	b.fails(err, providers.ErrConfig, "IAM policy")
}

func TestCheck(t *testing.T) {
	for subject, conditions := range map[string]ec2test.Conditions{
		"":            priced,
		"credentials": {Hook: failing("DescribeInstances", false, ec2test.Fault{Code: "AuthFailure"})},
		"network":     {Prices: priced.Prices, Hook: failing("DescribeSubnets", false, ec2test.Fault{Code: "InvalidSubnetID.NotFound"})},
		"image":       {Hook: failing("GetParameter", false, ec2test.Fault{Code: "AccessDeniedException"})},
		"price":       {},
		"launch":      {Prices: priced.Prices, Hook: failing("RunInstances", false, ec2test.Fault{Code: "UnauthorizedOperation"})},
		"quota":       {Prices: priced.Prices, VCPUs: 1},
	} {
		t.Run(subject, func(t *testing.T) {
			b := newBed(t, conditions)
			findings := b.p.Check(t.Context(), []providers.Type{{Name: "c7i.large", Resources: large.Resources}})
			var failed []string
			for _, f := range findings {
				if f.Err != nil {
					failed = append(failed, f.Subject)
				}
			}
			if strings.Join(failed, " ") != subject {
				t.Errorf("found %v, want a fault only in %q", findings, subject)
			}
			b.running(0)
		})
	}
}

func TestDocumentedPolicyAllowsOurCallsAndNoOthers(t *testing.T) {
	b := newBed(t, priced)
	kinds, err := b.p.Types(t.Context(), nil)
	b.must(err)
	b.p.Check(t.Context(), kinds[:1])
	b.must(b.start("a"))
	_, err = b.p.Console(t.Context(), "a")
	b.must(err)
	_, err = ec2.Owners(t.Context(), ec2.Settings{})
	b.must(err)
	b.stop("a")
	made := []string{"ec2:CreateTags"} // what tagging within a launch needs
	for _, call := range b.Calls() {
		made = append(made, call.Service+":"+call.Action)
	}

	page, err := os.ReadFile("../../docs/clouds.md")
	b.must(err)
	_, text, _ := strings.Cut(string(page), "```json\n")
	var policy struct{ Statement []struct{ Action []string } }
	b.must(json.NewDecoder(strings.NewReader(text)).Decode(&policy))
	var allowed []string
	for _, s := range policy.Statement {
		allowed = append(allowed, s.Action...)
	}
	slices.Sort(made)
	slices.Sort(allowed)
	if made, allowed = slices.Compact(made), slices.Compact(allowed); !slices.Equal(made, allowed) {
		t.Errorf("the calls made are\n%v, and the policy allows\n%v", made, allowed)
	}
	if !strings.Contains(text, "aws:ResourceTag/"+ec2.InstallationTag) {
		t.Error("the policy does not name the installation's tag")
	}
}
