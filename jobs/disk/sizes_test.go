package disk_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/spillway/spillway/jobs/disk"
)

func TestSizes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run [1]")
	err := os.CopyFS(dir, fstest.MapFS{
		"a.csv":         {Data: make([]byte, 3)},
		"b[1].csv":      {Data: make([]byte, 2)},
		"d/deeper/file": {Data: make([]byte, 7)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("nowhere", filepath.Join(dir, "dangling")); err != nil {
		t.Fatal(err)
	}
	const missing = -1
	size := disk.Sizes(dir)
	for path, want := range map[string]int64{
		"a.csv": 3, filepath.Join(dir, "a.csv"): 3, "b[1].csv": 2, "*.csv": 3, "[!a]*.csv": 2, "d": 7, "d/": 7,
		"c.csv": missing, "*.txt": missing, "dangling": missing, "a.csv/x": missing, "[": missing,
	} {
		if got, found := size(path); found != (want != missing) || found && got != want {
			t.Errorf("%s: %d bytes, found %t, want %d", path, got, found, want)
		}
	}
}
