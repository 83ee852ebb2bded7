package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/lease"
	"github.com/spillway/spillway/autoscaler/overbook"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A PrivateCloud says how the service looks after the cloud of one openstack pool.
type PrivateCloud struct {
	// Steward has no Markets, and no Owners: those here may go by a project's name.
	Steward steward.Settings
	Owners  map[string]string
	// Projects and Tags are CloudGC's scope.
	Projects, Tags []string
	Method         recycle.Method
	// Interval is the time between surveys.
	Interval   time.Duration
	Prometheus *Prometheus // nil if usage comes from Nova
	GhostPorts []string
	// KeepDisks is how long a lease's disks outlive it, unless it says.
	KeepDisks time.Duration
	// Longest limits a lease, the keeping of its disks and a wakeup's stay, unless an admin asks.
	Longest time.Duration
	// Zone is that of suggested wakeups.
	Zone *time.Location
}

// readPrivateCloud needs the pools to have been read.
func (c *Config) readPrivateCloud(n yamlfile.Node) error {
	const day = 24 * time.Hour
	p := &PrivateCloud{Steward: steward.DefaultSettings(), Method: recycle.ByShelving, Interval: time.Minute, KeepDisks: day, Longest: 31 * day, Zone: time.UTC}
	s := &p.Steward
	s.Pool = -1
	fields := yamlfile.Fields{
		"pool":        yamlfile.Set(&s.Pool, c.parsePrivatePool),
		"projects":    yamlfile.SetList(&p.Projects, readName),
		"tags":        yamlfile.SetList(&p.Tags, readName),
		"owners":      p.readOwners,
		"time_zone":   yamlfile.Set(&p.Zone, ParseZone),
		"longest":     yamlfile.Set(&p.Longest, parseSpan),
		"usage":       p.readUsage,
		"recycling":   p.readRecycling,
		"ghost":       section("the ghost", yamlfile.Fields{"ports": yamlfile.SetList(&p.GhostPorts, readName)}),
		"overbooking": p.readOverbooking,
		"leases": section("the leases", yamlfile.Fields{
			"backfill":   yamlfile.Set(&s.Calendar.Backfill, lease.ParseBackfill),
			"keep_disks": yamlfile.Set(&p.KeepDisks, units.ParseDuration),
			"warning":    yamlfile.Set(&s.Warning, parseSpanSeconds),
		}),
	}
	if err := fields.Decode(n, "the private cloud"); err != nil {
		return err
	}
	if s.Pool < 0 {
		return n.Errorf("the private cloud needs a pool: the name of one whose provider is openstack")
	}
	p.derive(c.Cloud.Pools[s.Pool].Boot)
	c.PrivateCloud, c.Cloud.Risk = p, s.Overbook.Risk
	return nil
}

// derive keeps the spans that cannot be set in proportion to those that can.
func (p *PrivateCloud) derive(boot float64) {
	const roundsInStep, leastStale = 5, 60
	s, usual := &p.Steward, cloudgc.DefaultSettings()
	s.Boot, s.Snapshots, s.SampleLag = boot, p.Method == recycle.BySnapshot, p.Prometheus.lag().Seconds()
	s.Overbook.Step = roundsInStep * p.Interval.Seconds()
	s.Overbook.Stale = max(3*s.Overbook.Step, leastStale) + s.SampleLag
	s.Idle.StaleAfter = max(2*s.Overbook.Step, leastStale) + s.SampleLag
	haste := min(1, s.Idle.IdleFor/usual.IdleFor)
	s.Idle.Grace, s.Idle.Horizon = haste*usual.Grace, haste*usual.Horizon
}

func section(what string, fields yamlfile.Fields) func(yamlfile.Node) error {
	return func(n yamlfile.Node) error { return fields.Decode(n, what) }
}

func (c *Config) parsePrivatePool(text string) (int, error) {
	name := strings.TrimSpace(text)
	switch i := slices.IndexFunc(c.Cloud.Pools, func(p providers.Pool) bool { return p.Name == name }); {
	case i < 0:
		return i, fmt.Errorf("there is no pool named %q", name)
	case c.Backends[i].Provider != OpenStack:
		return i, fmt.Errorf("the provider of pool %q is %s, and must be openstack", name, c.Backends[i].Provider)
	case c.Cloud.Pools[i].Paid:
		return i, fmt.Errorf("pool %q has prices, so it is not private", name)
	default:
		return i, nil
	}
}

func (p *PrivateCloud) readOwners(n yamlfile.Node) error {
	if !n.IsMap() {
		return errors.New("expected owners, written as project: user")
	}
	p.Owners = map[string]string{}
	for key, value := range n.Pairs() {
		project, user := key.String(), strings.ToLower(strings.TrimSpace(value.String())) // as in a token
		if _, twice := p.Owners[project]; twice || user == "" || value.IsNull() {
			return key.Errorf("project %s needs exactly one user as its owner", project)
		}
		p.Owners[project] = user
	}
	return nil
}

func (p *PrivateCloud) readRecycling(n yamlfile.Node) error {
	s := &p.Steward
	return yamlfile.Fields{
		"method":   yamlfile.Set(&p.Method, oneOf(recycle.ByShelving, recycle.BySnapshot)),
		"idle_cpu": yamlfile.Set(&s.Idle.IdleCPU, parseShare),
		"idle_for": yamlfile.Set(&s.Idle.IdleFor, parseSpanSeconds),
		"takes":    yamlfile.Set(&s.Recycling, parseSpanSeconds),
		"headroom": section("the headroom", yamlfile.Fields{
			"cpus":   yamlfile.Set(&s.Headroom.CPUs, yamlfile.AtLeast[int32](0)),
			"memory": yamlfile.Set(&s.Headroom.Memory, units.ParseMemory),
		}),
	}.Decode(n, "recycling")
}

func (p *PrivateCloud) readOverbooking(n yamlfile.Node) error {
	s := &p.Steward.Overbook
	fields := yamlfile.Fields{
		"risk":     yamlfile.Set(&s.Risk, parseShare),
		"strategy": yamlfile.Set(&s.Strategy, oneOf(overbook.Forecast, overbook.Paper, overbook.None)),
		"memory":   yamlfile.Set(&s.Memory, yamlfile.Bool),
	}
	if err := fields.Decode(n, "overbooking"); err != nil {
		return err
	}
	return s.Validate()
}

// oneOf reads one of some words, in any case.
func oneOf[T ~string](words ...T) func(string) (T, error) {
	var names []string
	for _, word := range words {
		names = append(names, string(word))
	}
	return func(text string) (T, error) {
		word := T(strings.ToLower(strings.TrimSpace(text)))
		if !slices.Contains(words, word) {
			return word, fmt.Errorf("expected %s, not %q", english.WordSeries(names, "or"), text)
		}
		return word, nil
	}
}

// parseShare refuses a bare 7, which as seven cores would make nearly every VM idle.
func parseShare(text string) (float64, error) {
	share, err := units.ParseShare(text)
	if err != nil || share <= 0 || share >= 1 {
		return 0, fmt.Errorf("%q is not a share between 0 and 1: write it like 7%% or 0.07", text)
	}
	return share, nil
}

func parseSpanSeconds(text string) (float64, error) {
	span, err := parseSpan(text)
	return span.Seconds(), err
}

// ParseZone reads the name of a time zone that means the same on every machine.
func ParseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(strings.TrimSpace(name))
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%q is not a time zone: write a name like Europe/Paris or UTC, capitals included", name)
	}
	return zone, nil
}
