package store

import (
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/spillway/spillway/client/manifest"
)

// An Output is one task's version of a file.
type Output struct {
	manifest.File
	Task, Attempt int32
	Removed       bool          // the task deleted the file
	Replaces      manifest.Hash // of the version that the task was given
	Pool          string        // whose store it went to, or "" for home
	Declared      bool
	// Far marks a file that only passes between tasks, and that it would cost money to bring home.
	Far bool
}

// AddOutputs records some of what an attempt hands in, of which the first replace all that its task
// has handed in before. They do not count until KeepOutputs.
func AddOutputs(job JobID, outputs []Output, first bool) Change {
	return func(t *tx) error {
		if first {
			if err := t.exec("DELETE FROM outputs WHERE job = ? AND task = ?", job, outputs[0].Task); err != nil {
				return err
			}
		}
		for _, o := range outputs {
			err := t.exec("INSERT INTO outputs (job, "+outputColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
				job, o.Task, o.Attempt, o.Path, string(o.Mode), o.Size, o.Hash[:], o.Removed, o.Replaces[:], o.Pool, o.Declared, o.Far)
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// KeepOutputs makes what a task has handed in count, in the same commit as another change.
func KeepOutputs(job JobID, task int32, with Change) Change {
	return func(t *tx) error {
		return errors.Join(t.exec("UPDATE outputs SET kept = 1 WHERE job = ? AND task = ?", job, task), with(t))
	}
}

// DropOutputs forgets what some tasks have handed in.
func DropOutputs(job JobID, tasks []int32) Change {
	return func(t *tx) error {
		for _, task := range tasks {
			if err := t.exec("DELETE FROM outputs WHERE job = ? AND task = ?", job, task); err != nil {
				return err
			}
		}
		return nil
	}
}

// Writers calls visit for each of a job's tasks whose outputs count.
func (s *Store) Writers(job JobID, visit func(task int32)) error {
	return s.each(func(row *sql.Rows) error {
		var task int32
		err := row.Scan(&task)
		visit(task)
		return err
	}, "SELECT DISTINCT task FROM outputs WHERE job = ? AND kept", job)
}

// OutputsOf visits what some tasks have handed in, from the earliest.
func (s *Store) OutputsOf(job JobID, tasks []int32, visit func(Output) bool) error {
	list, err := json.Marshal(tasks)
	if err != nil {
		return err
	}
	return s.outputs(visit, "INDEXED BY outputs_by_task WHERE job = ? AND task IN (SELECT value FROM json_each(?)) ORDER BY id", job, string(list))
}

// DeclaredOutputs visits those with a path from first up to but not including last, by path and then from the earliest.
func (s *Store) DeclaredOutputs(job JobID, first, last string, visit func(Output) bool) error {
	return s.outputs(visit, "WHERE job = ? AND path >= ? AND path < ? AND declared ORDER BY path, id", job, first, last)
}

// KeptOutputs visits those that count and come after a path, by path and then from the earliest.
func (s *Store) KeptOutputs(job JobID, after string, visit func(Output) bool) error {
	return s.outputs(visit, "WHERE job = ? AND path > ? AND kept ORDER BY path, id", job, after)
}

// KeptOutput finds some content among a job's outputs, at home if it can, or else as a result. It returns nil if there is none.
func (s *Store) KeptOutput(job JobID, h manifest.Hash) (found *Output, err error) {
	err = s.outputs(func(o Output) bool { found = &o; return o.Pool != "" }, "WHERE job = ? AND hash = ? AND kept ORDER BY far DESC, declared, id", job, h[:])
	return found, err
}

const outputColumns = "task, attempt, path, mode, size, hash, removed, replaces, pool, declared, far"

var errEnough = errors.New("no more rows are wanted")

// outputs stops when visit returns false.
func (s *Store) outputs(visit func(Output) bool, clauses string, args ...any) error {
	err := s.each(func(row *sql.Rows) error {
		var o Output
		err := row.Scan(&o.Task, &o.Attempt, &o.Path, &o.Mode, &o.Size, (*hash)(&o.Hash), &o.Removed, (*hash)(&o.Replaces), &o.Pool, &o.Declared, &o.Far)
		if err == nil && !visit(o) {
			return errEnough
		}
		return err
	}, "SELECT "+outputColumns+" FROM outputs "+clauses, args...)
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
