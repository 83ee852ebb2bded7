package catalog_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/catalog"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

// A cloud has one type.
type cloud struct {
	providers.Remote
	price  float64
	region string
	err    error
}

func (c cloud) Region() string { return c.region }

func (c cloud) Types(context.Context, []string) ([]providers.Type, error) {
	return []providers.Type{{Name: "large", Resources: jobs.Resources{CPUs: 2}, Price: c.price}}, c.err
}

func TestAnswersAreKeptRefreshedAndOutgrown(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	path := filepath.Join(dir, config.FileName)
	if err := os.WriteFile(path, []byte("pools: [{name: aws, provider: ec2, max_vms: 1, types: [large]}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	down := errors.New("the network is down")
	synctest.Test(t, func(t *testing.T) {
		for _, step := range []struct {
			days  int     // that pass first
			asked *cloud  // nil to recall
			price float64 // zero if it must fail
			says  string  // in its error or warning
		}{
			{says: "spillway doctor"},
			{asked: &cloud{}, says: "needs a price"},
			{says: "spillway doctor"},
			{asked: &cloud{price: 1}, price: 1},
			{price: 1},
			{asked: &cloud{price: 2}, price: 2},
			{days: 1, asked: &cloud{err: down}, price: 2, says: "1 day ago"},
			{asked: &cloud{}, price: 2, says: "needs a price"},
			{asked: &cloud{err: down, region: "other"}, says: "network is down"},
			{days: 7, price: 2, says: "1 week ago"},
		} {
			time.Sleep(time.Duration(step.days) * 24 * time.Hour)
			cfg, err := config.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			said, price := "", 0.0
			warn := func(text string) { said = text }
			if step.asked == nil {
				err = catalog.Recall(cfg, warn)
			} else {
				err = catalog.Refresh(t.Context(), cfg, 0, step.asked, warn)
			}
			if err != nil {
				said = err.Error()
			} else {
				price = cfg.Cloud.Pools[0].Types[0].Price
			}
			if price != step.price || !strings.Contains(said, step.says) || step.says == "" && said != "" {
				t.Errorf("%+v: the price is %v, with %q", step, price, said)
			}
		}
	})
}
