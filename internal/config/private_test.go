package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/providers/recycle"
)

const twoPools = "pools:\n- {name: here, provider: local, types: [{name: a, cpus: 1}]}\n- {name: lab, provider: openstack, boot: 30s}\n"

func TestAPrivateCloudHasNothingInScopeUnlessTold(t *testing.T) {
	p := mustLoad(t, "private_cloud: {pool: lab}\n"+twoPools).PrivateCloud
	if s := p.Steward; s.Pool != 1 || s.Boot != 30 || s.Idle != cloudgc.DefaultSettings() || s.Overbook != (overbook.Settings{Step: 300, Stale: 900}) ||
		len(p.Projects)+len(p.Tags) > 0 || p.Method != recycle.ByShelving || p.Prometheus != nil || p.KeepDisks != 24*time.Hour {
		t.Errorf("the defaults are %+v", p)
	}
}

func TestKeysOfAPrivateCloud(t *testing.T) {
	p := mustLoad(t, twoPools+`private_cloud:
  pool: lab
  projects: physics
  tags: [a, b]
  owners: {physics: Ana}
  time_zone: Europe/Paris
  usage: {url: "http://prometheus:9090", interval: 2s, window: 4m}
  recycling: {method: Snapshot, idle_cpu: 5 %, idle_for: 1m, takes: 30s, headroom: {cpus: 4, memory: 8GiB}}
  ghost: {ports: ghost}
  overbooking: {risk: 0.02, strategy: paper, memory: yes}
  leases: {backfill: conservative, keep_disks: 0s, warning: 5m}
`).PrivateCloud
	s := p.Steward
	idle := cloudgc.DefaultSettings()
	idle.IdleCPU, idle.IdleFor, idle.StaleAfter, idle.Grace, idle.Horizon = 0.05, 60, 180, 180, 360
	if s.Idle != idle || s.Overbook != (overbook.Settings{Strategy: overbook.Paper, Risk: 0.02, Memory: true, Step: 10, Stale: 180}) ||
		!s.Snapshots || s.SampleLag != 120 || s.Recycling != 30 || s.Headroom.Memory != 8<<30 || s.Calendar.Backfill != lease.Conservative || s.Warning != 300 {
		t.Errorf("the steward has %+v", s)
	}
	if p.Owners["physics"] != "ana" || len(p.Tags) != 2 || p.GhostPorts[0] != "ghost" || p.KeepDisks != 0 || p.Zone.String() != "Europe/Paris" {
		t.Errorf("the settings are %+v", p)
	}
}

func TestFaultsInAPrivateCloud(t *testing.T) {
	for section, want := range map[string]string{
		"{}":                                                "needs a pool",
		"{tags: a}":                                         "needs a pool",
		"{pool: lap}":                                       `no pool named "lap"`,
		"{pool: here}":                                      "must be openstack",
		"{pool: lab, project: a}":                           "projects",
		"{pool: lab, owners: {a: }}":                        "exactly one user",
		"{pool: lab, time_zone: Paris}":                     "not a time zone",
		"{pool: lab, recycling: {idle_cpu: 7}}":             "like 7% or 0.07",
		"{pool: lab, recycling: {method: pause}}":           "shelve or snapshot",
		"{pool: lab, overbooking: {risk: 60%}}":             "at most 0.5",
		"{pool: lab, overbooking: {risk: 0}}":               "between 0 and 1",
		"{pool: lab, usage: {interval: 0s}}":                "a second at least",
		"{pool: lab, usage: {source: prometheus}}":          "needs a url",
		"{pool: lab, usage: {url: prometheus}}":             "expected a URL",
		"{pool: lab, usage: {source: nova, url: http://p}}": "only the interval",
	} {
		if _, err := load(t, twoPools+"private_cloud: "+section); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ".yaml:4") {
			t.Errorf("%s gave %v, want line 4 and %q", section, err, want)
		}
	}
}
