// Package cache keeps what has been learned of clouds in the user's cache directory, where every
// job and state directory finds it. All of it can be learned again.
package cache

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Slot holds one value.
type Slot[V any] struct{ name string }

// At returns the slot of a kind for a key, which is a plain value with no pointers in it.
func At[V, K any](kind string, key K) Slot[V] {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", key))
	return Slot[V]{fmt.Sprintf("%s-%x.json", kind, sum[:8])}
}

func (s Slot[V]) path() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "spillway", s.name), err
}

// Load takes a value that cannot be read for one that was never saved.
func (s Slot[V]) Load() (value V, found bool) {
	path, err := s.path()
	if err != nil {
		return value, false
	}
	var read V
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &read) != nil {
		return value, false
	}
	return read, true
}

// Save replaces the value in one step, since other processes may be reading it.
func (s Slot[V]) Save(value V) error {
	path, err := s.path()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), s.name+".*")
	if err != nil {
		return err
	}
	if err = errors.Join(json.NewEncoder(file).Encode(value), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
