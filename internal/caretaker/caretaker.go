// Package caretaker is the real shell of a private cloud's steward, which lives on the controller's
// loop. It tells the steward what the cloud shows, and carries out its orders on people's VMs, on
// loans and on the ghost. It decides nothing.
//
// Every step is on disk before the next is taken, so to stop is no different from a crash: the next
// caretaker goes on from there.
package caretaker

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/internal/caretaker/ghost"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/mailbox"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A Cloud is the private cloud, and the pools that lend VMs.
type Cloud struct {
	Estate Estate
	Meter  providers.Meter
	Board  providers.Switchboard
	// Lenders are by pool, and nil for those that lend nothing. All but the private one are PaidLenders.
	Lenders []providers.Lender
}

// An Estate can be surveyed, and its VMs recycled.
type Estate interface {
	providers.Estate
	recycle.Cloud
	// ProjectID takes a project's name or id.
	ProjectID(ctx context.Context, project string) (string, error)
	// Flavor returns the size of one.
	Flavor(ctx context.Context, name string) (jobs.Resources, error)
}

// Options are what a Caretaker works with.
type Options struct {
	Config *config.Config // which has a PrivateCloud
	Cloud  Cloud
	Store  *store.Store
	// Notify hears what is worth telling a person. It is called from any goroutine, and must not wait.
	Notify func(steward.Notice)
	Log    *slog.Logger
}

// A Loop is the goroutine that has the steward, as a controller's is.
type Loop interface {
	Consult(func(tell func(steward.Event)))
	// Restored is closed when the workers of the last service have been taken back.
	Restored() <-chan struct{}
}

// A Caretaker serves one steward. Its methods are safe for concurrent use.
type Caretaker struct {
	Options
	settings *config.PrivateCloud
	loop     Loop
	ghost    *ghost.Ghost
	ctx      context.Context
	stop     context.CancelFunc
	tasks    sync.WaitGroup

	inbox   *mailbox.Mailbox[memo]
	looks   *mailbox.Mailbox[string] // the servers to measure now
	callers *mailbox.Mailbox[steward.Rouse]
	gone    *mailbox.Mailbox[string] // the VMs that have ended since the last sweep
	calls   chan struct{}            // holds a token for each step that is under way
	// tried is closed after the first attempt at a survey, and ready after the first that worked.
	tried, ready chan struct{}
	version      atomic.Uint64
	audits       []audit // by pool

	// These are the loop's.
	steward *steward.Steward
	owners  map[string]string // the steward's own map
	answer  steward.Answer
	used    map[string]providers.Usage // by server
	project string                     // the pool's

	mu      sync.Mutex
	errands map[string]*runner       // by VM
	met     map[string]bool          // the servers that have had an errand, until the cloud has been searched for others
	loans   map[string]*steward.Tend // the latest order for each that is being tended
}

// Open reads what the last caretaker stored, and calls no cloud.
func Open(o Options) (c *Caretaker, err error) {
	c = &Caretaker{
		Options: o, settings: o.Config.PrivateCloud, calls: make(chan struct{}, callsAtOnce),
		inbox: mailbox.New[memo](), looks: mailbox.New[string](), callers: mailbox.New[steward.Rouse](), gone: mailbox.New[string](),
		tried: make(chan struct{}), ready: make(chan struct{}), audits: make([]audit, len(o.Cloud.Lenders)),
		owners: map[string]string{}, used: map[string]providers.Usage{},
		errands: map[string]*runner{}, met: map[string]bool{}, loans: map[string]*steward.Tend{},
	}
	if c.steward, err = c.loadSteward(); err != nil {
		return nil, err
	}
	if err := c.loadErrands(); err != nil {
		return nil, err
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c, c.openGhost()
}

// Steward is for the loop that is about to be given to Start.
func (c *Caretaker) Steward() *steward.Steward { return c.steward }

// Start goes on with what was under way. It waits a little for the first survey, so that the plans
// made next know the cloud's room.
func (c *Caretaker) Start(ctx context.Context, loop Loop) {
	const patience = 15 * time.Second
	c.loop = loop
	c.tasks.Go(c.clerk)
	c.tasks.Go(func() {
		// The steward repeats its orders first, since an errand that had none might be thought spent.
		if c.tell(steward.Tick{}) == nil {
			c.resumeErrands()
		}
	})
	c.tasks.Go(c.watch)
	for _, chore := range []func(){c.answerCallers, c.findSleepers, c.auditRegularly, c.sweepRegularly, c.keepKnowledge} {
		c.tasks.Go(func() {
			if c.await(c.ctx, c.ready) == nil {
				chore()
			}
		})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = c.await(ctx, c.tried) // the service starts without it
}

// Stop leaves every VM, lease and floating IP as it is. It must come before the loop ends.
func (c *Caretaker) Stop() {
	c.stop()
	c.tasks.Wait()
	if haunted := c.ghost.Haunted(); len(haunted) > 0 {
		c.Log.Warn("until the service is back, nothing answers on the floating IPs of sleeping VMs", "vms", len(haunted))
	}
	c.ghost.Close()
	if c.loop != nil {
		c.saveKnowledge()
	}
}

func (c *Caretaker) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// warn tells the operator, unless the trouble is only that the caretaker is stopping.
func (c *Caretaker) warn(text string) {
	if c.ctx.Err() == nil {
		c.Notify(steward.Notice{Kind: steward.Warning, Text: text})
	}
}
