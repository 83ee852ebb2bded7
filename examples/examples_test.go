package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/examples"
)

func ExampleAll() {
	fmt.Println(examples.All()[0].Name)
	// Output: variable-stars
}

func TestWhatIsWrittenIsWhatTheCheckoutHas(t *testing.T) {
	for _, job := range examples.All() {
		dir := filepath.Join(t.TempDir(), job.Name)
		if err := job.Write(dir); err != nil {
			t.Fatal(err)
		}
		entries, err := os.ReadDir(job.Name)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			original, err := entry.Info()
			if err != nil || original.IsDir() {
				continue
			}
			written, err := os.Stat(filepath.Join(dir, entry.Name()))
			if err != nil || written.Size() != original.Size() || written.Mode()&0o100 != original.Mode()&0o100 {
				t.Errorf("%s/%s is missing, or differs in size or mode: %v", job.Name, entry.Name(), err)
			}
		}
	}
}
