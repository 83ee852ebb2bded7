package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// Expire forgets a submitted job that has ended, with its logs and events, and keeps only its bill.
// If it is cut short, DropUnsubmitted does the rest.
func (s *Store) Expire(job JobID) error {
	err := s.Commit(func(t *tx) error {
		return errors.Join(
			t.exec("INSERT INTO bills SELECT owner, ended, spent FROM submissions JOIN jobs ON id = job WHERE job = ? AND spent > 0", job),
			t.exec("DELETE FROM events WHERE job = ?", strconv.FormatInt(int64(job), 10)),
			t.exec("DELETE FROM submissions WHERE job = ?", job))
	})
	if err != nil {
		return err
	}
	return s.drop(job)
}

// DropUnsubmitted forgets the jobs whose submission or expiry was cut short. No job may be
// between ReserveJob and AddRun.
func (s *Store) DropUnsubmitted() error {
	return s.dropWhere("source = '' AND id NOT IN (SELECT job FROM submissions)")
}

// DropSources forgets the jobs of a series of sources, all of one length, from one up to but not including another.
func (s *Store) DropSources(from, to string) error {
	return s.dropWhere("source >= ?1 AND source < ?2 AND length(source) = length(?2)", from, to)
}

func (s *Store) dropWhere(condition string, args ...any) error {
	return s.each(func(row *sql.Rows) error {
		var job JobID
		if err := row.Scan(&job); err != nil {
			return err
		}
		return s.drop(job)
	}, "SELECT id FROM jobs WHERE "+condition, args...)
}

// drop takes many commits over a large job, so as not to hold up others' results.
func (s *Store) drop(job JobID) error {
	const rowsPerCommit = 2000
	err := s.each(func(row *sql.Rows) error {
		var run int32
		if err := row.Scan(&run); err != nil {
			return err
		}
		return os.RemoveAll(s.Logs(run))
	}, "SELECT id FROM runs WHERE job = ?", job)
	for _, table := range []string{"attempts", "outputs"} {
		for more := true; more && err == nil; {
			err = s.Commit(func(t *tx) error {
				if err := t.exec("DELETE FROM "+table+" WHERE id IN (SELECT id FROM "+table+" WHERE job = ? LIMIT ?)", job, rowsPerCommit); err != nil {
					return err
				}
				return t.QueryRow("SELECT changes() > 0").Scan(&more)
			})
		}
	}
	if err != nil {
		return err
	}
	return s.Commit(func(t *tx) error { return t.exec("DELETE FROM jobs WHERE id = ?", job) })
}

// Prune forgets the bills from before one time. It forgets the events and VMs from before another,
// unless a job that is kept may need them.
func Prune(bills, rest time.Time) Change {
	return func(t *tx) error {
		return errors.Join(
			t.exec("DELETE FROM bills WHERE ended < ?", bills.UnixNano()),
			t.exec("DELETE FROM lease_bills WHERE ended < ?", bills.UnixNano()),
			t.exec("DELETE FROM events WHERE time < ? AND job NOT IN (SELECT CAST(job AS TEXT) FROM submissions)", rest.UnixNano()),
			t.exec(`DELETE FROM rentals WHERE released < ?1
				AND released < (SELECT coalesce(min(started), ?1) FROM runs JOIN submissions USING (job))`, rest.UnixNano()))
	}
}

// HoldFiles keeps expiry and a backup, in any process, from running at the same time.
func (s *Store) HoldFiles(ctx context.Context) (release func(), err error) {
	const lookEvery = 100 * time.Millisecond
	lock := flock.New(filepath.Join(s.dir, "files.lock"))
	_, err = lock.TryLockContext(ctx, lookEvery)
	return func() { _ = lock.Close() }, err
}

// CopyDatabase writes into another directory the database as it is at one moment. Writes go on meanwhile.
func (s *Store) CopyDatabase(ctx context.Context, dir string) error {
	path := filepath.Join(dir, databaseName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // SQLite would make it readable by all
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, "VACUUM INTO ?", path)
	return errors.Join(err, file.Sync(), file.Close())
}
