package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

const (
	// windDown is how long jobs that have been ended get to leave their nodes.
	windDown = 15 * time.Second
	// removalTimeout leaves the rest of a call's time to the cloud.
	removalTimeout = 80 * time.Second
	// While someone's job keeps a node, it is looked at this often.
	occupiedEvery = 2 * time.Second
)

var errOccupied = errors.New("its node still runs someone's job, and takes no other")

// tenants are the jobs that keep a VM from going.
type tenants struct {
	slots   []string // that are yet to be canceled
	steered []string // others' jobs that wait for the node
	atWork  []string // others' jobs that run there
	leaving bool
}

func (e *Engine) tenants(ctx context.Context, vm string) (t tenants, err error) {
	queue, err := e.cluster.Queue(ctx)
	for i := range queue {
		job := &queue[i]
		switch own := e.vmOf(job) == vm; {
		case job.State.Ended() || !own && job.Reservation != vm && job.Nodes != vm:
		case job.State == cluster.Completing:
			t.leaving = true
		case own:
			t.slots = append(t.slots, job.ID())
		case job.State.Waits():
			t.steered = append(t.steered, job.ID())
		default:
			t.atWork = append(t.atWork, job.ID())
		}
	}
	return t, err
}

// endSlots returns when a share's tasks have ended, or their nodes have long failed to say so.
func (e *Engine) endSlots(ctx context.Context, vm string) error {
	for began := time.Now(); ; {
		t, err := e.tenants(ctx, vm)
		if err == nil {
			err = e.cluster.Cancel(ctx, t.slots)
		}
		if err != nil || len(t.slots) == 0 && (!t.leaving || time.Since(began) > windDown) {
			return err
		}
	}
}

// stopNode takes a node out of the cluster, and then releases its VM. If Slurm will not have that,
// the VM goes all the same, since it costs money, unless someone's job may be running there.
func (p *Pool) stopNode(ctx context.Context, name string) error {
	var silent, busy, joining bool
	look := func() {
		p.e.ask(func() {
			m := p.e.machines[name]
			silent = m == nil || !m.host.inContact
			joining = !silent && m.host.equipped && !m.host.open
			busy = !silent && m.host.busy || silent && m != nil && time.Now().Before(m.host.funded)
		})
	}
	removing, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	if look(); joining {
		p.e.awaitNode(removing, name)
	}
	gone := func() bool { look(); return silent && p.lacks(removing, name) } // a job may keep the node for days
	err := p.e.removeNode(removing, name, silent, gone)
	if look(); errors.Is(err, errOccupied) || err != nil && busy {
		return err
	}
	p.e.options.Hub.Dismiss(name)
	return p.Cloud.Stop(ctx, name)
}

// awaitNode gives a slurmd that is starting the time to register, or it would do so after its deletion.
func (e *Engine) awaitNode(ctx context.Context, name string) {
	for began := time.Now(); time.Since(began) < windDown; {
		nodes, err := e.cluster.Nodes(ctx)
		if err != nil || slices.ContainsFunc(nodes, func(n cluster.Node) bool { return n.Name == name }) {
			return
		}
	}
}

// lacks reports whether the cloud says that a VM runs no more.
func (p *Pool) lacks(ctx context.Context, name string) bool {
	instances, err := p.Cloud.List(ctx)
	return err == nil && !slices.ContainsFunc(instances, func(i providers.Instance) bool { return i.Name == name && i.Err == nil })
}

// removeNode drains a node, waits for others' jobs there unless its VM is gone, and deletes it.
// A silent node is not expected to say that its jobs have left.
func (e *Engine) removeNode(ctx context.Context, name string, silent bool, gone func() bool) error {
	if err := e.cluster.Drain(ctx, name); err != nil {
		return err
	}
	var occupied error
	for cleared := time.Now(); ; {
		t, err := e.tenants(ctx, name)
		if err != nil {
			return errors.Join(occupied, err)
		}
		err = e.cluster.Cancel(ctx, t.slots)
		for _, id := range t.steered {
			err = errors.Join(err, e.cluster.SendBack(ctx, id))
		}
		switch occupied = nil; {
		case len(t.atWork) > 0 && !gone():
			occupied, cleared = fmt.Errorf("%w: %s", errOccupied, strings.Join(t.atWork, ", ")), time.Now()
			if !pause.For(ctx, occupiedEvery) {
				return occupied
			}
			continue
		case len(t.slots)+len(t.atWork) == 0 && !t.leaving:
			if err = e.cluster.Delete(ctx, name); err == nil {
				return nil
			}
		case silent || len(t.atWork) > 0 || time.Since(cleared) > windDown:
			err = errors.Join(err, e.cluster.Down(ctx, name))
		}
		if errors.Is(err, cluster.ErrBusy) || time.Since(cleared) > 2*windDown {
			return errors.Join(errors.New("its node could not be deleted"), err)
		}
	}
}

// sweepIfDue deletes the nodes whose VMs went while Slurm was out of reach, or with no controller.
func (e *Engine) sweepIfDue() {
	if time.Since(e.surveys.swept) < sweepEvery {
		return
	}
	e.surveys.swept = time.Now()
	e.errand(func() func() {
		nodes, _ := e.cluster.Nodes(e.ctx) // the next sweep tries again
		return func() {
			seen := map[string]bool{}
			for _, n := range nodes {
				if strings.HasPrefix(n.Name, e.options.Prefix) && e.machines[n.Name] == nil && !seen[n.Name] {
					seen[n.Name] = true
					e.running.Go(func() { e.sweep(n.Name) })
				}
			}
		}
	})
}

// sweep leaves it to Slurm to find that a node with someone's job on it is dead.
func (e *Engine) sweep(name string) {
	ctx, cancel := context.WithTimeout(e.ctx, sweepEvery)
	defer cancel()
	_ = e.removeNode(ctx, name, true, func() bool { return false }) // the next sweep tries again
}
