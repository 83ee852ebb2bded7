package view

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/spillway/spillway/client"
)

// A Ticker shows a job's progress: on a terminal as one line that changes, and in a file as a line
// now and then.
type Ticker struct {
	out   *os.File
	began time.Time
	due   time.Duration // of the next line in a file
	drawn bool
}

// NewTicker returns a Ticker that has shown nothing yet.
func NewTicker(out *os.File) *Ticker {
	return &Ticker{out: out, began: time.Now(), due: 5 * time.Second}
}

// Show is for client.Client.Wait.
func (t *Ticker) Show(job client.Job) {
	const slowest = 5 * time.Minute
	if width, _, err := term.GetSize(int(t.out.Fd())); err == nil && width > 0 && os.Getenv("TERM") != "dumb" {
		fmt.Fprintf(t.out, "\r%.*s\x1b[K", width-1, Progress(job))
		t.drawn = true
	} else if waited := time.Since(t.began); waited >= t.due {
		fmt.Fprintln(t.out, Progress(job))
		t.due = waited + min(waited, slowest)
	}
}

// Clear makes way for other text.
func (t *Ticker) Clear() {
	if t.drawn {
		fmt.Fprint(t.out, "\r\x1b[K")
		t.drawn = false
	}
}
