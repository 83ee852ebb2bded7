// Package slurm is the engine that runs tasks through Slurm, on a partition's own nodes and on
// VMs that join the cluster as dynamic nodes.
//
// It submits a batch job with the resources of each task. That job, a slot, runs the built-in worker,
// which dials in and is handed the task. So running, staging, logs and the keeping of results are
// the worker's own, and a submission that is repeated yields an idle slot, never a second attempt.
//
// One goroutine, the loop, owns all state and never waits. Slurm's commands run beside it.
package slurm

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/engines/hub"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/internal/mailbox"
)

// tendEvery is also how long tasks are gathered for one array.
const tendEvery = 50 * time.Millisecond

// Options are what an Engine works with.
type Options struct {
	Settings config.Cluster
	// Rents is set if some pool's VMs become nodes. Hub is the one that they join.
	Rents bool
	Hub   *hub.Hub
	// Dir is the controller's own folder, and Prefix begins the name of each of its VMs.
	Dir, Prefix string
	// Program is Spillway's, unless Settings name another.
	Program string
	// Patience is how long a slot carries on with no controller.
	Patience time.Duration
	// Overflows is set if tasks that wait too long have another pool to go to.
	Overflows bool
}

// An Engine is one controller's use of a cluster. Its pools are the engines.Engine.
type Engine struct {
	options  Options
	cluster  *cluster.Cluster
	slots    *hub.Hub
	key      []byte       // from which the slots' credentials follow
	adopting atomic.Int32 // VMs whose slots are not yet known
	accounts sync.Map     // by owner: the cluster.Account
	inbox    *mailbox.Mailbox[func()]
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup

	// The rest is the loop's.
	machines   map[string]*machine
	submitting int
	surveys    surveys
}

// New starts an Engine, which calls Slurm only once it has a VM.
func New(o Options) (*Engine, error) {
	key, err := loadKey(filepath.Join(o.Dir, "slurm.key"))
	if err != nil {
		return nil, err
	}
	e := &Engine{
		options: o, cluster: cluster.New(o.Settings.Conf, !o.Rents && os.Geteuid() != 0), slots: hub.New(""), key: key,
		inbox: mailbox.New[func()](), machines: map[string]*machine{},
	}
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.running.Go(e.loop)
	return e, nil
}

// Cluster returns the engine's own, whose listings it shares.
func (e *Engine) Cluster() *cluster.Cluster { return e.cluster }

// Close leaves all slots and nodes as they are, for the next Engine.
func (e *Engine) Close() {
	e.stop()
	e.running.Wait()
}

func (e *Engine) loop() {
	rounds := time.NewTicker(tendEvery)
	defer rounds.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-e.inbox.Ready():
			for _, handle := range e.inbox.Take() {
				handle()
			}
		case <-rounds.C:
			for _, m := range e.machines {
				m.tend()
			}
			e.surveyIfDue()
		}
	}
}

// errand runs slow work beside the loop, and then on the loop the function that the work returns.
func (e *Engine) errand(work func() (then func())) { e.running.Go(func() { e.inbox.Put(work()) }) }

// with runs f on the loop, if the VM is known.
func (e *Engine) with(vm string, f func(*machine)) {
	e.inbox.Put(func() {
		if m := e.machines[vm]; m != nil {
			f(m)
		}
	})
}

// ask runs f on the loop and waits for that, unless the Engine is closed.
func (e *Engine) ask(f func()) {
	answered := make(chan struct{})
	e.inbox.Put(func() { f(); close(answered) })
	select {
	case <-answered:
	case <-e.ctx.Done():
		e.running.Wait()
	}
}

// credential needs no record of a slot, so the next controller knows it by its name in the queue.
func (e *Engine) credential(slot string) string {
	mac := hmac.New(sha256.New, e.key)
	mac.Write([]byte(slot))
	return hex.EncodeToString(mac.Sum(nil))
}

func loadKey(path string) ([]byte, error) {
	key, err := os.ReadFile(path)
	if len(key) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		key = []byte(rand.Text())
		err = os.WriteFile(path, key, 0o600)
	}
	return key, err
}
