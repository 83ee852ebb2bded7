package sandbox

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
)

// Copying is most of what staging costs, so an attempt leaves the copies that it did not touch to the
// next that wants them. Each has one holder at a time. Links to the cache would be cheaper still,
// but a task that wrote to its input would then change it under every other that is reading it.

const (
	fileWeight   = 64 << 10 // making a file costs about as much as copying so many bytes
	worthKeeping = 1 << 20
)

// A spare is what is left of an attempt's directory.
type spare struct {
	dir    string
	given  map[string]*given
	date   time.Time
	weight int64
}

// spares holds them, the oldest first. Like the cache, they take no more of the disk than they leave free.
type spares struct {
	mu   sync.Mutex
	kept []*spare
}

// shared is the weight of the inputs that s holds.
func (s *spare) shared(inputs []wire.Input) (weight int64) {
	for i := range inputs {
		if g := s.given[inputs[i].Path]; g != nil && g.File == inputs[i].File && g.Mode != manifest.Folder {
			weight += fileWeight + g.Size
		}
	}
	return weight
}

// take returns the spare that saves most, or nil.
func (all *spares) take(inputs []wire.Input) *spare {
	all.mu.Lock()
	defer all.mu.Unlock()
	best, most := -1, int64(worthKeeping-1)
	for i, s := range slices.Backward(all.kept) {
		if weight := s.shared(inputs); weight > most {
			if best, most = i, weight; weight == s.weight {
				break
			}
		}
	}
	if best < 0 {
		return nil
	}
	s := all.kept[best]
	all.kept = slices.Delete(all.kept, best, best+1)
	return s
}

func (all *spares) put(s *spare) {
	all.mu.Lock()
	all.kept = append(all.kept, s)
	all.mu.Unlock()
	all.makeRoom(0)
}

func (all *spares) makeRoom(coming int64) {
	for s := all.surplus(coming); s != nil; s = all.surplus(coming) {
		removeAll(s.dir)
	}
}

func (all *spares) surplus(coming int64) *spare {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.kept {
		coming += s.weight
	}
	if len(all.kept) == 0 || len(all.kept) <= 2*runtime.NumCPU() && coming <= freeBytes(all.kept[0].dir) {
		return nil
	}
	oldest := all.kept[0]
	all.kept = slices.Delete(all.kept, 0, 1)
	return oldest
}

func weigh(files map[string]*given) (weight int64) {
	for _, g := range files {
		if g.Mode != manifest.Folder {
			weight += fileWeight + g.Size
		}
	}
	return weight
}

// leave keeps b's directory as a spare, if that is worth it.
func (b *Sandbox) leave() bool {
	if weigh(b.given) < worthKeeping {
		return false
	}
	s := &spare{dir: b.Dir + ".spare", date: b.date}
	if os.Rename(b.Dir, s.dir) != nil {
		return false
	}
	b.Dir = s.dir
	var err error
	s.given, err = b.space.prune(s.dir, b.given, func(*given) bool { return true })
	if s.weight = weigh(s.given); err != nil || s.weight < worthKeeping {
		return false
	}
	b.space.spares.put(s)
	return true
}

// inherit moves in what a spare has of b.given, and returns that. The directory itself stays a new
// one, in case some process has outlived the last task there.
func (b *Sandbox) inherit(s *spare) (map[string]*given, error) {
	defer removeAll(s.dir)
	found, err := b.space.prune(s.dir, s.given, func(g *given) bool {
		wanted := b.given[g.Path]
		return wanted != nil && wanted.File == g.File
	})
	if err != nil {
		clear(found) // the inputs are copied instead
	}
	b.date = s.date
	for name, g := range found {
		b.given[name].stamp = g.stamp
		if strings.Contains(name, "/") {
			continue
		}
		to := filepath.Join(b.Dir, name)
		if err = unix.Rename(filepath.Join(s.dir, name), to); err == nil && g.Mode != manifest.Folder {
			b.given[name].stamp, err = stampIn(unix.AT_FDCWD, to) // moving it has changed that
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// prune removes from a directory all but what is wanted and just as it was given, and returns what is left.
func (s *Space) prune(dir string, was map[string]*given, wanted func(*given) bool) (map[string]*given, error) {
	left := make(map[string]*given, len(was))
	var failure error
	err := s.survey(dir, ".", was, func(name string, intact *given) bool {
		if intact != nil && wanted(intact) {
			left[name] = intact
			return true
		}
		failure = errors.Join(failure, os.RemoveAll(filepath.Join(dir, name)))
		return false
	})
	return left, errors.Join(err, failure)
}

// survey visits what is in a folder of dir, with the given that it still is, or nil. It enters the
// intact folders for which visit returns true, and follows no link.
func (s *Space) survey(dir, folder string, was map[string]*given, visit func(name string, intact *given) bool) error {
	file, err := os.OpenFile(filepath.Join(dir, folder), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	for i, fd := 0, int(file.Fd()); i < len(names) && err == nil; i++ {
		name := path.Join(folder, names[i])
		g := was[name]
		if g != nil && !s.isIntact(fd, names[i], g) {
			g = nil
		}
		if visit(name, g) && g != nil && g.Mode == manifest.Folder {
			err = s.survey(dir, name, was, visit)
		}
	}
	return err
}

func (s *Space) isIntact(folder int, name string, g *given) bool {
	now, err := stampIn(folder, name)
	if g.Mode == manifest.Folder {
		return err == nil && now.mode == s.folderMode
	}
	return err == nil && now == g.stamp
}
