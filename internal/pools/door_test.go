package pools

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/store"
)

func TestARestartDoesNotRewriteTheWorkersPort(t *testing.T) {
	s := &Set{options: Options{Lasting: true, Claim: &store.Claim{Dir: t.TempDir()}}}
	note, long := filepath.Join(s.options.Claim.Dir, "note"), time.Unix(1, 0)
	first, err := s.listen("note", anyPortAtHome)
	s.Close()
	if err := errors.Join(err, os.Chtimes(note, long, long)); err != nil {
		t.Fatal(err)
	}
	second, err := s.listen("note", anyPortAtHome)
	s.Close()
	info, missing := os.Stat(note)
	if err := errors.Join(err, missing); err != nil {
		t.Fatal(err)
	}
	if kept := first.Port == second.Port; kept != info.ModTime().Equal(long) { // another program may have taken the port
		t.Errorf("the port went from %d to %d, and its note was last written at %v", first.Port, second.Port, info.ModTime())
	}
}
