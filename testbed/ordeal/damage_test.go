//go:build ordeal && linux

package ordeal

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

const pageSize = 4096

func damages(sound []byte) map[string][]byte {
	noise, pages := rand.NewChaCha8([32]byte{byte(*seed)}), len(sound)/pageSize
	spoil := func(from, to int) []byte {
		text := bytes.Clone(sound)
		_, _ = noise.Read(text[from:to])
		return text
	}
	all := map[string][]byte{
		"emptied":          nil,
		"cut to a byte":    sound[:1],
		"cut to a page":    sound[:pageSize],
		"cut in half":      sound[:len(sound)/2],
		"a page short":     sound[:len(sound)-pageSize],
		"garbage":          spoil(0, len(sound)),
		"a bad header":     spoil(0, 100),
		"zeroed":           make([]byte, len(sound)),
		"all but the head": spoil(pageSize, len(sound)),
	}
	step := 1
	if testing.Short() {
		step = 8
	}
	for page := 0; page < pages; page += step {
		all[fmt.Sprint("page ", page+1, " flipped")] = spoil(page*pageSize, (page+1)*pageSize)
	}
	return all
}

// contents reads all that a state directory keeps for its users.
func contents(l *lab.Lab) map[string]string {
	files := map[string]string{}
	l.Must(filepath.WalkDir(l.State, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "-shm") {
			return err
		}
		text, err := os.ReadFile(path)
		if len(text) > 0 {
			files[path] = string(text)
		}
		return err
	}))
	return files
}

func TestADamagedDatabaseIsRefusedAndLeftAsItIs(t *testing.T) {
	if !isolated(t) {
		return
	}
	l := lab.Open(t, lab.Pool(1, 4))
	done := l.Accept("tasks: [{id: a, each: {i: 1..50}, run: echo $i | tee out$i, outputs: [out$i]}]")
	l.ExpectEnd(done, client.JobDone)
	live := l.StartGated()
	l.Stop(syscall.SIGTERM)
	database, sound := l.Path("state/state.db"), []byte(l.Read("state/state.db"))

	for name, damaged := range damages(sound) {
		l.Must(os.WriteFile(database, damaged, 0o600))
		before, logged := contents(l), len(l.Read("service.log"))
		tryToServe(l)
		if said := l.Read("service.log")[logged:]; !strings.Contains(said, "state.db is damaged") {
			t.Errorf("%s: the service said: %.300s", name, said)
		}
		if !maps.Equal(before, contents(l)) {
			t.Fatalf("%s: the state directory has changed", name)
		}
	}
	l.Write("job.yaml", "tasks: [{id: a, run: 'true'}]")
	for _, name := range []string{"emptied", "cut in half", "garbage", "all but the head"} {
		l.Must(os.WriteFile(database, damages(sound)[name], 0o600))
		before := contents(l)
		expectFailure(l, []string{"run", "job.yaml"}, "state.db is damaged")
		expectFailure(l, []string{"backup", "copy"}, "state.db is damaged")
		if !maps.Equal(before, contents(l)) {
			t.Fatalf("%s: the state directory has changed", name)
		}
	}

	l.Must(os.WriteFile(database, sound, 0o600))
	l.Start()
	l.FinishGated(live)
	if fetched, err := l.Fetch(l.Ctx, done, l.Dir, client.FetchOptions{}); err != nil || fetched.Files != 50 {
		t.Errorf("with its database back, the service gave %+v, %v", fetched, err)
	}
}
