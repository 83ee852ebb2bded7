package simulated

import (
	"context"
	"math"
	"slices"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A Load is what a running guest asks for, in the units of providers.Usage.
type Load struct{ CPU, Memory, Disk, Network float64 }

// Steady is a load of so many cores, for ever.
func Steady(cores float64) func(float64) Load { return func(float64) Load { return Load{CPU: cores} } }

// Trace is a load of so many cores for each gap of seconds from time 0. It repeats when it ends.
func Trace(gap float64, cores []float64) func(float64) Load {
	return func(t float64) Load { return Load{CPU: cores[int(t/gap)%len(cores)]} }
}

// Survey implements providers.Estate.
func (c *Private) Survey(context.Context) (*providers.Survey, error) {
	return call(c, func() (*providers.Survey, error) {
		if c.surveyed != nil && c.happens(c.site.Mishaps.StaleSurvey) {
			return c.surveyed, nil
		}
		survey := &providers.Survey{At: c.now(), Project: c.site.Project, Guests: make([]providers.Guest, len(c.servers))}
		for _, h := range c.hosts {
			survey.Hosts = append(survey.Hosts, *h)
		}
		projects := []string{c.site.Project}
		for i, s := range c.servers {
			survey.Guests[i] = s.guest(c.site.Method)
			if s.InScope && !slices.Contains(projects, s.Project) {
				projects = append(projects, s.Project)
			}
		}
		slices.Sort(projects)
		for _, project := range projects {
			survey.Quotas = append(survey.Quotas, c.quota(project))
		}
		if c.site.Mishaps.StaleSurvey > 0 {
			c.surveyed = &providers.Survey{
				At: survey.At, Project: survey.Project,
				Hosts: slices.Clone(survey.Hosts), Guests: slices.Clone(survey.Guests), Quotas: slices.Clone(survey.Quotas),
			}
		}
		return survey, nil
	})
}

func (s *server) guest(m recycle.Method) providers.Guest {
	g := s.Guest
	g.Locked, g.Unfit = s.lock != recycle.Nobody, s.unfit().For(m)
	if s.finish != nil || s.State == providers.Shelved && s.host != nil {
		g.State = providers.Changing
	}
	return g
}

// Measure implements providers.Meter. It reports what guests ask for, even of an overloaded host.
func (c *Private) Measure(_ context.Context, guests []providers.Guest) ([]providers.Usage, error) {
	return call(c, func() ([]providers.Usage, error) {
		now, usage := c.now(), make([]providers.Usage, 0, len(guests))
		for i := range guests {
			if s := c.byID[guests[i].ID]; s != nil && s.State == providers.Active && s.machine.Load != nil && s.measured < now {
				usage = append(usage, s.mean(s.measured, now))
				s.measured = now
			}
		}
		return usage, nil
	})
}

// mean samples the load about once a minute.
func (s *server) mean(from, to float64) providers.Usage {
	const gap, mostSamples = 60, 60
	u := providers.Usage{VM: s.ID, From: from, To: to}
	n := min(math.Ceil((to-from)/gap), mostSamples)
	for i := 0.5; i < n; i++ {
		l := s.load(from + (to-from)*i/n)
		u.CPU, u.Memory, u.Disk, u.Network = u.CPU+l.CPU/n, u.Memory+l.Memory/n, u.Disk+l.Disk/n, u.Network+l.Network/n
	}
	return u
}

func (s *server) load(t float64) Load {
	if s.State != providers.Active || s.machine.Load == nil {
		return Load{}
	}
	l := s.machine.Load(t)
	l.CPU = min(l.CPU, float64(s.Size.CPUs))
	return l
}

// Guests is the truth about every server, oldest first.
func (c *Private) Guests() []providers.Guest {
	defer c.enter().Unlock()
	guests := make([]providers.Guest, len(c.servers))
	for i, s := range c.servers {
		guests[i] = s.guest(c.site.Method)
	}
	return guests
}

// HostLoads is the truth about the cores that each host's guests ask for now, in order of name.
func (c *Private) HostLoads() []float64 {
	defer c.enter().Unlock()
	now, byHost := c.now(), make(map[*host]float64, len(c.hosts))
	for _, s := range c.servers {
		byHost[s.host] += s.load(now).CPU
	}
	loads := make([]float64, len(c.hosts))
	for i, h := range c.hosts {
		loads[i] = byHost[h]
	}
	return loads
}
