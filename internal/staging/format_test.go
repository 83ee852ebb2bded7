package staging_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/staging"
)

func TestAStoreOfAnotherFormatIsLeftAlone(t *testing.T) {
	cloud := t.TempDir()
	options := staging.Options{Pools: map[string]string{"cloud": "file://" + cloud}}
	b := openDepot(t, options)
	options.State = b.dir
	mark := filepath.Join(cloud, b.state.Installation(), "format")
	if text, err := os.ReadFile(mark); string(text) != "1\n" {
		t.Fatalf("a new store is marked %q (%v)", text, err)
	}
	for text, want := range map[string]string{"99\n": "staged by a newer Spillway (format 99", "noise": `holds "noise"`} {
		check(t, os.WriteFile(mark, []byte(text), 0o600))
		before := contents(t, cloud)
		if _, err := staging.Open(t.Context(), b.state, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open returned %v, want %q", err, want)
		}
		if !maps.Equal(before, contents(t, cloud)) {
			t.Error("the store has changed")
		}
	}
}
