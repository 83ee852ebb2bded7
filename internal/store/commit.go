package store

import (
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// gather is how long a write may wait for others to share its commit. With the commit itself,
// that keeps a result from the disk for less than 50 ms.
const gather = 30 * time.Millisecond

// A Change is a write to the store. Changes take effect in the order in which they are given.
type Change func(*tx) error

type write struct {
	change Change
	then   func(error)
}

// Queue returns at once. It calls then, which must not wait, when the change is durable or has failed.
func (s *Store) Queue(change Change, then func(error)) { s.queue.Put(write{change, then}) }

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
	s.Queue(change, func(err error) { done <- err })
	s.Hurry()
	return <-done
}

func (s *Store) commitLoop() {
	defer close(s.closed)
	for {
		select {
		case <-s.closing:
			s.commit(s.queue.Take())
			return
		case <-s.queue.Ready():
		}
		select {
		case <-time.After(gather):
		case <-s.urgent:
		case <-s.closing:
		}
		s.commit(s.queue.Take())
	}
}

// commit makes all of the writes or none.
func (s *Store) commit(writes []write) {
	if len(writes) == 0 {
		return
	}
	err := s.transact(writes)
	if err != nil {
		err = fmt.Errorf("writing to the state directory %s: %w", s.dir, err)
	}
	for _, w := range writes {
		w.then(err)
	}
}

func (s *Store) transact(writes []write) error {
	begun, err := s.db.Begin()
	if err != nil {
		return err
	}
	t := &tx{begun, map[string]*sql.Stmt{}}
	for _, w := range writes {
		if err := w.change(t); err != nil {
			return errors.Join(err, t.Rollback())
		}
	}
	return t.Commit()
}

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
