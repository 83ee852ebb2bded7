package daemon_test

import (
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/jobs/formats"
)

func TestAUserHasASpendingLimitThatNobodyHasSet(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, config.FileName), fixtureConfig)
	b := serve(t, dir, newCampus())
	admin := b.as(unpinned(must(client.LastAnnounced(filepath.Join(dir, "state"))).Token))
	ada := b.as(unpinned(must(admin.CreateToken(b.ctx, client.TokenRequest{User: "ada"})).Secret))
	path := filepath.Join(dir, "job.yaml")
	for _, c := range []struct {
		as     *client.Client
		budget string
		want   client.Code
	}{{ada, "101", client.CannotMeet}, {ada, "100", ""}, {admin, "5000", ""}} {
		write(t, path, "budget: "+c.budget+"\ntasks: [{id: a, cpus: 2, run: 'true'}]")
		if _, err := c.as.Submit(b.ctx, must(formats.Read(path, "")), client.SubmitOptions{}); client.CodeOf(err) != c.want || c.want == "" && err != nil {
			t.Errorf("a budget of %s gave %v, want %q", c.budget, err, c.want)
		}
	}
}
