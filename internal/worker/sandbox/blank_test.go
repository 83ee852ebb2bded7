package sandbox

import (
	"os"
	"testing"
)

func TestNoDirectoryIsUsedTwiceAndFewAreKept(t *testing.T) {
	b, used := &blanks{parent: t.TempDir()}, map[string]bool{}
	defer b.close()
	for range 10 * renewAtOnce {
		root, err := b.take()
		if err != nil {
			t.Fatal(err)
		}
		if left, err := os.ReadDir(root.Name()); used[root.Name()] || len(left) > 0 || err != nil {
			t.Fatalf("%s is not new: it has %v (%v)", root.Name(), left, err)
		}
		used[root.Name()] = true
		if err := root.WriteFile("late", nil, 0o600); err != nil { // as by a process that outlived its task
			t.Fatal(err)
		}
		_ = root.Close()
		b.giveBack(root.Name())
		b.renewing.Wait()
	}
	if kept, _ := os.ReadDir(b.parent); len(kept) > renewAtOnce {
		t.Errorf("%d directories are kept", len(kept))
	}
}
