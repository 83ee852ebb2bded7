package local_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/gpu"
	"github.com/spillway/spillway/providers/local"
	"github.com/spillway/spillway/providers/providertest"
)

// Like a worker, cat lives until its input ends or it is told to stop.
var standIn = []string{"cat"}

func TestContract(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Cloud {
		dir := t.TempDir()
		return providertest.Cloud{
			Type:    providers.Type{Name: "small"},
			SoldOut: &providers.Type{Name: "two-gpus", Resources: jobs.Resources{GPUs: 2}},
			Open: func(installation string) providers.Provider {
				return &local.Provider{Dir: filepath.Join(dir, installation), Worker: standIn, GPUs: gpu.NewSet("0")}
			},
		}
	})
}

func TestInheritedGPUsAreNotGivenOutAgain(t *testing.T) {
	ctx, dir, withGPU := t.Context(), t.TempDir(), providers.Type{Resources: jobs.Resources{GPUs: 1}}
	open := func() *local.Provider { return &local.Provider{Dir: dir, Worker: standIn, GPUs: gpu.NewSet("3")} }
	next, second := open(), providers.Request{Name: "second", Type: withGPU}
	if err := errors.Join(open().Start(ctx, providers.Request{Name: "first", Type: withGPU}), next.Inherit()); err != nil {
		t.Fatal(err)
	}
	if err := next.Start(ctx, second); !errors.Is(err, providers.ErrNoCapacity) {
		t.Errorf("starting a second VM on the only GPU gave %v", err)
	}
	if err := errors.Join(next.Stop(ctx, "second"), next.Stop(ctx, "first"), next.Start(ctx, second), next.Stop(ctx, "second")); err != nil {
		t.Error(err)
	}
}

func TestAWarmWorkerIsNoVMUntilItIsAskedFor(t *testing.T) {
	ctx, launches := t.Context(), filepath.Join(t.TempDir(), "launches")
	pool := &local.Provider{Dir: t.TempDir(), Worker: []string{"sh", "-c", `echo >>"$0"; read -r ticket; echo joined >&2; exec cat`, launches}}
	standbys := t.TempDir()
	pool.Standby = local.Warm(pool.Worker, standbys)
	defer pool.Standby.Close()
	for _, err := os.Stat(launches); err != nil; _, err = os.Stat(launches) {
		time.Sleep(time.Millisecond)
	}
	if listed, err := pool.List(ctx); len(listed) > 0 || err != nil {
		t.Errorf("before any request the pool has %v (%v)", listed, err)
	}
	if err := pool.Start(ctx, providers.Request{Name: "first"}); err != nil {
		t.Fatal(err)
	}
	for words := ""; words != "joined\n"; words, _ = pool.Console(ctx, "first") {
		time.Sleep(time.Millisecond)
	}
	if lines, _ := os.ReadFile(launches); len(lines) != 1 {
		t.Errorf("%d processes were started for one VM", len(lines))
	}
	err := os.WriteFile(filepath.Join(standbys, "of-a-killed-controller"), nil, 0o600)
	local.Warm(pool.Worker, standbys).Close()
	err = errors.Join(err, pool.Stop(ctx, "first"))
	if left, _ := os.ReadDir(standbys); len(left) > 0 || err != nil {
		t.Errorf("%v is left (%v)", left, err)
	}
}

func Example() {
	dir, err := os.MkdirTemp("", "consoles")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	ctx, pool := context.Background(), &local.Provider{Dir: dir, Worker: standIn}

	fmt.Println(pool.Start(ctx, providers.Request{Name: "vm-1", Type: providers.Type{Name: "small"}}))
	fmt.Println(pool.List(ctx))
	fmt.Println(pool.Stop(ctx, "vm-1"))
	fmt.Println(pool.List(ctx))
	// Output:
	// <nil>
	// [{vm-1 small <nil>}] <nil>
	// <nil>
	// [] <nil>
}
