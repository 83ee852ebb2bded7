package controller_test

import (
	"testing"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/providers"
)

// onACloud is the bed's pool, as a configuration that states no speed would have it.
func onACloud(t *testing.T) *config.Config {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return &config.Config{
		Backends: []config.Backend{{Provider: config.OpenStack}},
		Cloud: providers.Cloud{Pools: []providers.Pool{
			{Name: "lab", Boot: 60, Types: []providers.Type{{Name: "one", MIPS: providers.ReferenceMIPS}}},
		}},
	}
}

func TestMeasurementsReachThePlanAndTheNextRun(t *testing.T) {
	cfg := onACloud(t)
	withBed(t, func(b *bed) {
		b.gauge = rating.Open(cfg)
		b.start()
		b.finish(b.submit("job"))
		if mips := b.Cloud().Pools[0].Types[0].MIPS; mips != 500 {
			b.t.Errorf("plans use %v MIPS", mips)
		}
		rating.Apply(cfg)
	})
	if pool := cfg.Cloud.Pools[0]; pool.Types[0].MIPS != 500 || pool.Boot < bootTime.Seconds() || pool.Boot > bootTime.Seconds()+1 {
		t.Errorf("the next run starts from %+v", pool)
	}
}

func TestAJobEndsIfNoTypeProvesFastEnough(t *testing.T) {
	cfg := onACloud(t)
	withBed(t, func(b *bed) {
		b.gauge = rating.Open(cfg)
		b.start()
		slow := b.submit("first") // which keeps the only core until the rating is in
		demanding := b.graph("demanding")
		demanding.Job().Terms.MinMIPS = 900
		job, err := b.Submit(b.t.Context(), controller.Submission{Source: "demanding", Graph: demanding})
		b.must(err)
		<-job.Ended()
		if status := b.Status(job); status.State != autoscaler.JobFailed {
			b.t.Errorf("the job is %s: %s", status.State, status.Why)
		}
		b.finish(slow)
	})
}
