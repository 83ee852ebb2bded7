package staging

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/workflow"
)

type attemptID struct {
	job    store.JobID
	task   workflow.Node
	number int32
}

const attemptFormat = "%d-%d-%d"

// An Attempt is what one worker may read and write, from Begin to End.
type Attempt struct {
	job    *Job
	id     attemptID
	ticket string
	pool   *providers.Pool
	log    string
	payer  Payer

	mu      sync.Mutex
	ended   bool
	logging sync.Mutex
}

// Begin lets the holder of the Stage get a task's inputs, hand in its outputs and write the file log.
// The same attempt has the same ticket after a restart. Begin does not wait.
func (j *Job) Begin(n workflow.Node, t *jobs.Task, number int32, pool *providers.Pool, log string, payer Payer) (*Attempt, *wire.Stage) {
	a := &Attempt{job: j, id: attemptID{j.id, n, number}, pool: pool, log: log, payer: payer}
	a.ticket = j.depot.seal("", fmt.Sprintf(attemptFormat, j.id, n, number))
	j.depot.live.Store(a.id, a)
	inputs, whole := a.inline(t)
	return a, &wire.Stage{Ticket: a.ticket, Inputs: inputs, Ask: !whole}
}

// End withdraws the ticket, and does not wait. If keep is set, what the attempt handed in goes to
// later tasks. It returns the change that records the attempt, extended to record that too.
func (a *Attempt) End(keep bool, record store.Change) store.Change {
	j := a.job
	j.depot.live.CompareAndDelete(a.id, a)
	a.mu.Lock()
	a.ended = true
	a.mu.Unlock()
	if !keep {
		return record
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.wrote[a.id.task], j.anyWrote = true, true
	return store.KeepOutputs(j.id, a.id.task, record)
}

// commit makes a change unless the attempt has ended, so it can never follow those of the next attempt.
func (a *Attempt) commit(change store.Change) error {
	done := make(chan error, 1)
	a.mu.Lock()
	if a.ended {
		done <- ErrNotLive
	} else {
		a.job.depot.state.Queue(change, func(err error) { done <- err })
	}
	a.mu.Unlock()
	a.job.depot.state.Hurry()
	return <-done
}

// seal signs a text, for use in one context only.
func (d *Depot) seal(context, text string) string {
	mac := hmac.New(sha256.New, d.key)
	mac.Write([]byte(context + "\x00" + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18]) + "." + text
}

func (d *Depot) unseal(context, sealed string) (text string, ok bool) {
	_, text, _ = strings.Cut(sealed, ".")
	return text, hmac.Equal([]byte(sealed), []byte(d.seal(context, text)))
}

const refFormat = "%s %d %q"

func (a *Attempt) uploaded(f manifest.File) wire.Input {
	return a.offer(f, upload(a.job.owner, f.Hash, f.Size), "")
}

// offer signs where a file is, so that nothing need be remembered of what each attempt may read.
func (a *Attempt) offer(f manifest.File, o object, origin string) wire.Input {
	if f.Size == 0 {
		return wire.Input{File: f}
	}
	return wire.Input{File: f, Ref: a.job.depot.seal(a.ticket, o.hash.String()+fmt.Sprintf(refFormat, o.key, o.size, origin))}
}

func (a *Attempt) redeem(ref string) (o object, origin string, ok bool) {
	text, ok := a.job.depot.unseal(a.ticket, ref)
	if !ok {
		return o, "", false
	}
	digits := 2 * len(o.hash)
	_, err := fmt.Sscanf(text[digits:], refFormat, &o.key, &o.size, &origin)
	return o, origin, err == nil && o.hash.UnmarshalText([]byte(text[:digits])) == nil
}
