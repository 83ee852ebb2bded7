package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/spillway/spillway/internal/caretaker/ghost"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/pools"
)

// checkPrivateCloud says what recycling, overbooking and the ghost can do, and what is off.
func (p *Pool) checkPrivateCloud(ctx context.Context, cfg *config.Config) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	private, err := pools.OpenPrivate(cfg, "nobody")
	if err != nil {
		p.note("usage", "", err)
		return
	}
	findings := private.Estate.Check(ctx)
	if survey, err := private.Estate.Survey(ctx); err == nil { // or the findings tell of it
		findings = append(findings, private.Meter.Check(ctx, survey.Guests))
	}
	for _, f := range append(findings, ghost.Check(ctx, private.Board)...) {
		if f.Off {
			p.add(f.Subject, Off, f.Detail)
		} else {
			p.note(f.Subject, f.Detail, f.Err)
		}
	}
	owners := cfg.PrivateCloud.Owners
	for _, project := range slices.Sorted(maps.Keys(owners)) {
		_, err := private.Estate.ProjectID(ctx, project)
		p.note("owner of "+project, owners[project], err)
	}
}
