package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/jobs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes files that hold their own names.
func folder(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
	return dir
}

func task(run string, inputs ...string) jobs.Task {
	t := jobs.Task{ID: "t", Run: run, Env: []jobs.Var{{Name: "n", Value: "1"}}}
	for _, input := range inputs {
		t.Inputs = append(t.Inputs, jobs.File{Path: input})
	}
	return t
}

func paths(files []manifest.File) string {
	var names []string
	for _, f := range files {
		names = append(names, f.Path)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func Example() {
	job := &jobs.Job{Dir: ".", Tasks: []jobs.Task{{ID: "count", Run: "wc -l match.go > count.txt"}}}
	inputs, err := manifest.Collect(context.Background(), job)
	fmt.Println(len(inputs), inputs[0].Path, inputs[0].Mode, err)
	// Output: 1 match.go file <nil>
}

func TestWhatIsSent(t *testing.T) {
	dir := folder(t, "sim", "a b.py", "d/1.csv", "d/2.txt", "d/.h.csv", "d[1]/x", "log", "e/sub/y", "e/.spillway/token")
	check(t, os.Symlink(folder(t, "z"), filepath.Join(dir, "linked")))
	for _, c := range []struct {
		task jobs.Task
		want string
	}{
		{task("./sim|tee"), "sim"},
		{task(`python3 "a b.py"; python3 a\ b.py`), "a b.py"},
		{task(`sh -c 'cat d/$n.csv'`), "d d/1.csv"},
		{task("# it's\nx --in=d/2.txt \"$PWD/sim\""), "d d/2.txt sim"},
		{task("cd e/sub && cat y"), "e e/sub e/sub/y"},
		{task("echo > log 2>d/2.txt"), "d"},
		{task("echo >> log"), "log"},
		{task("cat ../sim /etc/passwd d/* ."), "d"},
		{task("", "d/*.csv", "missing", "sim/x"), "d/1.csv"},
		{task("", "./d/[!1].*"), "d/2.txt"},
		{task("", "d[1]"), "d[1] d[1]/x"},
		{task("", "*/sub", "e/"), "e e/sub e/sub/y"},
		{task("", "linked"), "linked linked/z"},
	} {
		m, err := manifest.Collect(t.Context(), &jobs.Job{Dir: dir, Tasks: []jobs.Task{c.task}})
		check(t, err)
		if sent, received := paths(m), paths(slices.Collect(m.For(&c.task))); sent != c.want || received != c.want {
			t.Errorf("%q %v sends %q and receives %q, want %q", c.task.Run, c.task.Inputs, sent, received, c.want)
		}
	}
}

func TestSpillwaysOwnFilesAreNeverSent(t *testing.T) {
	dir := folder(t, "st/state.db", "st/open.lock", "st/service.json", "st/files/a", "st/mine",
		"copy/state.db", "copy/tls-key.pem", "app/state.db", "app/logs", "app/.spillway/state.db")
	for _, c := range []struct {
		folder string
		task   jobs.Task
		want   string
	}{
		{".", task("", "."), "app app/logs app/state.db copy st st/mine"},
		{".", task("", "*/*.json", "st/*/a", "st/files/a", "app/.spillway/state.db"), ""},
		{".", task("cat st/service.json st/files/a app/.spillway/state.db"), "st"},
		{"st", task("cat service.json", "."), "mine"},
	} {
		m, err := manifest.Collect(t.Context(), &jobs.Job{Dir: filepath.Join(dir, c.folder), Tasks: []jobs.Task{c.task}})
		if check(t, err); paths(m) != c.want {
			t.Errorf("%q %v sends %q, want %q", c.task.Run, c.task.Inputs, paths(m), c.want)
		}
	}
}

func TestWhatCannotBeSentIsRefused(t *testing.T) {
	dir := folder(t, "loop/x", "latin/caf\xe9")
	check(t, os.Symlink(".", filepath.Join(dir, "loop/self")))
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for input, want := range map[string]string{
		"../x": "link it into the folder", "/etc/passwd": "link it into the folder", "a/../../x": "link it into the folder",
		"loop": "a link to a folder that it is in", "pipe": "pipe, socket or device", "latin": "not UTF-8",
	} {
		_, err := manifest.Collect(t.Context(), &jobs.Job{Dir: dir, Tasks: []jobs.Task{task("", input)}})
		if !errors.As(err, new(*jobs.Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", input, err, want)
		}
	}
}

func TestWritingStaysInsideAndIsWholeOrAbsent(t *testing.T) {
	dir, outside := folder(t, "old"), folder(t, "precious")
	check(t, os.Symlink(outside, filepath.Join(dir, "out")))
	check(t, os.Symlink(filepath.Join(outside, "precious"), filepath.Join(dir, "link")))
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	f := manifest.File{Path: "new", Mode: manifest.Executable}
	check(t, f.Measure(os.DirFS(folder(t, "new"))))
	write := func(path, content string) error {
		f.Path = path
		return f.Write(root, func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil })
	}
	for _, path := range []string{"../x", filepath.Join(outside, "x"), "out/x", "out/precious", "a/../../x", "", "."} {
		if write(path, "new") == nil {
			t.Errorf("%q was written", path)
		}
	}
	if err := write("old", "bad"); !errors.Is(err, manifest.ErrMismatch) {
		t.Errorf("wrong content gave %v", err)
	}
	check(t, write("link", "new"))
	check(t, write("link", "not asked for, since the file is there"))
	for path, want := range map[string]string{dir + "/old": "old", dir + "/link": "new", outside + "/precious": "precious"} {
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	if left, _ := filepath.Glob(dir + "/.*"); len(left) > 0 {
		t.Errorf("%q is left behind", left)
	}
}
