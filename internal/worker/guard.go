package worker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// guardScript sleeps on a pipe. A line dismisses it. The pipe's end means that the worker has died.
const guardScript = `read -r line || exec "$@" <&3`

const entrySize = 4

// A guard ends the tasks of a worker that was killed outright. It is a sleeping shell and a
// nameless file that lists the running sessions, so it costs a task two writes and no wake-up.
type guard struct {
	shell    *exec.Cmd
	lifeline io.WriteCloser
	table    *os.File

	mu       sync.Mutex
	sessions []session // as in the table, where 0 is a free entry
}

func postGuard(sweeper []string) (*guard, error) {
	table, err := os.CreateTemp("", "spillway-tasks-")
	if err != nil {
		return nil, err
	}
	g := &guard{table: table, shell: exec.Command("/bin/sh", append([]string{"-c", guardScript, "guard"}, sweeper...)...)}
	g.shell.ExtraFiles = []*os.File{table}
	g.shell.Stderr = os.Stderr // a local VM exists for as long as this is open
	g.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err = os.Remove(table.Name()); err == nil {
		g.lifeline, err = g.shell.StdinPipe()
	}
	if err == nil {
		err = g.shell.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the worker's guard: %w", err), table.Close())
	}
	return g, nil
}

// watch lists a session until the function that it returns is called.
func (g *guard) watch(s session) (forget func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	entry := slices.Index(g.sessions, 0)
	if entry < 0 {
		entry, g.sessions = len(g.sessions), append(g.sessions, 0)
	}
	g.set(entry, s)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.set(entry, 0)
	}
}

func (g *guard) set(entry int, s session) {
	g.sessions[entry] = s
	if _, err := g.table.WriteAt(binary.NativeEndian.AppendUint32(nil, uint32(s)), int64(entry*entrySize)); err != nil {
		fmt.Fprintln(os.Stderr, "a task is unguarded:", err)
	}
}

// dismiss ignores errors, since there is no task left to guard.
func (g *guard) dismiss() {
	_, _ = io.WriteString(g.lifeline, "\n")
	_ = g.shell.Wait()
	_ = g.table.Close()
}

// Sweep ends the tasks that a dead worker's table lists.
func Sweep(table io.Reader) error {
	entries, err := io.ReadAll(table)
	var ending sync.WaitGroup
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		if s := session(int32(binary.NativeEndian.Uint32(entries))); s > 1 {
			ending.Go(s.end)
		}
	}
	ending.Wait()
	return err
}
