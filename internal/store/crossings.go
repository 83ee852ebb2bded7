package store

import (
	"database/sql"
	"encoding/json"
)

// AddCrossing records that a job has paid for something to leave a pool. Costs under one key add up.
func AddCrossing(job JobID, key string, cost float64) Change {
	return func(t *tx) error {
		return t.exec("INSERT INTO crossings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET cost = cost + excluded.cost", job, key, cost)
	}
}

// Crossings tells which of some keys a job has paid for.
func (s *Store) Crossings(job JobID, keys []string) (map[string]bool, error) {
	list, err := json.Marshal(keys)
	if err != nil {
		return nil, err
	}
	paid := map[string]bool{}
	return paid, s.each(func(row *sql.Rows) error {
		var key string
		err := row.Scan(&key)
		paid[key] = true
		return err
	}, "SELECT key FROM crossings WHERE job = ? AND key IN (SELECT value FROM json_each(?))", job, string(list))
}

// Egress is the sum of a job's crossings.
func (s *Store) Egress(job JobID) (cost float64, err error) {
	err = s.db.QueryRow("SELECT total(cost) FROM crossings WHERE job = ?", job).Scan(&cost)
	return cost, err
}

// IfSpent makes a change if allow agrees, which is told what a job has spent at that moment.
func IfSpent(job JobID, allow func(spent float64) bool, change Change) Change {
	return func(t *tx) error {
		var spent float64
		if err := t.QueryRow("SELECT spent FROM jobs WHERE id = ?", job).Scan(&spent); err != nil || !allow(spent) {
			return err
		}
		return change(t)
	}
}

// AddEgress adds to the egress that an ended job's view shows.
func AddEgress(job JobID, cost float64) Change {
	return func(t *tx) error {
		return t.exec("UPDATE submissions SET view = json_set(view, '$.egress', (view ->> 'egress') + ?) WHERE job = ?", cost, job)
	}
}
