package store

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/spillway/spillway/sla"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openIn(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestAFaultyChangeFailsAlone(t *testing.T) {
	s, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var failed []int
	for i, name := range []string{"a", "b", "a", "c"} {
		s.Queue(AddVM("tag", VM{Name: name}), func(err error) {
			if err != nil {
				failed = append(failed, i)
			}
		})
	}
	err = s.Flush()
	if vms, _ := s.VMs("tag"); err != nil || len(vms) != 3 || len(failed) != 1 || failed[0] != 2 {
		t.Errorf("changes %v failed, and the store has %v, %v", failed, vms, err)
	}
}

func TestAJobIsResumedUntilItFinishes(t *testing.T) {
	s := openIn(t, t.TempDir())
	begin := func(source string) Run {
		run, err := s.BeginRun(source, false)
		must(t, err)
		return run
	}
	first := begin("a")
	must(t, s.Commit(Charge(first.Job, 1.5)))
	if other := begin("b"); other.Job == first.Job || other.Spent != 0 {
		t.Errorf("another source got %+v", other)
	}
	if again := begin("a"); again.Job != first.Job || again.ID == first.ID || again.Spent != 1.5 {
		t.Errorf("resuming %+v gave %+v", first, again)
	}
	must(t, s.Commit(Finish(first.Job, 3, time.Now())))
	if afresh := begin("a"); afresh.Job == first.Job || afresh.Spent != 0 {
		t.Errorf("after the finish of %+v came %+v", first, afresh)
	}
	if last, err := s.LastFinished("a"); err != nil || last.ID != first.Job {
		t.Errorf("the last finished job is %+v, %v", last, err)
	}
}

func TestLessonsAreKeptByName(t *testing.T) {
	s := openIn(t, t.TempDir())
	want := []sla.Lesson{{Kind: "fit", Samples: 9, Mean: 2, Profile: sla.Profile{Tasks: 3, Seconds: 4, Busy: 0.5, Variance: 0.1, Memory: 5, IO: 6}}, {Kind: "sum", Stated: true, Samples: 1, Spread: 0.5}}
	must(t, s.Commit(SetLessons("stars", []sla.Lesson{{Kind: "fit", Samples: 1}, want[1]})))
	must(t, s.Commit(SetLessons("stars", []sla.Lesson{want[0], {Kind: "odd", Mean: math.NaN()}})))
	must(t, s.Commit(SetLessons("other", []sla.Lesson{{Kind: "fit"}})))
	if got, err := s.Lessons("stars"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestAFailedCommitWritesNothing(t *testing.T) {
	s := openIn(t, t.TempDir())
	full := errors.New("the disk is full")
	err := s.Commit(func(t *tx) error { return errors.Join(AddVM("tag", VM{Name: "vm"})(t), full) })
	if vms, _ := s.VMs("tag"); !errors.Is(err, full) || len(vms) > 0 {
		t.Errorf("Commit returned %v and stored %v", err, vms)
	}
}

func TestClaimsExcludeOnlyTheSameOwner(t *testing.T) {
	dir := t.TempDir()
	one, two := openIn(t, dir), openIn(t, dir)
	a, err := one.Claim("a")
	must(t, err)
	if _, err := two.Claim("a"); !errors.Is(err, ErrClaimed) {
		t.Errorf("a second claim gave %v", err)
	}
	b, err := two.Claim("b")
	must(t, errors.Join(err, a.Close()))
	again, err := two.Claim("a")
	must(t, err)
	elsewhere, err := openIn(t, t.TempDir()).Claim("a")
	must(t, err)
	if again.Tag != a.Tag || b.Tag == a.Tag || elsewhere.Tag == a.Tag {
		t.Errorf("tags: %s, then %s; another owner %s; another installation %s", a.Tag, again.Tag, b.Tag, elsewhere.Tag)
	}
	must(t, errors.Join(b.Close(), again.Close(), elsewhere.Close()))
}

func TestEverythingIsPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	openIn(t, dir)
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestACopiedDirectoryHasVMsOfItsOwnAndAMovedOneKeepsThem(t *testing.T) {
	tagIn := func(dir string) string {
		s, err := Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		claim, err := s.ClaimJob("../job.yaml")
		if err != nil {
			t.Fatal(err)
		}
		defer claim.Close()
		return claim.Tag
	}
	root := t.TempDir()
	first, copied, moved := filepath.Join(root, "first"), filepath.Join(root, "copied"), filepath.Join(root, "moved")
	tag := tagIn(first)
	if err := errors.Join(os.CopyFS(copied, os.DirFS(first)), os.Rename(first, moved)); err != nil {
		t.Fatal(err)
	}
	if ofCopy, ofMoved := tagIn(copied), tagIn(moved); ofCopy == tag || ofMoved != tag {
		t.Errorf("the tag was %s, and is %s in the copy and %s after the move", tag, ofCopy, ofMoved)
	}
}
