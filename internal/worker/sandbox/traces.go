package sandbox

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
)

const (
	maxTraces = 8
	traceSize = 4 << 10
)

var traceEndings = []string{".err", ".error", ".stderr", ".out", ".stdout", ".log"}

// Traces prints the ends of the log files that a failed task wrote, since they go with its
// directory. What cannot be read is left out.
func (b *Sandbox) Traces(to io.Writer) {
	shown := 0
	_ = fs.WalkDir(b.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if shown == maxTraces {
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() && slices.Contains(traceEndings, path.Ext(name)) && b.trace(to, name) {
			shown++
		}
		return nil
	})
}

func (b *Sandbox) trace(to io.Writer, name string) bool {
	file, err := b.root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	now, err := stampOf(file)
	if g := b.given[name]; err != nil || now.size == 0 || g != nil && g.stamp == now {
		return false
	}
	_, _ = fmt.Fprintf(to, "\n[spillway: the end of %s]\n", name)
	_, err = io.Copy(to, io.NewSectionReader(file, max(0, now.size-traceSize), traceSize))
	return err == nil
}
