package staging

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/internal/store"
)

const (
	maxListBytes  = 512 << 20
	lookupsAtOnce = 16
)

func (a *Attempt) object(f manifest.File) object {
	return output(a.id.job, &store.Output{File: f, Task: a.id.task, Attempt: a.id.number})
}

func (a *Attempt) takeOutputs(w http.ResponseWriter, r *http.Request) error {
	outputs, err := a.readOutputs(json.NewDecoder(http.MaxBytesReader(w, r.Body, maxListBytes)))
	if err != nil {
		return err
	}
	objects := a.objects(outputs, func(*store.Output) bool { return true })
	if err := a.payToSend(objects...); err != nil {
		return err
	}
	missing, err := a.missing(r.Context(), objects)
	if err == nil && len(missing) == 0 {
		if err = a.payForResults(outputs); err == nil {
			err = a.record(outputs)
		}
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(missing)
}

// objects lists, each once, the contents of the outputs that are wanted.
func (a *Attempt) objects(outputs []store.Output, wanted func(*store.Output) bool) (objects []object) {
	seen := map[object]bool{}
	for i := range outputs {
		if o := a.object(outputs[i].File); o.size > 0 && !seen[o] && wanted(&outputs[i]) {
			seen[o], objects = true, append(objects, o)
		}
	}
	return objects
}

// payToSend charges for outputs if they go straight home.
func (a *Attempt) payToSend(objects ...object) error {
	if d := a.job.depot; d.near(a.pool.Name) == d.home {
		return d.pay(a.purse(autoscaler.Outputs), a.pool.Name, objects...)
	}
	return nil
}

// payForResults buys now the way home of the results in a pool's store, so that later tasks cannot
// spend that money. If there is not enough they are safe where they are, and are charged when they move.
func (a *Attempt) payForResults(outputs []store.Output) error {
	results := a.objects(outputs, func(o *store.Output) bool { return o.Pool != "" && o.Declared && !o.Far })
	if err := a.job.depot.pay(a.purse(autoscaler.Results), a.pool.Name, results...); !IsShortfall(err) {
		return err
	}
	return nil
}

// readOutputs trusts the worker in nothing: a task that declares outputs may hand in only those.
func (a *Attempt) readOutputs(list *json.Decoder) (outputs []store.Output, err error) {
	declared := map[string]bool{}
	for _, f := range a.job.graph.Task(a.id.task).Outputs {
		declared[path.Clean(f.Path)] = true
	}
	pool, far := "", func(string) bool { return false }
	if d := a.job.depot; d.near(a.pool.Name) != d.home {
		if pool = a.pool.Name; a.pool.EgressPerGB > 0 && len(declared) > 0 {
			far = a.readByChildren()
		}
	}
	for list.More() {
		var o wire.Output
		if err := list.Decode(&o); err != nil {
			return nil, err
		}
		switch err := o.Validate(); {
		case err != nil:
			return nil, refusal("wrote a file that cannot be returned: " + err.Error())
		case len(outputs) == wire.MaxOutputs || o.Size > MaxSize:
			return nil, refusal(fmt.Sprintf("wrote more than %d files, or a file of more than %d bytes", wire.MaxOutputs, int64(MaxSize)))
		case len(declared) > 0 && !isWithin(o.Path, declared):
			return nil, errForbidden
		}
		outputs = append(outputs, store.Output{
			File: o.File, Task: a.id.task, Attempt: a.id.number, Removed: o.Removed, Replaces: o.Replaces,
			Pool: pool, Declared: len(declared) > 0, Far: far(o.Path),
		})
	}
	// More is also false when the list was cut short, which must not pass for a shorter one.
	if _, err := list.Token(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the list of outputs does not end properly: %w", err)
	}
	return outputs, nil
}

func (a *Attempt) missing(ctx context.Context, objects []object) (missing []wire.Missing, err error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookupsAtOnce)
	for _, o := range objects {
		group.Go(func() error {
			has, err := a.job.depot.near(a.pool.Name).has(ctx, o)
			if has || err != nil {
				return err
			}
			lacking := wire.Missing{Hash: o.hash}
			if b := a.direct(); b != nil {
				lacking.Parts, err = b.sign(ctx, o, http.MethodPut)
			}
			mu.Lock()
			defer mu.Unlock()
			missing = append(missing, lacking)
			return err
		})
	}
	err = group.Wait()
	return missing, err
}

func (a *Attempt) record(outputs []store.Output) error {
	first := true
	for some := range slices.Chunk(outputs, rowsPerCommit) {
		if err := a.commit(store.AddOutputs(a.id.job, some, first)); err != nil {
			return err
		}
		first = false
	}
	return nil
}
