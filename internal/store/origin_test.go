package store

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAStateDirectoryIsServedWhereverItGoes(t *testing.T) {
	top := t.TempDir()
	at := func(name string) string { return filepath.Join(top, name) }
	serve := func(name string) error {
		s, err := Open(at(name))
		must(t, err)
		defer s.Close()
		claim, err := s.ClaimWithCopies("service")
		if err != nil {
			return err
		}
		return claim.Close()
	}
	renameMachine := func(name string) {
		note := filepath.Join(at(name), OriginFile)
		text, err := os.ReadFile(note)
		must(t, err)
		must(t, os.WriteFile(note, bytes.Replace(text, []byte(`"machine":"`), []byte(`"machine":"once-`), 1), 0o600))
	}
	must(t, serve("first"))
	must(t, os.Rename(at("first"), at("moved")))
	must(t, serve("moved"))

	renameMachine("moved")
	must(t, serve("moved"))
	renameMachine("moved") // as when a container mounts it
	must(t, os.Rename(at("moved"), at("state")))
	must(t, serve("state"))

	must(t, os.CopyFS(at("backup"), os.DirFS(at("state"))))
	must(t, os.Rename(at("state"), at("broken")))
	must(t, os.Rename(at("backup"), at("state")))
	must(t, serve("state"))

	must(t, os.CopyFS(at("far"), os.DirFS(at("state"))))
	renameMachine("far")
	if err := serve("far"); err == nil || !strings.Contains(err.Error(), OriginFile) {
		t.Errorf("a copy from another machine gives %v", err)
	}
}
