// Package store is what Spillway remembers: a state directory with an SQLite database in it.
// Several processes on one machine may share a directory, each with a Claim to its own part.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/spillway/spillway/internal/mailbox"
)

const databaseName = "state.db"

// idleConnections are kept, since each new one reads the whole schema.
const idleConnections = 8

// A Store is an open state directory. It is safe for concurrent use.
type Store struct {
	dir          string
	db           *sql.DB
	installation string
	inUse        *flock.Flock

	queue   *mailbox.Mailbox[write]
	urgent  chan struct{}
	closing chan struct{}
	closed  chan struct{}

	outlasts atomic.Bool
	trouble  atomic.Pointer[error]
}

// Exists reports whether dir has been used as a state directory.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseName))
	return err == nil
}

// Open opens a state directory, which it makes or upgrades if need be.
func Open(dir string) (*Store, error) {
	s := &Store{
		queue:  mailbox.New[write](),
		urgent: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	if err := s.open(dir); err != nil {
		return nil, fmt.Errorf("state directory %s: %w", dir, errors.Join(err, s.release()))
	}
	go s.commitLoop()
	return s, nil
}

func (s *Store) open(dir string) (err error) {
	if err := makePrivate(dir); err != nil {
		return err
	}
	if s.dir, err = realPath(dir); err != nil {
		return err
	}
	opening := flock.New(filepath.Join(s.dir, "open.lock"))
	if err := opening.Lock(); err != nil {
		return err
	}
	defer opening.Close()
	var alone bool
	if s.inUse, alone, err = joinMachine(s.dir); err != nil {
		return err
	}
	format, err := examine(s.dir)
	older := 0 < format && format < Format()
	switch {
	case err != nil:
	case format == 0:
		err = createDatabase(s.dir)
	case older && !alone:
		err = errors.New("an older Spillway is using it, so it cannot be upgraded: restart the service, or wait for the run to end")
	}
	if err != nil {
		return err
	}
	const options = "_busy_timeout=60000&_journal_mode=WAL&_synchronous=FULL&_foreign_keys=on&_txlock=immediate"
	if s.db, err = openDatabase(filepath.Join(s.dir, databaseName), options); err != nil {
		return err
	}
	s.db.SetMaxIdleConns(idleConnections)
	if older {
		if err := migrate(s.db); err != nil {
			return fmt.Errorf("upgrading %s: %w", databaseName, err)
		}
	}
	return s.db.QueryRow("SELECT id FROM installation").Scan(&s.installation)
}

// makePrivate makes a directory that other users cannot read and Git leaves out. One that exists
// may hold the user's own files, and is left as it is: all that goes into it is private by itself.
func makePrivate(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// createDatabase builds the database under another name, and so needs to wait for the disk only once.
// SQLite syncs the directory when it first writes its log.
func createDatabase(dir string) error {
	// SQLite would make the file readable by all. It gives its other files the mode of this one.
	draft, err := os.OpenFile(filepath.Join(dir, databaseName+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer draft.Close()
	db, err := openDatabase(draft.Name(), "_journal_mode=OFF&_synchronous=OFF&_pragma=locking_mode(EXCLUSIVE)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if err = migrate(db); err == nil {
		_, err = db.Exec("PRAGMA journal_mode=WAL")
	}
	if err := errors.Join(err, db.Close(), draft.Sync()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(dir, databaseName))
}

func openDatabase(path, options string) (*sql.DB, error) {
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
}

// Close commits what is queued. Nothing may be written after it.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	return s.release()
}

func (s *Store) release() (err error) {
	if s.db != nil {
		err = s.db.Close()
	}
	if s.inUse != nil {
		err = errors.Join(err, s.inUse.Close())
	}
	return err
}
