package store

import (
	"database/sql"
	"time"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/fingerprint"
)

// An Attempt is a try at a task that has ended.
type Attempt struct {
	Task     string
	Number   int32
	VM       string
	Started  time.Time
	Elapsed  time.Duration
	Outcome  trace.Outcome
	ExitCode int
	// Key sums up the task as written, and Context the files and variables that it met.
	Key, Context fingerprint.Sum
}

// AddAttempt records an attempt of a run.
func AddAttempt(run *Run, a *Attempt) Change {
	return func(t *tx) error {
		return t.exec(`INSERT INTO attempts (job, run, task, number, vm, started, elapsed, outcome, exit_code, key, context)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			int64(run.Job), run.ID, a.Task, a.Number, a.VM, a.Started.UnixNano(), int64(a.Elapsed),
			string(a.Outcome), a.ExitCode, a.Key[:], a.Context[:])
	}
}

// A Success is a task's standing result. Of two, the one that ended later has the higher ID.
type Success struct {
	ID           int64
	VM           string
	Started      time.Time
	Elapsed      time.Duration
	Key, Context fingerprint.Sum
}

// Successes calls visit for each of a job's standing results, from the earliest.
func (s *Store) Successes(job JobID, visit func(Success)) error {
	return s.each(func(row *sql.Rows) error {
		var r Success
		var key, context sql.RawBytes
		if err := row.Scan(&r.ID, &r.VM, (*moment)(&r.Started), &r.Elapsed, &key, &context); err != nil {
			return err
		}
		copy(r.Key[:], key)
		copy(r.Context[:], context)
		visit(r)
		return nil
	}, "SELECT id, vm, started, elapsed, key, context FROM attempts WHERE job = ? AND outcome = ? ORDER BY id", job, trace.Done)
}

// Revoke removes results that no longer stand.
func Revoke(successes []int64) Change {
	return func(t *tx) error {
		for _, id := range successes {
			if err := t.exec("DELETE FROM attempts WHERE id = ?", id); err != nil {
				return err
			}
		}
		return nil
	}
}
