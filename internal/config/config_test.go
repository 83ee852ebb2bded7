package config_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// load reads text as the configuration in a new working directory. With no text there is no file.
func load(t *testing.T, text string) (*config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if text != "" {
		if err := os.WriteFile(config.FileName, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Load("")
}

func mustLoad(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestStatedValuesAndUsualOnes(t *testing.T) {
	got := mustLoad(t, `
default_budget: $20
pools:
  - {name: lab, provider: OpenStack, types: [{name: a, cpus: 4}]}
  - {name: aws, provider: ec2, max_vms: 9, types: [{name: b, cpus: 2, price: 0.1}]}
  - types:
      - {name: c, cpus: 2, gpus: 1, memory: 4GiB, mips: 1200, max: 3, price: 0.5, spot_price: 0.2}
    name: all
    boot: 0s
    bandwidth: 1Gbit/s
    max_vms: 5
    billing: {increment: 1h}
    egress_per_gb: 0
    self_destruct: 5m
    store: s3://bucket
    provider: ec2
  - {name: mock, provider: local, max_vms: 2, types: [{name: d, cpus: 1, price: 1}]}
`)
	plain := func(name string, cpus int32, most int, price float64) []providers.Type {
		size := jobs.Resources{CPUs: cpus, Memory: config.UnlimitedMemory}
		return []providers.Type{{Name: name, Resources: size, MIPS: 1000, Max: most, Price: price}}
	}
	bySecond := providers.Billing{Increment: 1}
	want := &config.Config{
		Path:          config.FileName,
		DefaultBudget: new(20.0),
		Service:       config.Service{KeepJobs: 30 * 24 * time.Hour, OrphanAfter: time.Hour},
		Backends: []config.Backend{
			{Provider: config.OpenStack}, {Provider: config.EC2}, {Provider: config.EC2, Store: "s3://bucket"}, {Provider: config.Local},
		},
		Cloud: providers.Cloud{WAN: 50e6, Pools: []providers.Pool{
			{Name: "lab", SelfDestruct: 3600, Boot: 60, Bandwidth: 125e6, Billing: bySecond, KeepsFiles: true, Types: plain("a", 4, 1, 0)},
			{
				Name: "aws", Paid: true, Boot: 60, Bandwidth: 125e6, MaxVMs: 9, Billing: providers.Billing{Increment: 1, Minimum: 60},
				SelfDestruct: 120, EgressPerGB: 0.09, Types: plain("b", 2, 0, 0.1),
			},
			{
				Name: "all", Paid: true, Bandwidth: 125e6, MaxVMs: 5, Billing: providers.Billing{Increment: 3600, Minimum: 60},
				SelfDestruct: 300, KeepsFiles: true, Types: []providers.Type{{
					Name: "c", Resources: jobs.Resources{CPUs: 2, GPUs: 1, Memory: 4 << 30}, MIPS: 1200, Max: 3, Price: 0.5, SpotPrice: 0.2,
				}},
			},
			{Name: "mock", Paid: true, Bandwidth: math.Inf(1), MaxVMs: 2, Billing: bySecond, Types: plain("d", 1, 0, 1)},
		}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(config.Stated{}, config.Service{})); diff != "" {
		t.Error(diff)
	}
}

func TestFaultsNameTheirLineAndCause(t *testing.T) {
	const sound = "{name: p, provider: local, types: [{name: t, cpus: 1}]}"
	for pool, want := range map[string]string{
		"{provider: local}":                      "a pool needs a name",
		"{name: p}":                              "needs a provider",
		"{name: p, provider: gce}":               `unknown provider "gce"`,
		"{name: p, provider: local}":             "has no types",
		"{name: p, max_vm: 1}":                   `did you mean "max_vms"?`,
		"{billing: {incremnt: 1s}}":              `did you mean "increment"?`,
		"{store: bucket}":                        "store: expected a URL",
		"{name: p, provider: local, types: [t]}": `type "t" needs cpus`,
		"{types: [{mips: 0}]}":                   "mips: must be above zero",
		"{types: [{max: 0}]}":                    "max: must be at least 1",
		"[" + sound + "]":                        "expected a pool",
		sound + ", " + sound:                     `two pools are named "p"`,
		"{name: p, provider: ec2, types: [{name: t, cpus: 1, price: 1}]}":                       "needs max_vms",
		"{name: p, provider: local, types: [{name: t, cpus: 1, price: 1}, {name: u, cpus: 1}]}": `type "u" needs a price`,
		"{name: p, provider: local, types: [{name: t, cpus: 1, spot_price: 1}]}":                `type "t" needs a price`,
		"{name: p, provider: local, types: [{name: t, cpus: 1}, {name: t, cpus: 2}]}":           `two types named "t"`,
		"{name: p, provider: local, egress_per_gb: 1, types: [{name: t, cpus: 1}]}":             "its types need prices",
	} {
		_, err := load(t, "pools:\n  ["+pool+"]\n")
		if bad, ok := errors.AsType[*jobs.Error](err); !ok || bad.At.Line != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q on line 2", pool, err, want)
		}
	}
}

func TestOnlyAdminsSpendWithoutALimitUnlessOneIsStated(t *testing.T) {
	none := math.Inf(1)
	for text, want := range map[string][3]float64{ // for ada, another user and an admin
		"default_budget: 5":   {100, 100, none},
		"default_budget: 500": {500, 500, none},
		"service: {spending_limit: 10, spending_limits: {Ada: $0}}": {0, 10, 10},
		"service: {spending_limit: Unlimited}":                      {none, none, none},
		"service: {spending_limits: {ada: unlimited}}":              {none, 100, none},
	} {
		c := mustLoad(t, text+"\npools: [{name: p, provider: local, types: [{name: t, cpus: 1}]}]")
		if got := [3]float64{c.LimitOf("ada", false), c.LimitOf("bob", false), c.LimitOf("grace", true)}; got != want {
			t.Errorf("%s gives the limits %v, want %v", text, got, want)
		}
	}
}

func TestServiceSettings(t *testing.T) {
	if s := mustLoad(t, "service: {keep_jobs: 7d}").Service; s.KeepJobs != 7*24*time.Hour {
		t.Errorf("got %+v", s)
	}
	for settings, want := range map[string]string{
		"keep_jobs: 0s":                 "a second at least",
		"webhook: chat.example.org":     "starts with https://",
		"tls_cert: a.pem":               "given together",
		"spending_limits: 5":            "user: amount",
		"spending_limits: {a: 1, A: 2}": "one amount",
		"spending_limits: {a: }":        "one amount",
		"listen: 7077":                  "host:port",
	} {
		_, err := load(t, "service: {"+settings+"}")
		if _, bad := errors.AsType[*jobs.Error](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", settings, err, want)
		}
	}
}

func TestLocalPoolsMoveFilesAtOnce(t *testing.T) {
	for _, text := range []string{"", "pools: [{name: p, provider: local, types: [{name: t, cpus: 1}]}]"} {
		cloud := mustLoad(t, text).Cloud
		if pool := cloud.Pools[0]; !math.IsInf(min(cloud.WAN, pool.Bandwidth), 1) || pool.Boot != 0 || pool.Paid || !pool.KeepsFiles {
			t.Errorf("%q gives %+v", text, cloud)
		}
	}
}

func TestFindLooksBesideTheJobFirst(t *testing.T) {
	mustLoad(t, "pools: [{name: p, provider: local, types: [{name: t, cpus: 1}]}]")
	jobDir := t.TempDir()
	if got := config.Find(jobDir); got != config.FileName {
		t.Errorf("found %q", got)
	}
	beside := filepath.Join(jobDir, config.FileName)
	if err := os.WriteFile(beside, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := config.Find(jobDir); got != beside {
		t.Errorf("found %q", got)
	}
}

func TestLimitSlots(t *testing.T) {
	const (
		one = "pools: [{name: p, provider: local, types: [{name: t, cpus: 4, max: 5}]}]"
		two = "pools: [{name: p, provider: local, max_vms: 2, types: [{name: t, cpus: 4, max: 2}, {name: u, cpus: 1}]}]"
	)
	for _, c := range []struct {
		text        string
		slots, want int // cores of the first type; 0 is a refusal
	}{{"", 999, 999}, {"service: {keep_jobs: 1d}", 999, 999}, {"", -1, 0}, {one, 0, 20}, {one, 99, 20}, {one, 9, 8}, {one, 3, 3}, {two, 8, 8}, {two, 7, 0}} {
		cfg := mustLoad(t, c.text)
		got, err := 0, cfg.LimitSlots(c.slots)
		if first := cfg.Cloud.Pools[0].Types[0]; err == nil {
			got = int(first.CPUs) * first.Max
		}
		if got != c.want {
			t.Errorf("-j %d on %q gives %d cores, %v; want %d", c.slots, c.text, got, err, c.want)
		}
	}
}

func TestCoresAreSharedOnlyIfAskedAndWithoutALimit(t *testing.T) {
	const pool = "pools: [{name: p, provider: local, types: [{name: t, cpus: 2, max: 1}]"
	for _, c := range []struct {
		key   string
		slots int
		want  bool
	}{{"", 0, false}, {", share_cores: true", 0, true}, {", share_cores: true", 4, false}} {
		cfg := mustLoad(t, pool+c.key+"}]")
		if err := cfg.LimitSlots(c.slots); err != nil || cfg.Cloud.Pools[0].SharesCores != c.want {
			t.Errorf("%q with -j %d: want %v, got the opposite or %v", c.key, c.slots, c.want, err)
		}
	}
}
