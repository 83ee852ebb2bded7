package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/client/manifest"
)

func TestAFullCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	c, downloads := newCache(t.TempDir()), ""
	defer func(was func(string) int64) { freeBytes = was }(freeBytes)
	freeBytes = func(string) int64 { return 4 - c.bytes } // so two files of one byte fit
	for _, letter := range []byte("abacab") {
		to, err := os.Create(filepath.Join(t.TempDir(), "copy"))
		if err != nil {
			t.Fatal(err)
		}
		err = c.copy(t.Context(), to, &manifest.File{Size: 1, Hash: manifest.Hash{letter}}, func(w io.Writer) error {
			downloads += string(letter)
			_, err := w.Write([]byte{letter})
			return err
		})
		_ = to.Close()
		if got, _ := os.ReadFile(to.Name()); err != nil || string(got) != string(letter) {
			t.Errorf("%c came as %q: %v", letter, got, err)
		}
	}
	if kept, _ := os.ReadDir(c.dir); downloads != "abcb" || len(kept) != 2 {
		t.Errorf("it downloaded %s and kept %d", downloads, len(kept))
	}
}

func TestOnlyADeadWorkersSpaceIsCleared(t *testing.T) {
	parent := t.TempDir()
	open := func() *Space {
		s := &Space{parent: parent}
		if err := s.create(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(s.Close)
		return s
	}
	live, dead := open(), open()
	_ = dead.lock.Close()
	open()
	_, liveErr := os.Stat(live.dir)
	if _, deadErr := os.Stat(dead.dir); liveErr != nil || deadErr == nil {
		t.Errorf("the live one gives %v, and the dead one %v", liveErr, deadErr)
	}
}
