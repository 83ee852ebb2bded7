package caretaker

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers/pause"
)

const keepKnowledgeEvery = 10 * time.Minute

// A stored state has the names of the pools that it knows by index, since the operator may reorder them.
type storedState struct {
	Pools []string
	State *steward.State
}

// Unix returns a time on the steward's clock.
func Unix(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Time is the inverse of Unix. It gives the zero time for 0 and for never.
func Time(unix float64) time.Time {
	const year9999 = 253402300799
	if !(unix > 0 && unix < year9999) {
		return time.Time{}
	}
	return time.UnixMicro(int64(unix * 1e6))
}

func readPapers[T any](s *store.Store, kind store.PaperKind) (all []T, err error) {
	papers, err := s.Papers(kind)
	for name, body := range papers {
		var paper T
		if err := json.Unmarshal(body, &paper); err != nil {
			return nil, fmt.Errorf("reading the stored %s %s: %w", kind, name, err)
		}
		all = append(all, paper)
	}
	return all, err
}

func writePaper[T any](s *store.Store, kind store.PaperKind, name string, paper T, with ...store.Change) error {
	body, err := json.Marshal(paper)
	if err != nil {
		return err
	}
	return s.Commit(store.Together(append(with, store.SetPaper(kind, name, body))...))
}

func (c *Caretaker) poolNames() (names []string) {
	for _, pool := range c.Config.Cloud.Pools {
		names = append(names, pool.Name)
	}
	return names
}

func (c *Caretaker) loadSteward() (*steward.Steward, error) {
	settings := c.settings.Steward
	settings.Owners = c.owners
	for i, lender := range c.Cloud.Lenders {
		if lender != nil && i != settings.Pool {
			settings.Markets = append(settings.Markets, steward.Market{Index: i, Pool: &c.Config.Cloud.Pools[i]})
		}
	}
	stored, err := readPapers[storedState](c.Store, store.StewardPaper)
	if err != nil {
		return nil, err
	}
	state := steward.New(settings).State()
	if len(stored) > 0 {
		state = stored[0].State
		for i := range state.Leases {
			if err := c.renumber(&state.Leases[i], stored[0].Pools); err != nil {
				return nil, err
			}
		}
	}
	return steward.Restore(Unix(time.Now()), settings, state, c.loadKnowledge(), config.ParseZone)
}

// renumber has a lease know the pools by their present indexes. One that has no VMs left may lose its own.
func (c *Caretaker) renumber(l *steward.Lease, before []string) error {
	names := c.poolNames()
	barred, quotes := make([]bool, len(names)), make([]steward.Quote, len(names))
	for i, name := range names {
		was := slices.Index(before, name)
		if barred[i] = was < 0 || was >= len(l.Barred) || l.Barred[was]; !barred[i] && was < len(l.Quotes) {
			quotes[i] = l.Quotes[was]
		}
	}
	l.Barred, l.Quotes = barred, quotes
	if m := l.Market; m != nil && m.Pool >= 0 {
		name := before[m.Pool]
		if m.Pool = slices.Index(names, name); l.VMs != nil && (m.Pool < 0 || c.Cloud.Lenders[m.Pool] == nil) {
			return fmt.Errorf("lease %s has VMs or disks in the paid pool %s, which is missing or cannot be used: "+
				"keep that pool in the configuration until the lease is gone", l.ID, name)
		}
	}
	return nil
}

// saveState writes with the state the bills that differ from those last written.
func (c *Caretaker) saveState(m *memo, billed map[string]store.LeaseBill) error {
	var changes []store.Change
	for _, b := range m.bills {
		if billed[b.Lease] != b {
			changes = append(changes, store.SetLeaseBill(b))
		}
	}
	if err := writePaper(c.Store, store.StewardPaper, "", storedState{c.poolNames(), m.action.(steward.Save).State}, changes...); err != nil {
		return err
	}
	clear(billed)
	for _, b := range m.bills {
		billed[b.Lease] = b
	}
	return nil
}

// billsOf counts the whole budget of a lease that is not over, since even a private one may yet burst.
func billsOf(leases []steward.LeaseStatus) (bills []store.LeaseBill) {
	for _, l := range leases {
		switch {
		case l.Budget == nil:
		case l.Over():
			bills = append(bills, store.LeaseBill{Lease: l.ID, Owner: l.Owner, Ended: Time(l.KeptUntil), Spent: l.Committed})
		default:
			bills = append(bills, store.LeaseBill{Lease: l.ID, Owner: l.Owner, Promised: *l.Budget})
		}
	}
	return bills
}

func (c *Caretaker) loadKnowledge() (known steward.Knowledge) {
	papers, err := c.Store.Papers(store.KnowledgePaper)
	if body, found := papers[""]; found {
		err = gob.NewDecoder(bytes.NewReader(body)).Decode(&known)
	}
	if err != nil {
		c.Log.Warn("the history of the VMs' usage could not be read, and begins anew", "error", err)
		return steward.Knowledge{}
	}
	return known
}

func (c *Caretaker) keepKnowledge() {
	for pause.For(c.ctx, keepKnowledgeEvery) {
		c.saveKnowledge()
	}
}

func (c *Caretaker) saveKnowledge() {
	var known steward.Knowledge
	if c.View(func(v View) { known = v.Knowledge() }) != nil {
		return // nothing has been learned
	}
	var body bytes.Buffer
	err := gob.NewEncoder(&body).Encode(known)
	if err == nil {
		err = c.Store.Commit(store.SetPaper(store.KnowledgePaper, "", body.Bytes()))
	}
	if err != nil {
		c.Log.Warn("the history of the VMs' usage was not stored", "error", err)
	}
}

// Abandoned says what a store holds that needs a caretaker, or returns "".
func Abandoned(s *store.Store) (string, error) {
	errands, err := s.Papers(store.ErrandPaper)
	if err != nil {
		return "", err
	}
	stored, err := readPapers[storedState](s, store.StewardPaper)
	leases := 0
	for _, paper := range stored {
		leases += len(slices.DeleteFunc(paper.State.Leases, func(l steward.Lease) bool { return l.VMs == nil }))
	}
	if len(errands)+leases == 0 {
		return "", err
	}
	return english.Plural(len(errands), "recycled VM", "") + " and " + english.Plural(leases, "lease", ""), err
}
