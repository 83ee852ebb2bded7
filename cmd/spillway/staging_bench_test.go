package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/spillway/spillway/testbed/bench"
	"github.com/spillway/spillway/testbed/lab"
)

// BenchmarkSmallFiles moves n files of a kilobyte.
func BenchmarkSmallFiles(b *testing.B) {
	bench.Sizes(b, 3000, func(b *testing.B, n int) { timeMoving(b, n, 1000) })
}

// BenchmarkLargeFile moves one of n megabytes.
func BenchmarkLargeFile(b *testing.B) {
	bench.Sizes(b, 300, func(b *testing.B, n int) { timeMoving(b, 1, n*1_000_000) })
}

// timeMoving has files submitted and staged for a task, which takes them to the service's disk and
// from there to a worker. Beside that, cp and curl each move them once, and sync nothing.
func timeMoving(b *testing.B, files, size int) {
	l, random, content := lab.Open(b, lab.Pool(1, 2)), rand.NewChaCha8([32]byte{}), make([]byte, size)
	l.Write("job.yaml", "tasks: [{id: t, inputs: [in], run: test -f in/1}]")
	l.Must(os.Mkdir(l.Path("in"), 0o700))
	server := httptest.NewServer(http.FileServer(http.Dir(l.Path("in"))))
	defer server.Close()
	for _, way := range [][]string{
		{"spillway", "submit", "job.yaml", "--wait", "--state", l.State},
		{"cp", "-r", "in", "copy"},
		{"curl", "-sSf", "--noproxy", "*", "--create-dirs", "-o", "copy/#1", fmt.Sprintf("%s/[1-%d]", server.URL, files)},
	} {
		b.Run(way[0], func(b *testing.B) {
			if _, err := exec.LookPath(way[0]); err != nil {
				b.Skip(err)
			}
			bench.Fresh(b, func() func() {
				l.Must(os.RemoveAll(l.Path("copy")))
				for i := range files {
					_, _ = random.Read(content) // anew, since the service takes no file twice
					l.Must(os.WriteFile(l.Path(fmt.Sprint("in/", i+1)), content, 0o600))
				}
				cmd := exec.Command(way[0], way[1:]...)
				cmd.Dir = l.Dir
				return func() { succeed(b, cmd) }
			}, l.Service.Process)
		})
	}
}
