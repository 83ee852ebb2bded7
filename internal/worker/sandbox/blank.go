package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
)

// To make and remove a directory takes a good part of a short task's time, so after tasks that leave
// nothing both are done in the background. None is used twice, since a process may outlive its task.

// renewAtOnce is how many empty directories are replaced together.
const renewAtOnce = 16

// blanks are the empty directories in a folder.
type blanks struct {
	parent   string
	named    atomic.Int64
	renewing sync.WaitGroup

	mu    sync.Mutex
	fresh []*os.Root
	spent []string
}

// take returns one that no task has had.
func (b *blanks) take() (*os.Root, error) {
	b.mu.Lock()
	if len(b.fresh) == 0 {
		b.mu.Unlock()
		return b.create()
	}
	defer b.mu.Unlock()
	root := b.fresh[0]
	b.fresh = b.fresh[1:]
	return root, nil
}

func (b *blanks) create() (*os.Root, error) {
	dir := filepath.Join(b.parent, strconv.FormatInt(b.named.Add(1), 10))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// giveBack has a directory removed, and another made in its place.
func (b *blanks) giveBack(dir string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent = append(b.spent, dir); len(b.spent) == renewAtOnce {
		spent := b.spent
		b.spent = nil
		b.renewing.Go(func() { b.renew(spent) })
	}
}

func (b *blanks) renew(spent []string) {
	for _, dir := range spent {
		removeAll(dir)
		if root, err := b.create(); err == nil { // or else take tries again, and tells why not
			b.mu.Lock()
			b.fresh = append(b.fresh, root)
			b.mu.Unlock()
		}
	}
}

// close leaves the directories to go with their parent.
func (b *blanks) close() {
	b.renewing.Wait()
	for _, root := range b.fresh {
		_ = root.Close()
	}
}
