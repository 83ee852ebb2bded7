package rating_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/providers"
)

const pools = `pools:
  - {name: lab, provider: openstack, boot: 5m, types: [{name: rated, cpus: 1}, {name: stated, cpus: 1, mips: 700}]}
  - {name: aws, provider: ec2, max_vms: 1, types: [{name: rented, cpus: 1, price: 1}]}
  - {name: here, provider: local, types: [{name: machine, cpus: 1}]}
  - {name: mock, provider: local, max_vms: 1, types: [{name: stand-in, cpus: 1, price: 1}]}
`

// The offers of pools.
const (
	rated = iota
	stated
	rented
	machine
	standIn
)

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), config.FileName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func open(t *testing.T) (*rating.Gauge, *providers.Cloud, []providers.Offer) {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	cfg := load(t, pools)
	return rating.Open(cfg), &cfg.Cloud, cfg.Cloud.Offers()
}

func TestRatingsCorrectOnlyTheSpeedsThatWereLeftOut(t *testing.T) {
	g, cloud, offers := open(t)
	for i := range offers {
		g.Rated(&offers[i], 400)
		g.Rated(&offers[i], 600)
	}
	corrected := g.Correct(cloud).Offers()
	for i, want := range map[int]float64{rated: 500, stated: 700, rented: 500, machine: 500, standIn: 1000} {
		if got := corrected[i].Type.MIPS; got != want {
			t.Errorf("%s has %v MIPS, want %v", offers[i].Type.Name, got, want)
		}
	}
	if offers[rated].Type.MIPS != 1000 {
		t.Error("the old cloud was changed")
	}
}

func TestARatingFollowsNewHardware(t *testing.T) {
	g, _, offers := open(t)
	for i := range 1060 {
		g.Rated(&offers[rated], float64(500+i/1000*500))
	}
	if got := g.Speed(0, "rated"); got < 950 {
		t.Errorf("the rating is %v", got)
	}
}

func TestNoiseAndNonsenseChangeNothing(t *testing.T) {
	g, cloud, offers := open(t)
	for _, mips := range []float64{950, 0, -5, math.NaN(), math.Inf(1)} {
		g.Rated(&offers[rated], mips)
	}
	g.Booted(&offers[rated], 270)
	g.Booted(&offers[machine], 9)
	g.Moved(&offers[rented], wire.Traffic{Service: wire.Flow{Bytes: 55e6, Took: time.Second}})
	if got := g.Correct(cloud); got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestTransfersCorrectTheLinkThatTheyCrossed(t *testing.T) {
	g, cloud, offers := open(t)
	perSecond := func(bytes int64) wire.Flow { return wire.Flow{Bytes: bytes, Took: time.Second} }
	g.Moved(&offers[rated], wire.Traffic{Service: perSecond(1 << 29)})
	g.Moved(&offers[rented], wire.Traffic{Service: perSecond(1 << 20), Store: perSecond(1 << 24)})
	got := g.Correct(cloud)
	if got.Pools[0].Bandwidth != 1<<29 || got.Pools[1].Bandwidth != 1<<24 || got.WAN != 1<<20 {
		t.Errorf("got %+v", got)
	}
	if again := g.Correct(got); again != nil {
		t.Errorf("a second correction gives %+v", again)
	}
}

func TestWhatIsKeptYieldsToAChangedConfiguration(t *testing.T) {
	g, _, offers := open(t)
	g.Rated(&offers[rated], 500)
	g.Booted(&offers[rated], 20)
	if err := g.Save(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		from, to          string
		mips, boot, limit float64
	}{
		{"", "", 500, 20, 300},
		{"boot: 5m", "boot: 2m", 500, 120, 120},
		{"boot: 5m", "boot: 5m, setup: make", 500, 300, 300},
		{"boot: 5m", "boot: 5m, region: other", 1000, 300, 300},
		{"rated,", "rated, mips: 900,", 900, 20, 300},
	} {
		cfg := load(t, strings.Replace(pools, c.from, c.to, 1))
		rating.Apply(cfg)
		o := &cfg.Cloud.Offers()[rated]
		if limit := rating.Open(cfg).LongestBoot(o); o.Type.MIPS != c.mips || o.Pool.Boot != c.boot || limit != c.limit {
			t.Errorf("%+v: got %v MIPS and a boot of %v, allowing %v", c, o.Type.MIPS, o.Pool.Boot, limit)
		}
	}
}

func TestOldTimesAreForgottenAndSpeedsAreNot(t *testing.T) {
	g, _, offers := open(t)
	synctest.Test(t, func(t *testing.T) {
		g.Rated(&offers[rated], 500)
		g.Booted(&offers[rated], 1800)
		if err := g.Save(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(8 * 24 * time.Hour)
		cfg := load(t, pools)
		rating.Apply(cfg)
		if pool := cfg.Cloud.Pools[0]; pool.Boot != 300 || pool.Types[0].MIPS != 500 {
			t.Errorf("got %+v", pool)
		}
	})
}

func TestLocalPoolsAloneAreNotRated(t *testing.T) {
	cfg := load(t, "pools: [{name: here, provider: local, types: [{name: machine, cpus: 1}]}]")
	if rating.Open(cfg).Rates(&cfg.Cloud.Offers()[0]) {
		t.Error("it is rated")
	}
}
