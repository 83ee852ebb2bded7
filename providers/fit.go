package providers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spillway/spillway/jobs"
)

// CheckFit returns a *jobs.Error for the first task of a job that suits none of the cloud's offers.
func (c *Cloud) CheckFit(job *jobs.Job) error {
	offers, minMIPS := c.Offers(), job.Terms.MinMIPS
	for i := range job.Tasks {
		t := &job.Tasks[i]
		if !slices.ContainsFunc(offers, func(o Offer) bool { return o.Suits(t, minMIPS) }) {
			return t.At.Errorf("task %q fits no VM type: %s", t.ID, misfit(t, minMIPS, offers))
		}
	}
	return nil
}

// misfit says why no offer suits t.
func misfit(t *jobs.Task, minMIPS float64, offers []Offer) string {
	which := "type"
	if t.PrivateOnly {
		which = "private type"
		offers = slices.DeleteFunc(offers, func(o Offer) bool { return o.Pool.Paid })
	}
	if len(offers) == 0 {
		return "there is no " + which
	}
	fastest := slices.MaxFunc(offers, func(a, b Offer) int { return cmp.Compare(a.Type.MIPS, b.Type.MIPS) }).Type
	if fastest.MIPS < minMIPS {
		return fmt.Sprintf("min_mips is %g, and the fastest %s, %s, has %g", minMIPS, which, fastest.Name, fastest.MIPS)
	}
	if slices.ContainsFunc(offers, func(o Offer) bool { return o.Type.MIPS < minMIPS }) {
		which += fmt.Sprintf(" of at least %g MIPS", minMIPS)
		offers = slices.DeleteFunc(offers, func(o Offer) bool { return o.Type.MIPS < minMIPS })
	}
	// The largest type is the one that comes nearest to the need, scarcest resource first.
	largest := slices.MaxFunc(offers, func(a, b Offer) int {
		return cmp.Or(
			cmp.Compare(min(a.Type.GPUs, t.GPUs), min(b.Type.GPUs, t.GPUs)),
			cmp.Compare(min(a.Type.Memory, t.Memory), min(b.Type.Memory, t.Memory)),
			cmp.Compare(a.Type.CPUs, b.Type.CPUs))
	}).Type
	return fmt.Sprintf("it needs %s, and the largest %s, %s, has %s",
		amounts(t.Resources, t.Resources), which, largest.Name, amounts(largest.Resources, t.Minus(largest.Resources)))
}

// amounts lists how much r has of each resource of which there is some in wanted.
func amounts(r, wanted jobs.Resources) string {
	var parts []string
	if wanted.CPUs > 0 {
		parts = append(parts, english.Plural(int(r.CPUs), "CPU", "CPUs"))
	}
	if wanted.Memory > 0 {
		parts = append(parts, humanize.IBytes(uint64(r.Memory))+" of memory")
	}
	if wanted.GPUs > 0 {
		parts = append(parts, english.Plural(int(r.GPUs), "GPU", "GPUs"))
	}
	return english.WordSeries(parts, "and")
}
