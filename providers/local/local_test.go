package local_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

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
