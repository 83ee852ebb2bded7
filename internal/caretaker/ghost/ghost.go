// Package ghost answers on the floating IPs of recycled VMs. A TCP connection that the VM's own
// rules admit wakes the VM, is held meanwhile, and is then passed through.
//
// Take comes before a VM is shut down, and Return after it runs again. Every change is saved before
// it is made, so after an error or a crash any of Take, Return and Release can be called next, and
// brings the VM's addresses to its own end.
package ghost

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

// A Record is all that has to be stored about one VM.
type Record struct {
	VM    string           `json:"vm"` // the caller's key for it, which outlasts a change of server id
	Posts []providers.Post `json:"posts"`
}

// Options make a Ghost. Board, Save and Wake are required.
type Options struct {
	Board providers.Switchboard
	// Records are those that were last saved.
	Records []Record
	// Save stores a record durably or, if it has no posts, deletes it.
	Save func(context.Context, Record) error
	// Wake asks for a VM to run. It is called once for any number of callers, until Failed or Take
	// is called or Hold has passed. It may come at any time from Take to Return.
	Wake func(vm, why string)
	Log  *slog.Logger
	Limits
}

// Limits bound what callers can tie up. Zero gives the default.
type Limits struct {
	// Hold is how long a connection waits for its VM: 10 minutes.
	Hold time.Duration
	// Boot is how long after Return a guest that does not answer is tried again: 5 minutes.
	Boot time.Duration
	// Drain is how long Return waits for connections to end before it cuts them: 12 hours.
	Drain time.Duration
	// Connections is the most that are held or passed through, 2,048, and PerVM the most for one VM, 256.
	Connections, PerVM int
	// Fresh is the age up to which a VM's rules are not fetched again: 2 seconds.
	Fresh time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Hold: cmp.Or(l.Hold, 10*time.Minute), Boot: cmp.Or(l.Boot, 5*time.Minute), Drain: cmp.Or(l.Drain, 12*time.Hour),
		Connections: cmp.Or(l.Connections, 2048), PerVM: cmp.Or(l.PerVM, 256), Fresh: cmp.Or(l.Fresh, 2*time.Second),
	}
}

// mendEvery is how often the doors are put right, as after a reload of the machine's firewall.
const mendEvery = 10 * time.Second

// A Ghost stands in for any number of VMs. It is safe for concurrent use.
type Ghost struct {
	o     Options
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	// appeals are the fetches of rules for callers whom the last ones refused. Without a limit, a
	// scan of the network would use up the service's calls to the cloud.
	appeals *rate.Limiter

	choosing sync.Mutex // so that two VMs do not choose one address
	opening  sync.Mutex
	loopback loopbackDoor
	kernel   kernelDoor

	mu          sync.Mutex
	haunts      map[string]*haunt // by VM
	stations    stations
	connections int
}

// Open returns a ghost that listens for the VMs of o.Records, and takes them all to be asleep: call
// Return for those that run. Trouble in listening is logged, and it keeps trying.
func Open(o Options) *Ghost {
	o.Limits, o.Log = o.withDefaults(), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	g := &Ghost{o: o, appeals: rate.NewLimiter(1, 30), haunts: map[string]*haunt{}, stations: stations{}}
	g.ctx, g.stop = context.WithCancel(context.Background())
	for _, r := range o.Records {
		g.haunts[r.VM] = newHaunt(g.ctx, r.VM)
		g.install(g.haunts[r.VM], r.Posts)
	}
	g.o.Records = nil
	trouble := g.mend("")
	g.tasks.Go(func() {
		for pause.For(g.ctx, mendEvery) {
			trouble = g.mend(trouble)
		}
	})
	return g
}

// mend logs a fault only if it differs from the last.
func (g *Ghost) mend(last string) string {
	err := g.openDoors(g.ctx)
	if err == nil || g.ctx.Err() != nil {
		return ""
	}
	if err.Error() != last {
		g.o.Log.Error("the ghost cannot listen, so callers wake no VM", "error", err)
	}
	return err.Error()
}

// Close cuts every connection, and ends any Return that waits. The floating IPs stay where they
// are, for the next ghost.
func (g *Ghost) Close() {
	g.stop()
	g.opening.Lock()
	g.loopback.close()
	g.kernel.close()
	g.opening.Unlock()
	g.tasks.Wait()
}

// Haunted returns, in order, the VMs that have a record.
func (g *Ghost) Haunted() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.haunts)), func(vm string) bool { return len(g.haunts[vm].posts) == 0 })
}

// Connections returns how many are held for the VM, or pass through to it.
func (g *Ghost) Connections(vm string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h := g.haunts[vm]; h != nil {
		return h.callers
	}
	return 0
}

// Failed says that a VM could not be woken. Its callers are hung up on, and the next one asks again.
func (g *Ghost) Failed(vm string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h := g.haunts[vm]; h != nil && h.phase == asleep {
		h.hangUp(g.ctx)
		h.asked = time.Time{}
	}
}

// Fit returns an error that wraps providers.ErrUnhauntable if Take would, as far as can be told
// without changing anything. A VM with no floating IP is always fit.
func (g *Ghost) Fit(ctx context.Context, server string) error {
	_, err := g.postsOf(ctx, server)
	return err
}

func (g *Ghost) postsOf(ctx context.Context, server string) ([]providers.Post, error) {
	posts, err := g.o.Board.Posts(ctx, server)
	if err != nil {
		return nil, err
	}
	for _, p := range posts {
		if p.Fixed.IsLoopback() {
			continue
		}
		if err := cmp.Or(checkInterface(p.Ghost), checkKernel()); err != nil {
			return nil, unhauntable(err)
		}
	}
	return posts, nil
}

// Check tells whether the ghost could work on this machine. It can run beside a service.
func Check(ctx context.Context, board providers.Switchboard) []providers.Finding {
	ports, findings := board.Check(ctx)
	for _, port := range ports {
		findings = append(findings, finding("ghost interface "+port.MAC, "it is up on this machine", checkInterface(port)))
	}
	if len(ports) > 0 {
		findings = append(findings, finding("ghost firewall", "nftables can divert connections", checkKernel()))
	}
	return findings
}

func finding(subject, detail string, err error) providers.Finding {
	if err != nil {
		detail = ""
	}
	return providers.Finding{Subject: subject, Detail: detail, Err: err}
}
