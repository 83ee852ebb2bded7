package openstack

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/limits"
	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

const (
	// estateMicroversion is from the Train release. It has locks with a reason, and boots on a chosen host.
	estateMicroversion = "2.74"
	// readsAtOnce leaves most of a connection's rate to the calls that start and stop VMs.
	readsAtOnce = 4
)

// A Scope is what the operator hands to CloudGC, beside the installation's standing loans.
type Scope struct {
	Projects []string // names or ids
	Tags     []string // a server of any project is in scope if it has one of them
	// Method decides which reason a survey gives as a guest's Unfit.
	Method recycle.Method
}

// An Estate is the whole cloud of a pool, as a providers.Estate and a recycle.Cloud. Without the
// admin role it is the pool's project alone. It is safe for concurrent use.
type Estate struct {
	p     *Provider
	scope Scope

	view cached[*outlook]

	mu          sync.Mutex
	abroad      map[string]*cached[*Connection] // by project
	inventories map[string]inventory            // by host id
	states      map[string]stateSince           // by server id
}

var (
	_ providers.Estate = (*Estate)(nil)
	_ recycle.Cloud    = (*Estate)(nil)
)

type stateSince struct {
	state providers.GuestState
	since float64
}

// Estate returns the cloud that the pool is in.
func (p *Provider) Estate(scope Scope) *Estate {
	return &Estate{p: p, scope: scope, abroad: map[string]*cached[*Connection]{}, inventories: map[string]inventory{}}
}

// An outlook is a login, with all that is needed to judge a server.
type outlook struct {
	*Connection
	installation   string
	projects, tags []string
	ownMACs        []string
}

func (e *Estate) outlook(ctx context.Context) (*outlook, error) {
	return e.view.get(func() (*outlook, error) {
		c, err := e.p.Connection(ctx)
		if err != nil {
			return nil, err
		}
		o := &outlook{Connection: c, installation: e.p.owner.Installation, tags: e.scope.Tags}
		for _, wanted := range e.scope.Projects {
			id, err := c.projectID(ctx, wanted)
			if err != nil {
				return nil, err
			}
			o.projects = append(o.projects, id)
		}
		o.ownMACs, err = ownMACs()
		return o, err
	})
}

// ProjectID takes a project's name or id.
func (e *Estate) ProjectID(ctx context.Context, project string) (string, error) {
	c, err := e.p.Connection(ctx)
	if err != nil {
		return "", err
	}
	return c.projectID(ctx, project)
}

// Flavor returns the size of the flavor with a name or id.
func (e *Estate) Flavor(ctx context.Context, name string) (jobs.Resources, error) {
	c, err := e.p.Connection(ctx)
	if err != nil {
		return jobs.Resources{}, err
	}
	all, err := c.flavors(ctx)
	if err != nil {
		return jobs.Resources{}, err
	}
	f, err := choose("flavor", name, all, func(f flavors.Flavor) (id, name string) { return f.ID, f.Name })
	return amountsOf(f.VCPUs, f.RAM), err
}

// in returns a connection to a project.
func (e *Estate) in(ctx context.Context, c *Connection, project string) (*Connection, error) {
	if project == c.Project.ID {
		return c, nil
	}
	e.mu.Lock()
	if e.abroad[project] == nil {
		e.abroad[project] = new(cached[*Connection])
	}
	there := e.abroad[project]
	e.mu.Unlock()
	return there.get(func() (*Connection, error) { return c.as(ctx, project) })
}

// Survey implements providers.Estate. It counts no GPUs and no disk, and leaves those to Nova.
func (e *Estate) Survey(ctx context.Context) (*providers.Survey, error) {
	at := unixSeconds(time.Now())
	o, err := e.outlook(ctx)
	if err != nil {
		return nil, err
	}
	survey := &providers.Survey{At: at, Project: o.Project.ID}
	if survey.Guests, err = e.guests(ctx, o, at); err != nil {
		return nil, err
	}
	projects := map[string]bool{o.Project.ID: true}
	for _, g := range survey.Guests {
		if g.InScope {
			projects[g.Project] = true
		}
	}
	if err := e.markUnfit(ctx, o, survey.Guests, len(projects) > 1); err != nil {
		return nil, err
	}
	ids := slices.Sorted(maps.Keys(projects))
	absolutes, err := inParallel(ctx, ids, o.absolute)
	if err != nil {
		return nil, err
	}
	for i, a := range absolutes {
		survey.Quotas = append(survey.Quotas, providers.Quota{
			Project: ids[i], Left: amountsOf(left(a.MaxTotalCores, a.TotalCoresUsed), left(a.MaxTotalRAMSize, a.TotalRAMUsed)),
			Servers: int32(left(a.MaxTotalInstances, a.TotalInstancesUsed)),
		})
	}
	if o.isAdmin() {
		survey.Hosts, err = e.hosts(ctx, o.Connection)
	} else {
		a := absolutes[slices.Index(ids, o.Project.ID)]
		whole := amountsOf(left(a.MaxTotalCores, 0), left(a.MaxTotalRAMSize, 0))
		survey.Hosts = []providers.Host{{Physical: whole, Ceiling: whole, Booked: amountsOf(a.TotalCoresUsed, a.TotalRAMUsed)}}
	}
	if err != nil {
		return nil, err
	}
	return survey, nil
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func (e *Estate) guests(ctx context.Context, o *outlook, at float64) (guests []providers.Guest, err error) {
	e.mu.Lock()
	before := e.states
	e.mu.Unlock()
	states := make(map[string]stateSince, len(before))
	err = o.eachResident(ctx, "", func(r *resident) {
		if _, twice := states[r.ID]; twice { // pages may overlap
			return
		}
		// Updated is the latest that the state can have changed, and moves for other causes too.
		known := before[r.ID]
		if state := r.state(); known.state != state {
			known = stateSince{state, min(at, unixSeconds(r.Updated))}
		}
		states[r.ID] = known
		guests = append(guests, o.guest(r, e.scope.Method, known.since))
	})
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.states = states
	return guests, nil
}

// markUnfit adds the reasons that lie in the user's roles.
func (e *Estate) markUnfit(ctx context.Context, o *outlook, guests []providers.Guest, foreign bool) (err error) {
	members := []string{o.Project.ID}
	if foreign && e.scope.Method == recycle.BySnapshot {
		if members, err = o.memberships(ctx); err != nil {
			return err
		}
	}
	for i := range guests {
		switch g := &guests[i]; {
		case !g.InScope || g.Unfit != "":
		case e.scope.Method == recycle.BySnapshot && !slices.Contains(members, g.Project):
			g.Unfit = errNoRole.Error()
		case e.scope.Method != recycle.BySnapshot && !o.isAdmin():
			g.Unfit = "shelving frees no quota, which is the only limit that can be seen without the admin role"
		}
	}
	return nil
}

func (c *Connection) absolute(ctx context.Context, project string) (limits.Absolute, error) {
	var whose limits.GetOpts
	if project != c.Project.ID {
		whose.TenantID = project
	}
	found, err := limits.Get(ctx, c.Compute, whose).Extract()
	if err != nil {
		return limits.Absolute{}, explain("reading the quota of project "+project, err)
	}
	return found.Absolute, nil
}

func left(limit, used int) int {
	if limit < 0 {
		return unlimited
	}
	return min(max(0, limit-used), unlimited)
}

func amountsOf(cores, mebibytes int) jobs.Resources {
	if mebibytes == unlimited {
		return jobs.Resources{CPUs: int32(cores), Memory: math.MaxInt64}
	}
	return jobs.Resources{CPUs: int32(cores), Memory: int64(mebibytes) << 20}
}

// inParallel returns a result for each item, or the first error.
func inParallel[In, Out any](ctx context.Context, items []In, read func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, item := range items {
		group.Go(func() (err error) {
			results[i], err = read(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}
