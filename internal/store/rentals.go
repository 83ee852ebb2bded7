package store

import (
	"database/sql"
	"encoding/json"
	"time"
)

// A Rental is the service's record of a VM, which outlasts it.
type Rental struct {
	VM
	Serial           int
	Job              JobID // that it was started for
	Why              string
	Owner            string
	Spot             bool
	Joined, Released time.Time // zero until then
	Badge            []byte    // nil until it has joined
	Payer            int32     // the run that paid last
	Cost             float64
}

// AddRental records a VM that is about to be started.
func AddRental(r Rental) Change {
	return func(t *tx) error {
		return t.exec(`INSERT INTO rentals (serial, name, job, owner, pool, type, spot, requested, payer, cost, why) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			r.Serial, r.Name, r.Job, r.Owner, r.Pool, r.Type, r.Spot, r.Requested.UnixNano(), r.Payer, r.Cost, r.Why)
	}
}

// SetBadge records that a VM has joined.
func SetBadge(vm string, badge []byte, at time.Time) Change {
	return func(t *tx) error {
		return t.exec("UPDATE rentals SET badge = ?, joined = ? WHERE name = ?", badge, at.UnixNano(), vm)
	}
}

// ChargeRental records all that has been committed for a VM, and who pays now.
func ChargeRental(vm string, payer int32, cost float64) Change {
	return func(t *tx) error {
		return t.exec("UPDATE rentals SET payer = ?, cost = ? WHERE name = ?", payer, cost, vm)
	}
}

// LastSerial returns the highest that a Rental has ever had.
func (s *Store) LastSerial() (serial int, err error) {
	err = s.db.QueryRow("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'rentals'").Scan(&serial)
	return serial, err
}

// Unreleased lists the VMs with a Claim's tag that may still exist.
func (s *Store) Unreleased(tag string) ([]Rental, error) {
	return s.rentals("name IN (SELECT name FROM vms WHERE owner = ?)", tag)
}

// StartedFor lists the VMs that were started for a job, and any others that are named.
func (s *Store) StartedFor(job JobID, others ...string) ([]Rental, error) {
	names, err := json.Marshal(others)
	if err != nil {
		return nil, err
	}
	return s.rentals("job = ? OR name IN (SELECT value FROM json_each(?))", job, string(names))
}

func (s *Store) rentals(where string, args ...any) (list []Rental, err error) {
	err = s.each(func(row *sql.Rows) error {
		var r Rental
		err := row.Scan(&r.Serial, &r.Name, &r.Job, &r.Owner, &r.Pool, &r.Type, &r.Spot,
			(*moment)(&r.Requested), (*moment)(&r.Joined), (*moment)(&r.Released), &r.Badge, &r.Payer, &r.Cost, &r.Why)
		list = append(list, r)
		return err
	}, `SELECT serial, name, job, owner, pool, type, spot, requested, joined, released, badge, payer, cost, why
	    FROM rentals WHERE `+where+" ORDER BY serial", args...)
	return list, err
}
