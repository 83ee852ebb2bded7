package sandbox

import (
	"container/list"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/client/manifest"
)

// A stamp changes whenever its file does.
type stamp struct {
	inode             uint64
	size              int64
	modified, changed int64
	mode, links       uint32 // which can change within one tick of the clock
}

func stampOf(file *os.File) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return newStamp(&stat), err
}

// stampIn stamps a name in an open folder, and follows no link.
func stampIn(folder int, name string) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(folder, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return newStamp(&stat), err
}

func newStamp(stat *unix.Stat_t) stamp {
	return stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), uint32(stat.Mode), uint32(stat.Nlink)} //nolint:unconvert // They are narrower on macOS.
}

// settle stamps a file. It dates it to the past, so that a write shows however soon it comes.
func settle(file *os.File, date time.Time) (stamp, error) {
	at := unix.NsecToTimeval(date.UnixNano())
	if err := unix.Futimes(int(file.Fd()), []unix.Timeval{at, at}); err != nil {
		return stamp{}, err
	}
	return stampOf(file)
}

// A cache holds verified content. Tasks get copies, never the files themselves, and a file that
// anything has touched since it was verified is fetched again. It takes at most as much of the
// disk as it leaves free.
type cache struct {
	dir string

	mu      sync.Mutex
	entries map[manifest.Hash]*list.Element
	recent  list.List // of *entry, the latest used first
	bytes   int64
}

type entry struct {
	hash  manifest.Hash
	size  int64
	users int           // guarded by the cache
	turn  chan struct{} // held while the file is checked or filled
	stamp stamp
}

func newCache(dir string) *cache { return &cache{dir: dir, entries: map[manifest.Hash]*list.Element{}} }

func (c *cache) path(e *entry) string { return filepath.Join(c.dir, e.hash.String()) }

// hold keeps an entry from being evicted until it is released.
func (c *cache) hold(f *manifest.File) (e *entry, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[f.Hash]
	if element == nil {
		c.makeRoom(f.Size)
		element = c.recent.PushFront(&entry{hash: f.Hash, size: f.Size, turn: make(chan struct{}, 1)})
		c.entries[f.Hash], c.bytes = element, c.bytes+f.Size
	}
	c.recent.MoveToFront(element)
	e = element.Value.(*entry)
	e.users++
	return e, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		e.users--
	}
}

// freeBytes takes a disk that will not say for a full one.
var freeBytes = func(dir string) int64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // Bsize is narrower on macOS.
}

func (c *cache) makeRoom(coming int64) {
	free := freeBytes(c.dir) - coming
	for element := c.recent.Back(); element != nil && c.bytes+coming > free; {
		e, newer := element.Value.(*entry), element.Prev()
		if e.users == 0 {
			_ = os.Remove(c.path(e)) // it may never have arrived
			delete(c.entries, e.hash)
			c.recent.Remove(element)
			c.bytes, free = c.bytes-e.size, free+e.size
		}
		element = newer
	}
}

// copy gives to a file f's content, for which it calls download unless that is at hand.
func (c *cache) copy(ctx context.Context, to *os.File, f *manifest.File, download func(io.Writer) error) error {
	e, release := c.hold(f)
	defer release()
	file, before, err := c.open(ctx, e, download)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(to, file); err != nil { // which shares the blocks, where the file system can
		return err
	}
	if after, err := stampOf(file); err != nil || after != before {
		return errors.Join(err, errors.New("its copy in the cache was changed"))
	}
	return nil
}

func (c *cache) open(ctx context.Context, e *entry, download func(io.Writer) error) (*os.File, stamp, error) {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return nil, stamp{}, context.Cause(ctx)
	}
	if file, err := os.Open(c.path(e)); err == nil {
		if now, err := stampOf(file); err == nil && now == e.stamp {
			return file, now, nil
		}
		_ = file.Close()
		_ = os.Remove(c.path(e)) // or else making it fails
	}
	file, err := os.OpenFile(c.path(e), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return nil, stamp{}, err
	}
	if err = download(file); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err == nil {
		e.stamp, err = settle(file, time.Unix(1, 0))
	}
	if err != nil {
		return nil, stamp{}, errors.Join(err, file.Close(), os.Remove(c.path(e)))
	}
	return file, e.stamp, nil
}

// adopt moves in an output, so that the next task on this VM has it at once. Failing to costs only a download.
func (c *cache) adopt(path string, f *manifest.File, measured stamp) {
	e, release := c.hold(f)
	defer release()
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	default:
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if now, _ := stampOf(file); e.stamp == (stamp{}) && now == measured && os.Rename(path, c.path(e)) == nil {
		e.stamp, _ = settle(file, time.Unix(1, 0))
	}
}
