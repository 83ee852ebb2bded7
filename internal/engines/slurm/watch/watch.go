// Package watch adds nodes for the jobs that wait in a Slurm partition.
//
// It foresees which of them the partition's own nodes will not start in time, and submits those to
// the controller as external tasks. From there on they are planned, funded and placed like any others.
// They stay in Slurm's queue meanwhile, and are withdrawn if Slurm starts them first.
package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers/pause"
	"github.com/spillway/spillway/workflow"
)

const (
	lookEvery = 3 * time.Second
	warnEvery = 10 * time.Minute
	// A job that was given no node is left alone for a while, twice as long each time.
	firstRest, longestRest = 10 * time.Second, 30 * time.Minute
)

// Options say what to watch, and with what.
type Options struct {
	config.Watch
	// Serving marks, by index, the pools that can add nodes to the partition.
	Serving    []bool
	Cluster    *cluster.Cluster
	Controller *controller.Controller
	Store      *store.Store
	Warn       func(string)
}

type watcher struct {
	Options
	overrun time.Duration // how long a job can outlive its time limit
	outlook outlook
	waves   []*wave
	rests   map[string]rest // by job
	warned  map[string]time.Time
	purse   purse
}

type rest struct {
	until  time.Time
	length time.Duration
}

// Run watches until ctx ends.
func Run(ctx context.Context, o Options) {
	w := &watcher{Options: o, outlook: outlook{Watch: o.Watch}, warned: map[string]time.Time{}}
	select {
	case <-ctx.Done():
	case <-o.Controller.Restored():
	}
	for ctx.Err() == nil {
		if err := w.look(ctx); err != nil && ctx.Err() == nil {
			w.warn("trouble", "%v", err)
		}
		pause.For(ctx, lookEvery)
	}
}

func (w *watcher) warn(topic, format string, args ...any) {
	if time.Since(w.warned[topic]) > warnEvery {
		w.warned[topic] = time.Now()
		w.Warn("watching the partition " + w.Partition + ": " + fmt.Sprintf(format, args...))
	}
}

func (w *watcher) look(ctx context.Context) error {
	queue, err := w.Cluster.Queue(ctx)
	if err != nil {
		return err
	}
	nodes, err := w.Cluster.Nodes(ctx)
	if err != nil {
		return err
	}
	w.outlook.boot = w.boot()
	fresh, withdrawn := w.compare(w.outlook.assess(time.Now(), queue, nodes))
	// VMs that are booting find their new tasks before they lose the old.
	defer func() {
		for wave, tasks := range withdrawn {
			w.Controller.Withdraw(wave.job, tasks)
		}
	}()
	if len(fresh) == 0 {
		return nil
	}
	if w.overrun, err = w.Cluster.Overrun(ctx, w.Partition); err != nil {
		return err
	}
	return w.submit(fresh)
}

// boot is the longest that any of the pools takes to add a node.
func (w *watcher) boot() time.Duration {
	longest := 0.0
	for i, pool := range w.Controller.Cloud().Pools {
		if w.Serving[i] {
			longest = max(longest, pool.Boot)
		}
	}
	return units.Seconds(longest)
}

// compare returns the demands that the controller does not have, and the tasks that it should not have.
func (w *watcher) compare(demands []demand) (fresh []demand, withdrawn map[*wave][]workflow.Node) {
	wanted, rests := make(map[string]urgency, len(demands)), map[string]rest{}
	for _, d := range demands {
		wanted[d.ID()] = d.urgency
		if r, ok := w.rests[d.ID()]; ok {
			rests[d.ID()] = r
		}
	}
	w.rests, withdrawn = rests, map[*wave][]workflow.Node{}
	// A job that still waits when a month begins is paid for from that month's budget.
	taken, live, month := map[string]bool{}, w.waves[:0], w.purseAt(time.Now())
	for _, wave := range w.waves {
		tasks := w.Controller.Tasks(wave.job, 0, workflow.Node(wave.size))
		for n, id := range wave.members {
			switch want, waits := wanted[id]; {
			case tasks == nil || tasks[n].State > plan.Running:
				if delete(wave.members, n); waits {
					w.putOff(id, wave)
				}
			case tasks[n].State == plan.Running || want == wave.urgency && wave.purse == month || want == unchanged:
				taken[id] = true
			default:
				delete(wave.members, n)
				withdrawn[wave] = append(withdrawn[wave], n)
			}
		}
		if len(wave.members) > 0 {
			live = append(live, wave)
		}
	}
	w.waves = live
	for _, d := range demands {
		if !taken[d.ID()] && time.Now().After(w.rests[d.ID()].until) && w.placeable(d) {
			fresh = append(fresh, d)
		}
	}
	return fresh, withdrawn
}

// putOff is for a job that still waits, although the controller has done with it.
func (w *watcher) putOff(id string, from *wave) {
	length := min(max(firstRest, 2*w.rests[id].length), longestRest)
	w.rests[id] = rest{time.Now().Add(length), length}
	if from.urgency >= timed && w.Budget != nil {
		w.warn("unserved", "job %s got no node: either what is left of this month's budget cannot cover its whole time limit, or it would not start on one", id)
	}
}
