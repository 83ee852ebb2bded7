package worker

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Of a task that prints more than logHead and logEnd together, the middle is left out.
const (
	logHead  = 64 << 20
	logEnd   = 1 << 20
	tailSize = 2 << 10 // what a failure shows
)

// A taskLog keeps what an attempt prints. It makes its file at the first byte.
type taskLog struct {
	path    string
	file    *os.File
	printed int64
	recent  []byte // at least the last logEnd bytes
	err     error
}

// Write always succeeds, so that the task is never held up. The first error waits for close.
func (l *taskLog) Write(p []byte) (int, error) {
	if l.printed == 0 {
		if l.err = os.MkdirAll(filepath.Dir(l.path), 0o700); l.err == nil {
			l.file, l.err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		}
	}
	if room := logHead - l.printed; room > 0 {
		l.keep(p[:min(room, int64(len(p)))])
	}
	l.printed += int64(len(p))
	if len(l.recent) > 2*logEnd {
		l.recent = l.recent[:copy(l.recent, l.last(logEnd))]
	}
	l.recent = append(l.recent, p...)
	return len(p), nil
}

func (l *taskLog) keep(p []byte) {
	if l.err == nil {
		_, l.err = l.file.Write(p)
	}
}

func (l *taskLog) last(n int64) []byte { return l.recent[max(0, int64(len(l.recent))-n):] }

func (l *taskLog) tail() string { return string(l.last(tailSize)) }

func (l *taskLog) close() error {
	if over := l.printed - logHead; over > 0 {
		if over > logEnd {
			l.keep(fmt.Appendf(nil, "\n[spillway: %d bytes left out]\n", over-logEnd))
		}
		l.keep(l.last(min(over, logEnd)))
	}
	if l.file != nil {
		l.err = cmp.Or(l.err, l.file.Close())
	}
	if l.err != nil {
		return fmt.Errorf("printed what could not be kept: %w", l.err)
	}
	return nil
}
