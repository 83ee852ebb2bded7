package pools

import (
	"slices"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// RequireBudget makes sure that no money is spent without a cap. A job that has no reason to
// spend gets a budget of zero.
func RequireBudget(cloud *providers.Cloud, job *jobs.Job, path string) error {
	isPaid := func(p providers.Pool) bool { return p.Paid }
	paid := slices.IndexFunc(cloud.Pools, isPaid)
	if paid < 0 || job.Terms.Budget != nil {
		return nil
	}
	private := providers.Cloud{Pools: slices.DeleteFunc(slices.Clone(cloud.Pools), isPaid)}
	mayRent := slices.ContainsFunc(job.Tasks, func(t jobs.Task) bool { return !t.PrivateOnly })
	if job.Terms.Hurried() && mayRent || len(private.Pools) == 0 || private.CheckFit(job) != nil {
		return jobs.Position{File: path}.Errorf("the job may need the paid pool %s, so it must have a budget: "+
			"give --budget, or budget in the job file, or default_budget in the configuration", cloud.Pools[paid].Name)
	}
	job.Terms.Budget = new(0.0)
	return nil
}
