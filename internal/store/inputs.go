package store

import (
	"database/sql"
	"errors"
	"time"

	"github.com/spillway/spillway/client/manifest"
)

// Installation is the random name of this state directory.
func (s *Store) Installation() string { return s.installation }

// TicketKey signs what workers are allowed to read and write.
func (s *Store) TicketKey() (key []byte, err error) {
	err = s.db.QueryRow("SELECT key FROM ticket_key").Scan(&key)
	return key, err
}

// An Upload is content that a user has sent.
type Upload struct {
	Owner string
	Hash  manifest.Hash
}

// AddUpload records content that has been stored or, with a size of 0, that is about to be.
func AddUpload(u Upload, size int64, now time.Time) Change {
	return func(t *tx) error {
		return t.exec("INSERT INTO uploads VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET size = max(size, ?3), used = ?4",
			u.Owner, u.Hash[:], size, now.UnixNano())
	}
}

// RenewUploads restarts the expiry of those that exist, and tells found of them.
func RenewUploads(owner string, hashes []manifest.Hash, now time.Time, found func(h manifest.Hash, size int64)) Change {
	return func(t *tx) error {
		renew, err := t.Prepare("UPDATE uploads SET used = ? WHERE owner = ? AND hash = ? RETURNING size")
		if err != nil {
			return err
		}
		defer renew.Close()
		for _, hash := range hashes {
			var size int64
			if err := renew.QueryRow(now.UnixNano(), owner, hash[:]).Scan(&size); err == nil {
				found(hash, size)
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	}
}

// UnusedUploads lists up to limit that belong to no job, and were last sent or asked after before a time.
func (s *Store) UnusedUploads(before time.Time, limit int) (unused []Upload, err error) {
	err = s.each(func(row *sql.Rows) error {
		unused = append(unused, Upload{})
		u := &unused[len(unused)-1]
		return row.Scan(&u.Owner, (*hash)(&u.Hash))
	}, `SELECT owner, hash FROM uploads WHERE used < ? AND NOT EXISTS (
	        SELECT 1 FROM inputs JOIN staged_jobs USING (job) WHERE inputs.hash = uploads.hash AND staged_jobs.owner = uploads.owner)
	    LIMIT ?`, before.UnixNano(), limit)
	return unused, err
}

// DisownUpload records that an upload's content may be gone.
func DisownUpload(u Upload) Change {
	return func(t *tx) error {
		return t.exec("UPDATE uploads SET size = 0 WHERE owner = ? AND hash = ?", u.Owner, u.Hash[:])
	}
}

// RemoveUpload forgets an upload.
func RemoveUpload(u Upload) Change {
	return func(t *tx) error {
		return t.exec("DELETE FROM uploads WHERE owner = ? AND hash = ?", u.Owner, u.Hash[:])
	}
}

// StageJob records that a job may have files in the stores, and forgets its inputs.
func StageJob(job JobID, owner string) Change {
	return func(t *tx) error {
		return errors.Join(
			t.exec("INSERT OR REPLACE INTO staged_jobs VALUES (?, ?)", job, owner),
			t.exec("DELETE FROM inputs WHERE job = ?", job))
	}
}

// AddInputs adds to a job's manifest.
func AddInputs(job JobID, files []manifest.File) Change {
	return func(t *tx) error {
		for _, f := range files {
			if err := t.exec("INSERT INTO inputs VALUES (?, ?, ?, ?, ?)", job, f.Path, string(f.Mode), f.Size, f.Hash[:]); err != nil {
				return err
			}
		}
		return nil
	}
}

// Inputs returns a job's manifest.
func (s *Store) Inputs(job JobID) (m manifest.Manifest, err error) {
	err = s.each(func(row *sql.Rows) error {
		m = append(m, manifest.File{})
		f := &m[len(m)-1]
		return row.Scan(&f.Path, &f.Mode, &f.Size, (*hash)(&f.Hash))
	}, "SELECT path, mode, size, hash FROM inputs WHERE job = ? ORDER BY path", job)
	return m, err
}

// DeletedStagedJobs lists the jobs that are gone, but may still have files in the stores.
func (s *Store) DeletedStagedJobs() (gone []JobID, err error) {
	err = s.each(func(row *sql.Rows) error {
		gone = append(gone, 0)
		return row.Scan(&gone[len(gone)-1])
	}, "SELECT job FROM staged_jobs WHERE job NOT IN (SELECT id FROM jobs)")
	return gone, err
}

// UnstageJob records that a job has no files left.
func UnstageJob(job JobID) Change {
	return func(t *tx) error { return t.exec("DELETE FROM staged_jobs WHERE job = ?", job) }
}

// OutdateUploads makes a user's uploads expire as soon as no job has them.
func OutdateUploads(owner string) Change {
	return func(t *tx) error { return t.exec("UPDATE uploads SET used = 0 WHERE owner = ?", owner) }
}
