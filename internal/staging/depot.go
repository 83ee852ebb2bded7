// Package staging moves a job's files, so that nothing needs a shared file system.
//
// A Depot keeps content in stores: one at home, and one for each pool that has its own. A user's
// inputs are kept once by their hash, apart from other users'. An output is kept under the name of
// the attempt that made it, so no worker can touch what another has handed in. Content is copied
// to another store only when it is asked for there.
package staging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/spillway/spillway/internal/store"
)

// rowsPerCommit keeps a long list of files from holding up the commits of tasks' results.
const rowsPerCommit = 2000

// Options say where a Depot keeps files.
type Options struct {
	// Home is the URL of the service's own store. If it is empty, that is in State.
	Home  string
	State string // the state directory
	// Pools holds, by their names, the URLs of the pools' stores. A pool with none sends every output home.
	Pools map[string]string
	// EgressPerGB holds, by their names, the pools' prices.
	EgressPerGB map[string]float64
}

// A Depot is all the stores, and the record of what is in them. It is safe for concurrent use.
type Depot struct {
	state       *store.Store
	key         []byte
	home        *bucket
	pools       map[string]*bucket
	buckets     map[string]*bucket // each once, by URL
	egressPerGB map[string]float64
	paying      keyLocks
	copies      singleflight.Group
	// expiring keeps an upload from being promised to a user while it is being deleted.
	expiring sync.RWMutex
	live     sync.Map // attemptID to *Attempt
}

// Open opens the stores. It does not yet reach those on S3.
func Open(ctx context.Context, state *store.Store, o Options) (*Depot, error) {
	d := &Depot{state: state, egressPerGB: o.EgressPerGB, pools: map[string]*bucket{}, buckets: map[string]*bucket{}}
	usual, err := filepath.Abs(filepath.Join(o.State, "files"))
	if err != nil {
		return nil, err
	}
	if d.key, err = state.TicketKey(); err != nil {
		return nil, err
	}
	if d.home, err = d.open(ctx, cmp.Or(o.Home, (&url.URL{Scheme: "file", Path: usual}).String())); err != nil {
		return nil, fmt.Errorf("the store: %w", err)
	}
	for name, address := range o.Pools {
		if address == "" {
			continue
		}
		if d.pools[name], err = d.open(ctx, address); err != nil {
			return nil, errors.Join(fmt.Errorf("the store of pool %s: %w", name, err), d.Close())
		}
	}
	return d, nil
}

func (d *Depot) open(ctx context.Context, address string) (*bucket, error) {
	if d.buckets[address] == nil {
		b, err := openBucket(ctx, address, d.state.Installation())
		if err != nil {
			return nil, err
		}
		if b.dir != "" {
			if err := b.admit(ctx); err != nil {
				return nil, errors.Join(err, b.blobs.Close())
			}
		}
		d.buckets[address] = b
	}
	return d.buckets[address], nil
}

// Close releases the stores.
func (d *Depot) Close() (err error) {
	for _, b := range d.buckets {
		err = errors.Join(err, b.blobs.Close())
	}
	return err
}

// near returns the store that a pool's workers use.
func (d *Depot) near(pool string) *bucket { return cmp.Or(d.pools[pool], d.home) }

// obtain is bring, once the object's way out of its pool has been paid for.
func (d *Depot) obtain(ctx context.Context, p purse, o object, origin string, to *bucket) error {
	if to != d.near(origin) {
		if err := d.pay(p, origin, o); err != nil {
			return err
		}
	}
	return d.bring(ctx, o, origin, to)
}

// bring sees to it that a store has an object that was first put in the store of a pool, or at home.
// It goes by way of home, so it leaves that pool once however many others want it.
func (d *Depot) bring(ctx context.Context, o object, origin string, to *bucket) error {
	from := d.home
	switch {
	case origin != "" && d.pools[origin] == nil && to == d.home:
		if has, err := to.has(ctx, o); has || err != nil {
			return err
		}
		return fmt.Errorf("the file is in the store of pool %s, which is no longer configured", origin)
	case to == d.pools[origin], to == d.home && origin == "":
		return nil
	case to == d.home:
		from = d.pools[origin]
	}
	copied := d.copies.DoChan(fmt.Sprintf("%p %s", to, o.key), func() (any, error) {
		return nil, d.copy(context.WithoutCancel(ctx), o, origin, from, to) // giving up would pay for the same bytes again
	})
	select {
	case result := <-copied:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Depot) copy(ctx context.Context, o object, origin string, from, to *bucket) error {
	if has, err := to.has(ctx, o); has || err != nil {
		return err
	}
	if err := d.bring(ctx, o, origin, from); err != nil {
		return err
	}
	content, err := from.read(ctx, o)
	if err != nil {
		return err
	}
	defer content.Close()
	return to.write(ctx, o, content)
}
