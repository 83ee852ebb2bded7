//go:build engines && linux

package batch

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/enginetest"
	"github.com/spillway/spillway/internal/engines/slurm"
	"github.com/spillway/spillway/providers"
)

func TestContract(t *testing.T) {
	var rigs atomic.Int32
	enginetest.Run(t, func(t *testing.T) enginetest.Rig {
		dir, err := os.MkdirTemp(shared, "rig") //nolint:usetesting // The nodes must see it.
		if err != nil || os.Chown(dir, ada, lab) != nil {
			t.Fatal("there is no folder for tasks: ", err)
		}
		prefix, state := fmt.Sprintf("spillway-rig%d-", rigs.Add(1)), t.TempDir()
		var pool *slurm.Pool
		return enginetest.Rig{
			VM: prefix + "1", Host: head, Dir: dir,
			Open: func(url, pin string) (engines.Engine, http.Handler, func()) {
				engine, err := slurm.New(slurm.Options{
					Settings: config.Cluster{Accounts: map[string]string{"root": "ada"}},
					Dir:      state, Prefix: prefix, Program: program, Patience: patience,
				})
				if err != nil {
					t.Fatal(err)
				}
				pool = engine.Pool(slurm.PoolOptions{SlurmSettings: config.SlurmSettings{Partition: "own", MaxWait: time.Hour}, URL: url, Pin: pin})
				return pool, engine.Handler(), func() {
					if t.Context().Err() != nil { // the test is over
						if err := pool.Stop(context.WithoutCancel(t.Context()), prefix+"1"); err != nil {
							t.Error(err)
						}
					}
					engine.Close()
				}
			},
			Start: func(providers.Join) {
				if err := pool.Start(t.Context(), providers.Request{Name: prefix + "1"}); err != nil {
					t.Fatal(err)
				}
			},
		}
	})
}
