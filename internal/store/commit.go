package store

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// gather is how long a write may wait for others to share its commit. With the commit itself,
// that keeps a result from the disk for less than 50 ms.
const gather = 30 * time.Millisecond

// retryEvery is how often a Store that outlasts a failing disk tries it again.
const retryEvery = 500 * time.Millisecond

// ErrDisk is wrapped by the error of a write that the disk would not take, as when it is full.
var ErrDisk = errors.New("the disk is full or failing")

// A Change is a write to the store. Changes take effect in the order in which they are given.
type Change func(*tx) error

type write struct {
	change Change
	then   func(error)
	// awaited is set if a caller is waiting, who would rather hear of a failure.
	awaited bool
}

// Together makes several changes as one.
func Together(changes ...Change) Change {
	return func(t *tx) error {
		for _, change := range changes {
			if err := change(t); err != nil {
				return err
			}
		}
		return nil
	}
}

// OutlastDisk makes queued changes wait, in order, for as long as the disk will not take them.
func (s *Store) OutlastDisk() { s.outlasts.Store(true) }

// Trouble returns why the disk would not take the last commit, or nil if it did.
func (s *Store) Trouble() error {
	if err := s.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// Queue returns at once. It calls then, which must not wait, when the change is durable or has failed.
func (s *Store) Queue(change Change, then func(error)) {
	s.queue.Put(write{change: change, then: then})
}

// Hurry commits what is queued without waiting for more.
func (s *Store) Hurry() {
	select {
	case s.urgent <- struct{}{}:
	default:
	}
}

// Commit returns when the change, and all before it, are durable.
func (s *Store) Commit(change Change) error {
	done := make(chan error, 1)
	s.queue.Put(write{change: change, then: func(err error) { done <- err }, awaited: true})
	s.Hurry()
	return <-done
}

// Flush returns when all that has been queued is durable.
func (s *Store) Flush() error { return s.Commit(Together()) }

func (s *Store) commitLoop() {
	defer close(s.closed)
	var owed []write
	for {
		var retry <-chan time.Time
		if s.outlasts.Load() && s.Trouble() != nil {
			retry = time.After(retryEvery)
		}
		select {
		case <-s.closing:
			s.commit(append(owed, s.queue.Take()...))
			return
		case <-s.queue.Ready():
		case <-retry:
		}
		select {
		case <-time.After(gather):
		case <-s.urgent:
		case <-s.closing:
		}
		owed = s.commit(append(owed, s.queue.Take()...))
	}
}

// commit returns the writes that must be tried again. A write that is itself at fault fails alone.
func (s *Store) commit(writes []write) (owed []write) {
	if len(writes) == 0 && s.Trouble() == nil {
		return nil
	}
	err := s.transact(writes)
	switch {
	case err == nil:
		s.trouble.Store(nil)
	case blamesDisk(err):
		err = fmt.Errorf("writing to the state directory %s: %w: %w", s.dir, ErrDisk, err)
		s.trouble.Store(&err)
		// The log may hold the room that is needed. Nothing is lost if this fails too.
		_, _ = s.db.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	case len(writes) > 1:
		half := len(writes) / 2
		return s.commit(append(s.commit(writes[:half]), writes[half:]...))
	default:
		err = fmt.Errorf("writing to the state directory %s: %w", s.dir, err)
	}
	for _, w := range writes {
		if errors.Is(err, ErrDisk) && !w.awaited && s.outlasts.Load() {
			owed = append(owed, w)
		} else {
			w.then(err)
		}
	}
	return owed
}

func blamesDisk(err error) bool {
	return hasCode(err, codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY, codes.SQLITE_BUSY)
}

func hasCode(err error, primaries ...int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(primaries, e.Code()&0xff)
}

func (s *Store) transact(writes []write) error {
	begun, err := s.db.Begin()
	if err != nil {
		return err
	}
	t := &tx{begun, map[string]*sql.Stmt{}}
	if s.Trouble() != nil { // only a write shows that the disk works again
		writes = append(slices.Clip(writes), write{change: probe})
	}
	for _, w := range writes {
		if err := w.change(t); err != nil {
			_ = t.Rollback() // after some errors SQLite has done that itself
			return err
		}
	}
	return t.Commit()
}

func probe(t *tx) error { return t.exec("UPDATE installation SET probes = probes + 1") }

// A tx is a transaction that compiles each statement once.
type tx struct {
	*sql.Tx
	compiled map[string]*sql.Stmt
}

func (t *tx) exec(query string, args ...any) (err error) {
	statement := t.compiled[query]
	if statement == nil {
		if statement, err = t.Prepare(query); err != nil { //nolint:sqlclosecheck // It ends with the transaction.
			return err
		}
		t.compiled[query] = statement
	}
	_, err = statement.Exec(args...)
	return err
}
