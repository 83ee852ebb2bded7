package store

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"
)

// content is that of the database and its log. An empty log is as good as none.
func content(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range []string{databaseName, databaseName + "-wal"} {
		if text, _ := os.ReadFile(filepath.Join(dir, name)); len(text) > 0 {
			files[name] = string(text)
		}
	}
	return files
}

func expectRefusal(t *testing.T, dir, want string) {
	t.Helper()
	before := content(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("Open returned %v, want %q", err, want)
	}
	if !maps.Equal(before, content(t, dir)) {
		t.Error("the database has changed")
	}
}

// crashed returns what a process would leave that was killed after a statement, which is in the log.
func crashed(t *testing.T, statement string) string {
	t.Helper()
	s, dir := openIn(t, t.TempDir()), t.TempDir()
	_, err := s.db.Exec(statement)
	must(t, err)
	for name, text := range content(t, s.dir) {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestANewerDatabaseIsLeftAlone(t *testing.T) {
	expectRefusal(t, crashed(t, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)"), "newer Spillway (format 9999")
}

func TestADamagedDatabaseIsLeftAlone(t *testing.T) {
	const page = 4096
	noise := bytes.Repeat([]byte("noise"), page)[:page]
	for name, spoil := range map[string]func([]byte) []byte{
		"gone":        func([]byte) []byte { return nil },
		"emptied":     func(db []byte) []byte { return db[:0] },
		"one byte":    func(db []byte) []byte { return db[:1] },
		"cut in half": func(db []byte) []byte { return db[:len(db)/2] },
		"first page":  func(db []byte) []byte { copy(db, noise); return db },
		"later page":  func(db []byte) []byte { copy(db[10*page:], noise); return db },
	} {
		t.Run(name, func(t *testing.T) {
			dir := crashed(t, "UPDATE installation SET probes = 1")
			path := filepath.Join(dir, databaseName)
			if spoiled := spoil([]byte(content(t, dir)[databaseName])); spoiled == nil {
				must(t, os.Remove(path))
			} else {
				must(t, os.WriteFile(path, spoiled, 0o600))
			}
			expectRefusal(t, dir, "state.db is damaged")
		})
	}
	expectRefusal(t, crashed(t, "DROP TABLE goose_db_version"), "state.db is damaged")
}

func TestADirectoryInUseOnAnotherMachineIsRefused(t *testing.T) {
	dir := openIn(t, t.TempDir()).dir
	must(t, os.WriteFile(filepath.Join(dir, "machine"), []byte("far"), 0o600))
	expectRefusal(t, dir, `in use on the machine "far"`)
}

func TestAnOlderDatabaseIsUpgradedOnceNothingUsesIt(t *testing.T) {
	dir := t.TempDir()
	db, err := openDatabase(filepath.Join(dir, databaseName), "_synchronous=OFF")
	must(t, err)
	scripts, err := fs.Sub(migrations, "migrations")
	must(t, err)
	migrator, err := goose.NewProvider(goose.DialectSQLite3, db, scripts)
	must(t, err)
	_, err = migrator.UpByOne(t.Context())
	must(t, err)
	must(t, db.Close())

	older, _, err := joinMachine(dir)
	must(t, err)
	expectRefusal(t, dir, "an older Spillway is using it")
	must(t, older.Close())
	openIn(t, dir)
	if format, err := examine(dir); format != Format() {
		t.Errorf("the format is %d (%v), want %d", format, err, Format())
	}
}
