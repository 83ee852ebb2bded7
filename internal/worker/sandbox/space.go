// Package sandbox gives each staged attempt a fresh directory: it gets the inputs through a
// verified cache, sends what the task prints, and hands in the outputs.
package sandbox

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/client/manifest"
)

const spacePrefix = "spillway-worker-"

// A Space is a worker's room on its disk. It makes nothing until it is first used.
type Space struct {
	service *url.URL
	client  *http.Client
	parent  string
	make    func() error

	dir        string
	lock       *flock.Flock
	cache      *cache
	spares     spares
	blanks     blanks
	folderMode uint32 // of one that has just been made
}

// NewSpace returns a Space under parent, for a worker that dials hub through client.
func NewSpace(parent, hub string, client *http.Client) (*Space, error) {
	u, err := url.Parse(hub)
	if err != nil {
		return nil, err
	}
	s := &Space{service: &url.URL{Scheme: strings.Replace(u.Scheme, "ws", "http", 1), Host: u.Host}, client: client, parent: parent}
	s.make = sync.OnceValue(s.create)
	return s, nil
}

func (s *Space) create() (err error) {
	if s.parent, err = filepath.EvalSymlinks(s.parent); err != nil {
		return err
	}
	removeAbandoned(s.parent)
	if s.dir, err = os.MkdirTemp(s.parent, spacePrefix); err != nil {
		return err
	}
	s.blanks.parent = s.dir
	s.lock, s.cache = flock.New(s.dir, flock.SetFlag(os.O_RDONLY)), newCache(filepath.Join(s.dir, "cache"))
	if err := s.lock.Lock(); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(s.cache.dir, manifest.Folder.Perm()), os.Mkdir(s.Home(), 0o700)); err != nil {
		return err
	}
	made, err := stampIn(unix.AT_FDCWD, s.cache.dir)
	s.folderMode = made.mode
	return err
}

// removeAbandoned clears up after workers that were killed. A space has its cache only once it is locked.
// Where many workers share a folder, each looks at a sample.
func removeAbandoned(parent string) {
	const sample = 16
	entries, _ := os.ReadDir(parent) // making a space there will fail too
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() || !strings.HasPrefix(e.Name(), spacePrefix) })
	inUse := 0
	for _, i := range rand.Perm(len(entries)) {
		dir := filepath.Join(parent, entries[i].Name())
		if _, err := os.Stat(filepath.Join(dir, "cache")); err != nil {
			continue
		}
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			removeAll(dir)
			_ = lock.Close()
		} else if inUse++; inUse == sample {
			return
		}
	}
}

// Home is the tasks' HOME. A worker serves one user, so they share it.
func (s *Space) Home() string { return filepath.Join(s.dir, "home") }

// Close removes everything. No Sandbox may be open.
func (s *Space) Close() {
	s.blanks.close()
	if s.lock != nil {
		removeAll(s.dir)
		_ = s.lock.Close()
	}
}

// removeAll also removes the folders that a task has made read-only. The rest waits for the VM's end.
func removeAll(dir string) {
	if unix.Rmdir(dir) == nil || os.RemoveAll(dir) == nil {
		return
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), filepath.Base(dir), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
