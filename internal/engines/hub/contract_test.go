package hub_test

import (
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/enginetest"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/worker"
	"github.com/spillway/spillway/providers"
)

func TestContract(t *testing.T) {
	enginetest.Run(t, func(t *testing.T) enginetest.Rig {
		dir := t.TempDir()
		var working sync.WaitGroup
		t.Cleanup(working.Wait)
		return enginetest.Rig{
			VM: "vm", Host: "127.0.0.1", Dir: dir,
			Open: func(url, pin string) (engines.Engine, http.Handler, func()) {
				h := hub.New(url)
				h.Pin = pin
				return h, h, func() {}
			},
			Start: func(join providers.Join) {
				working.Go(func() { // it ends with an error if it is dismissed
					_ = worker.Run(t.Context(), worker.Config{Join: join, Environ: os.Environ(), Sweeper: []string{"true"}})
				})
			},
		}
	})
}
