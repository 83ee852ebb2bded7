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
func (s *Store) Expire(job JobID) error {
	err := s.each(func(row *sql.Rows) error {
		var run int32
		if err := row.Scan(&run); err != nil {
			return err
		}
		return os.RemoveAll(s.Logs(run))
	}, "SELECT id FROM runs WHERE job = ?", job)
	if err != nil {
		return err
	}
	return s.Commit(func(t *tx) error {
		return errors.Join(
			t.exec("INSERT INTO bills SELECT owner, ended, spent FROM submissions JOIN jobs ON id = job WHERE job = ? AND spent > 0", job),
			t.exec("DELETE FROM events WHERE job = ?", strconv.FormatInt(int64(job), 10)),
			t.exec("DELETE FROM jobs WHERE id = ?", job))
	})
}

// Prune forgets the bills from before one time. It forgets the events and VMs from before another,
// unless a job that is kept may need them.
func Prune(bills, rest time.Time) Change {
	return func(t *tx) error {
		return errors.Join(
			t.exec("DELETE FROM bills WHERE ended < ?", bills.UnixNano()),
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
