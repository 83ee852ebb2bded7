// Package service runs the jobs of many users on one controller, and is the backend of the API.
//
// The store is the truth about which jobs exist. Only live jobs are in memory, and whatever a
// caller is told has been done is on disk first. Package daemon puts a Service on the network.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/caretaker"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/rating"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
)

// Options are what a Service works with. The caller closes them after it.
type Options struct {
	Config *config.Config
	State  *store.Store
	Depot  *staging.Depot
	Tag    string // of the caller's store.Claim
	Pools  []controller.Pool
	// Unusable says, by pool, why it cannot be used, or holds nil.
	Unusable []error
	// Cloud is needed if the configuration has a private cloud.
	Cloud caretaker.Cloud
	// Watch, unless it is nil, brings the controller work from elsewhere until its context ends.
	Watch func(context.Context, *controller.Controller, *store.Store, func(warning string))
	Log   *slog.Logger
}

// A Service is an api.Backend.
type Service struct {
	config     *config.Config
	state      *store.Store
	depot      *staging.Depot
	tag        string
	pools      []controller.Pool
	unusable   []error
	log        *slog.Logger
	controller *controller.Controller
	cloud      *cloud // nil unless it looks after one
	journal    *journal
	shelf      shelf
	owners     sync.Map // by name: the *sync.Mutex under which that user's jobs and budgets change

	stopping <-chan struct{}
	stop     context.CancelFunc
	chores   sync.WaitGroup

	mu   sync.Mutex
	live map[store.JobID]*liveJob
}

// Start takes up what the last service on this state left unfinished. The engines' servers must not
// answer before it returns, since they would turn away the workers that they have yet to adopt.
func Start(ctx context.Context, o Options) (s *Service, err error) {
	s = &Service{
		config: o.Config, state: o.State, depot: o.Depot, tag: o.Tag, pools: o.Pools, unusable: o.Unusable, log: o.Log,
		journal: newJournal(o.State, o.Log), live: map[store.JobID]*liveJob{},
	}
	s.state.OutlastDisk()
	s.journal.complain(s.state.DropUnsubmitted())
	private, err := s.openCloud(o)
	if err != nil {
		return nil, err
	}
	s.controller, err = controller.Start(ctx, controller.Config{
		Cloud: &o.Config.Cloud, Pools: o.Pools, Store: o.State, Tag: o.Tag, Notify: s.notify, Lasting: true,
		Gauge: rating.Open(o.Config), Private: private,
	})
	if err != nil {
		s.leaveCloud()
		return nil, err
	}
	if s.cloud != nil {
		s.cloud.caretaker.Start(ctx, s.controller)
	}
	if err := s.restore(); err != nil {
		s.leaveCloud()
		s.controller.Leave()
		return nil, fmt.Errorf("taking up unfinished jobs: %w", err)
	}
	for i, fault := range s.unusable {
		if fault != nil {
			s.notify(controller.Warning(fmt.Sprintf("pool %s will not be used: %v", o.Config.Cloud.Pools[i].Name, fault)))
		}
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.stopping = ctx.Done()
	s.chores.Go(func() { s.keepHouse(ctx) })
	if o.Watch != nil {
		s.chores.Go(func() { o.Watch(ctx, s.controller, s.state, s.journal.warn) })
	}
	return s, nil
}

func (s *Service) restore() error {
	unfinished, err := s.state.Submissions(store.SubmissionFilter{Live: true})
	if err != nil {
		return err
	}
	var runs []*controller.Job
	for _, sub := range slices.Backward(unfinished) {
		g, err := s.reread(sub.Run.Job)
		if _, unreadable := errors.AsType[*jobs.Error](err); unreadable {
			s.giveUp(sub, err)
			continue
		} else if err != nil {
			return err
		}
		j, err := s.enliven(sub, g, sub.View.Submitted)
		if err != nil {
			return err
		}
		runs = append(runs, j.run)
	}
	s.controller.Restore(runs)
	return nil
}

// Close stops every task and releases every VM, waiting for clouds up to a limit. Unfinished jobs
// stay so, for the next service.
func (s *Service) Close(limit time.Duration) error {
	s.stop()
	s.chores.Wait()
	s.leaveCloud()
	return errors.Join(s.controller.Close(limit), s.state.Flush())
}

// HandOver is for a process that is about to end, and leaves its VMs at work for the next service.
func (s *Service) HandOver() error {
	s.stop()
	s.chores.Wait()
	s.leaveCloud()
	s.controller.Leave()
	return s.state.Flush()
}

var errStopping = client.Errorf(client.Unavailable, "the service is stopping")

// Ready implements api.Backend.
func (s *Service) Ready(context.Context) error {
	select {
	case <-s.stopping:
		return errStopping
	default:
	}
	select {
	case <-s.controller.Restored():
		return tell(s.state.Trouble())
	default:
		return client.Errorf(client.Unavailable, "the service has restarted, and is waiting for its workers to report")
	}
}

// await returns when a channel is closed, or there is no point in waiting.
func (s *Service) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-s.stopping:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lockOwner waits until jobs can be changed, and then keeps others from changing this user's.
func (s *Service) lockOwner(ctx context.Context, owner string) (unlock func(), err error) {
	if err := s.await(ctx, s.controller.Restored()); err != nil {
		return nil, err
	}
	found, _ := s.owners.LoadOrStore(owner, new(sync.Mutex))
	mu := found.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock, nil
}

// tell lets a caller know of a failing disk, which is worth trying again for, but not of its path.
func tell(err error) error {
	if errors.Is(err, store.ErrDisk) {
		return client.Errorf(client.Unavailable, "the service cannot record anything now: %v", store.ErrDisk)
	}
	return err
}
