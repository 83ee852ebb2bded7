package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// OriginFile says where a state directory was first served. A copy of it thereby knows its original.
const OriginFile = "origin.json"

// A place is where a state directory is.
type place struct {
	Machine string `json:"machine"`
	Dir     string `json:"dir"`
	// Inode is that of its OriginFile, since the roots of all volumes have the same.
	Inode uint64 `json:"inode"`
}

func placeOf(dir string) (place, error) {
	machine, err := os.Hostname()
	inode, missing := inodeOf(filepath.Join(dir, OriginFile))
	return place{machine, dir, inode}, errors.Join(err, missing)
}

func inodeOf(path string) (uint64, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return stat.Ino, nil
}

// Original returns the state directory on this machine of which dir is a copy, or "" if there is
// none. It fails if the original is on another machine, where it may be in use.
func Original(dir string) (string, error) {
	dir, err := realPath(dir)
	if err != nil {
		return "", err
	}
	note := filepath.Join(dir, OriginFile)
	text, err := os.ReadFile(note)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 { // a crash may leave it empty
		return "", nil
	}
	here, unplaced := placeOf(dir)
	var origin place
	if err := errors.Join(err, unplaced, json.Unmarshal(text, &origin)); err != nil {
		return "", fmt.Errorf("%s: %w", note, err)
	}
	if origin.Machine != here.Machine && origin.Inode != here.Inode { // else the machine has been renamed
		return "", fmt.Errorf("%s is a copy of %s on the machine %q, and each would take the other's VMs and files for strays: "+
			"once that is never to be served again, delete %s", dir, origin.Dir, origin.Machine, note)
	}
	if there, _ := realPath(origin.Dir); there == dir { // if it cannot be reached, its claim says why
		return "", nil
	}
	return origin.Dir, nil
}

// ClaimWithCopies is Claim for an owner whose VMs a copy of the directory takes over, as a backup
// does. A copy holds its original's claim as well, so that only one of them is in use at a time.
func (s *Store) ClaimWithCopies(owner string) (*Claim, error) {
	original, err := Original(s.dir)
	if err != nil {
		return nil, err
	}
	c, err := s.Claim(owner)
	if err != nil {
		return nil, err
	}
	if original != "" {
		c.original, err = ClaimTag(original, c.Tag)
	}
	switch {
	case original == "" || errors.Is(err, fs.ErrNotExist):
		err = s.becomeOriginal()
	case err != nil:
		err = fmt.Errorf("it may be a copy of %s, which is not free: %w; once that is never to be served again, delete %s",
			original, err, filepath.Join(s.dir, OriginFile))
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// becomeOriginal writes only what has changed, so that a service can start on a full disk.
func (s *Store) becomeOriginal() error {
	note := filepath.Join(s.dir, OriginFile)
	old, err := os.ReadFile(note)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.WriteFile(note, nil, 0o600) // to give it an inode
	}
	here, unplaced := placeOf(s.dir)
	if err := errors.Join(err, unplaced); err != nil {
		return err
	}
	text, err := json.Marshal(here)
	if err != nil || string(old) == string(text) {
		return err
	}
	return os.WriteFile(note, text, 0o600)
}
