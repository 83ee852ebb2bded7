package staging

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs/units"
)

// logsKey stands among a job's crossings for all of its logs.
const logsKey = "logs"

// A Payer charges a job for egress, and returns once that and the change that records it are on
// disk. It fails with an *autoscaler.Shortfall if the budget cannot cover it, and then does neither.
type Payer func(cargo autoscaler.Cargo, cost float64, record store.Change) error

// ErrNotLive is a Payer's error if what it pays for is not under way.
var ErrNotLive = errors.New("the attempt is not under way")

// A purse is a job, who pays for it, and for what.
type purse struct {
	job   store.JobID
	payer Payer
	cargo autoscaler.Cargo
}

func (a *Attempt) purse(cargo autoscaler.Cargo) purse { return purse{a.id.job, a.payer, cargo} }

// IsShortfall reports whether an error is a budget's refusal.
func IsShortfall(err error) bool { return errors.As(err, new(*autoscaler.Shortfall)) }

// Within returns the Payer of a job that is not running.
func (d *Depot) Within(job store.JobID, budget float64) Payer {
	const slack = 1e-9
	return func(cargo autoscaler.Cargo, cost float64, record store.Change) error {
		var needed float64
		allow := func(spent float64) bool { needed = spent + cost; return needed <= budget+slack }
		err := d.state.Commit(store.IfSpent(job, allow, store.Together(store.Charge(job, cost), store.AddEgress(job, cost), record)))
		if err == nil && needed > budget+slack {
			return &autoscaler.Shortfall{Cargo: cargo, Cost: cost, Budget: needed}
		}
		return err
	}
}

func (d *Depot) price(pool string, bytes int64) float64 {
	return float64(bytes) / 1e9 * d.egressPerGB[pool]
}

// pay buys the way out of a pool for all of some objects, or for none. Each is paid for once.
func (d *Depot) pay(p purse, pool string, objects ...object) error {
	if d.egressPerGB[pool] == 0 || len(objects) == 0 {
		return nil
	}
	defer d.paying.lock(objects[0].key)()
	unpaid, err := d.unpaid(p.job, objects)
	if err != nil || len(unpaid) == 0 {
		return err
	}
	total, records := 0.0, make([]store.Change, len(unpaid))
	for i, o := range unpaid {
		cost := d.price(pool, o.size)
		total, records[i] = total+cost, store.AddCrossing(p.job, o.key, cost)
	}
	return p.payer(p.cargo, total, store.Together(records...))
}

func (d *Depot) unpaid(job store.JobID, objects []object) ([]object, error) {
	keys := make([]string, len(objects))
	for i, o := range objects {
		keys[i] = o.key
	}
	paid, err := d.state.Crossings(job, keys)
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return paid[o.key] }), err
}

// payForLog charges for some more of an attempt's log.
func (a *Attempt) payForLog(bytes int64) error {
	cost := a.job.depot.price(a.pool.Name, bytes)
	if cost <= 0 {
		return nil
	}
	return a.payer(autoscaler.Log, cost, store.AddCrossing(a.id.job, logsKey, cost))
}

// withAllOwed adds to the refusal of one file what the rest would cost, so that the budget need be raised only once.
func (d *Depot) withAllOwed(job store.JobID, refused error) error {
	byPool := map[string][]object{}
	err := d.state.KeptOutputs(job, "", func(o store.Output) bool {
		if d.price(o.Pool, o.Size) > 0 {
			byPool[o.Pool] = append(byPool[o.Pool], output(job, &o))
		}
		return true
	})
	owed := 0.0
	for pool, objects := range byPool {
		unpaid, failure := d.unpaid(job, objects)
		err = errors.Join(err, failure)
		for _, o := range unpaid {
			owed += d.price(pool, o.size)
		}
	}
	if err != nil {
		return errors.Join(refused, err)
	}
	return fmt.Errorf("%w (all that is left in such pools would cost %s)", refused, units.FormatMoney(owed))
}
