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
	Node     int32
	Number   int32
	VM       string
	Started  time.Time
	Elapsed  time.Duration
	Outcome  trace.Outcome
	ExitCode int
	Again    bool   // the task went back in the queue
	Reason   string // why it failed
	// Key sums up the task as written, and Context the files and variables that it met.
	Key, Context fingerprint.Sum
	Marks        fingerprint.Marks
}

// AddAttempt records an attempt of a run.
func AddAttempt(run *Run, a *Attempt) Change {
	return func(t *tx) error {
		return t.exec(`INSERT INTO attempts (job, run, task, number, vm, started, elapsed, outcome, exit_code, key, context, node, again, reason, marks)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			int64(run.Job), run.ID, a.Task, a.Number, a.VM, a.Started.UnixNano(), int64(a.Elapsed),
			string(a.Outcome), a.ExitCode, a.Key[:], a.Context[:], a.Node, a.Again, a.Reason, []byte(a.Marks))
	}
}

// A PastAttempt is an Attempt as it is read back, without its sums.
type PastAttempt struct {
	Attempt
	Seq int64 // rises in the order of ending
	Run int32
}

// An AttemptFilter selects a job's attempts. Its zero fields select all.
type AttemptFilter struct {
	After int64
	// From and To bound the nodes, To being left out.
	From, To int32
	Limit    int
}

// Attempts calls visit for each of a job's attempts that matches a filter, in the order of ending.
func (s *Store) Attempts(job JobID, f AttemptFilter, visit func(*PastAttempt)) error {
	var where conditions
	where.add(true, "job = ?", job)
	where.add(f.After > 0, "id > ?", f.After)
	where.add(f.To > 0, "node >= ? AND node < ?", f.From, f.To)
	var a PastAttempt
	columns := []any{
		number(&a.Seq), number(&a.Run), &a.Task, number(&a.Node), number(&a.Number), &a.VM, (*moment)(&a.Started), number(&a.Elapsed),
		(*string)(&a.Outcome), number(&a.ExitCode), &a.Again, &a.Reason,
	}
	return s.each(func(row *sql.Rows) error {
		err := row.Scan(columns...)
		if err == nil {
			visit(&a)
		}
		return err
	}, `SELECT id, run, task, node, number, vm, started, elapsed, outcome, exit_code, again, reason FROM attempts
	    WHERE true`+where.text+" ORDER BY id LIMIT coalesce(nullif(?, 0), -1)", append(where.args, f.Limit)...)
}

// A Success is a task's standing result. Of two, the one that ended later has the higher ID.
type Success struct {
	ID           int64
	Node         int32
	VM           string
	Started      time.Time
	Elapsed      time.Duration
	Key, Context fingerprint.Sum
	Marks        fingerprint.Marks
}

// Successes calls visit for each of a job's standing results, from the earliest.
func (s *Store) Successes(job JobID, visit func(Success)) error {
	return s.each(func(row *sql.Rows) error {
		var r Success
		var key, context sql.RawBytes
		if err := row.Scan(number(&r.ID), number(&r.Node), &r.VM, (*moment)(&r.Started), number(&r.Elapsed), &key, &context, (*[]byte)(&r.Marks)); err != nil {
			return err
		}
		copy(r.Key[:], key)
		copy(r.Context[:], context)
		visit(r)
		return nil
	}, "SELECT id, node, vm, started, elapsed, key, context, marks FROM attempts WHERE job = ? AND outcome = ? ORDER BY id", job, trace.Done)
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
