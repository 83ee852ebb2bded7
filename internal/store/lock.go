package store

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/spillway/spillway/internal/fingerprint"
)

const ownersFolder = "owners"

// ErrClaimed means that another process holds a Claim.
var ErrClaimed = errors.New("in use by another process")

// A Claim is the sole right to control one owner's jobs and VMs. It ends with its process.
type Claim struct {
	// Tag marks the owner's VMs. It never changes, and no other owner or installation has it.
	Tag string
	// Dir is for the owner's own files.
	Dir      string
	lock     *flock.Flock
	original *Claim // of which this one is a copy, or nil
}

// StandbyDir returns the folder for workers that no owner has yet. It makes the state directory, and opens nothing.
func StandbyDir(state string) (string, error) {
	return filepath.Join(state, ownersFolder, "standby"), makePrivate(state)
}

// Claim locks out other processes that name the same owner.
func (s *Store) Claim(owner string) (*Claim, error) {
	sum := fingerprint.Sum{}.With(s.installation, owner)
	c := &Claim{Tag: hex.EncodeToString(sum[:6])}
	c.Dir = filepath.Join(s.dir, ownersFolder, c.Tag)
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	return c.take()
}

// ClaimJob claims a job's source in this very directory. People copy a job's folder with its state
// in it, and the copy must not take the original's VMs for its own. A directory that is moved keeps
// its inode, and so its VMs.
func (s *Store) ClaimJob(source string) (*Claim, error) {
	inode, err := inodeOf(s.dir)
	if err != nil {
		return nil, err
	}
	return s.Claim(fmt.Sprintf("%d:%s", inode, source))
}

// ClaimTag claims the owner with a tag, and does not open the database. The error is fs.ErrNotExist
// if the state directory has had no such owner.
func ClaimTag(dir, tag string) (*Claim, error) {
	return (&Claim{Tag: tag, Dir: filepath.Join(dir, ownersFolder, tag)}).take()
}

func (c *Claim) take() (*Claim, error) {
	c.lock = flock.New(filepath.Join(c.Dir, "lock"))
	if locked, err := c.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrClaimed
	}
	return c, nil
}

// Close gives up the claim.
func (c *Claim) Close() error {
	if c.original != nil {
		return errors.Join(c.original.Close(), c.lock.Close())
	}
	return c.lock.Close()
}

// joinMachine takes a shared lock on a directory, unless another machine is using it. SQLite's
// write-ahead log needs shared memory, which a network file system does not give.
func joinMachine(dir string) (_ *flock.Flock, alone bool, _ error) {
	here, err := os.Hostname()
	if err != nil {
		return nil, false, err
	}
	inUse, note := flock.New(filepath.Join(dir, "use.lock")), filepath.Join(dir, "machine")
	alone, err = inUse.TryLock()
	if err != nil {
		return nil, false, err
	}
	if alone {
		err = errors.Join(os.WriteFile(note, []byte(here), 0o600), inUse.Unlock())
	} else if there, _ := os.ReadFile(note); string(there) != here {
		err = fmt.Errorf("it is in use on the machine %q: wait, or use another --state", there)
	}
	if err != nil {
		return nil, false, err
	}
	return inUse, alone, inUse.RLock()
}
