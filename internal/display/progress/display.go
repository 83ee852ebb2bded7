// Package progress shows a person how a run is going, and how it ended.
package progress

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/internal/mailbox"
	"github.com/spillway/spillway/jobs/units"
)

const (
	redrawEvery = 200 * time.Millisecond
	// Lines of progress in a log come less often as a run goes on.
	firstReport   = 5 * time.Second
	slowestReport = 5 * time.Minute
)

// Terminal controls. Without wrapping, a line is one row however narrow the window is.
const (
	eraseRows = "\r\x1b[%dA\x1b[J"
	wrapOff   = "\x1b[?7l"
	wrapOn    = "\x1b[?7h"
)

// A Display writes notices as lines. On a terminal it keeps a live panel below them, and
// elsewhere it adds a line of progress now and then. A slow reader holds up only the Display.
type Display struct {
	out     io.Writer
	live    bool
	began   time.Time
	inbox   *mailbox.Mailbox[func()]
	closing chan struct{}
	closed  chan struct{}

	// The rest belongs to the Display's goroutine.
	status     func() controller.Status // nil unless a job is being watched
	pending    bytes.Buffer
	rows       int // of the panel on the screen
	nextReport time.Duration
	failures   failureLog
	replans    replanLog
}

// Start returns a Display that writes to out.
func Start(out *os.File) *Display {
	d := &Display{
		out: out, live: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb",
		began: time.Now(), nextReport: firstReport, replans: replanLog{quietUntil: map[string]float64{}},
		inbox: mailbox.New[func()](), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	go d.loop()
	return d
}

// Watch shows the progress of a job.
func (d *Display) Watch(status func() controller.Status) { d.inbox.Put(func() { d.status = status }) }

// Notify shows a notice. It never waits.
func (d *Display) Notify(n controller.Notice) {
	at := time.Since(d.began)
	d.inbox.Put(func() {
		if text := d.describe(n); text != "" {
			d.line(at, text)
		}
	})
}

// Close writes what is pending and takes the panel away. It returns the first of the tasks that failed for good.
func (d *Display) Close() []Failure {
	close(d.closing)
	<-d.closed
	return d.failures.final
}

func (d *Display) loop() {
	defer close(d.closed)
	redraw := time.NewTicker(redrawEvery)
	defer redraw.Stop()
	for open := true; open; {
		select {
		case <-d.closing:
			open = false
		case <-redraw.C:
		}
		for _, handle := range d.inbox.Take() {
			handle()
		}
		var panel []string
		switch elapsed := time.Since(d.began); {
		case !open || d.status == nil:
		case d.live:
			panel = panelOf(d.status())
		case elapsed >= d.nextReport:
			d.nextReport = elapsed + min(max(firstReport, elapsed/5), slowestReport)
			if s := d.status(); s.State == autoscaler.JobPlanning || s.State == autoscaler.JobRunning {
				d.line(elapsed, reportOf(s))
			}
		}
		d.flush(panel)
	}
}

func (d *Display) line(at time.Duration, text string) {
	const indent = "\n         "
	fmt.Fprintf(&d.pending, "%7s  %s\n", units.FormatDuration(at.Round(100*time.Millisecond).Seconds()), strings.ReplaceAll(terminal.Text(text), "\n", indent))
}

// flush makes one write, so that nothing flickers.
func (d *Display) flush(panel []string) {
	var frame bytes.Buffer
	if d.rows > 0 {
		fmt.Fprintf(&frame, eraseRows, d.rows)
	}
	frame.Write(d.pending.Bytes())
	d.pending.Reset()
	if d.rows = len(panel); d.rows > 0 {
		frame.WriteString(wrapOff + strings.Join(panel, "\n") + "\n" + wrapOn)
	}
	if frame.Len() > 0 {
		_, _ = d.out.Write(frame.Bytes()) // a run goes on without its display
	}
}
