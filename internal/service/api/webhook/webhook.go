// Package webhook tells a URL of the operator's choosing of the events that a person may have to act on.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers/pause"
)

const (
	timeout      = 10 * time.Second
	longestPause = time.Minute
	// An event is tried until it is this old. So a receiver that stays down delays nothing for longer.
	lifetime = time.Hour
)

// A Feed is the service's record of events.
type Feed interface {
	Latest(ctx context.Context) (int64, error)
	Since(ctx context.Context, seq int64, kinds ...client.EventKind) ([]client.Event, error)
	NextEvent() <-chan struct{}
	Job(ctx context.Context, id string) (client.Job, error)
}

// A Notification is the body of a call. Job is as it stands at the time of the call.
type Notification struct {
	Event client.Event `json:"event"`
	Job   client.Job   `json:"job,omitzero"`
}

// A Hook delivers events in order, each at least once, and keeps its place across restarts.
type Hook struct {
	url   string
	http  *http.Client
	feed  Feed
	state *store.Store
	log   *slog.Logger
	place int64
}

// Open finds a hook's place: where it stopped or, if it is new, the present. With no URL it does nothing.
func Open(ctx context.Context, address string, feed Feed, state *store.Store, log *slog.Logger) (*Hook, error) {
	h := &Hook{url: address, feed: feed, state: state, log: log, http: &http.Client{
		Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	place, found, err := state.WebhookPlace()
	switch h.place = place; {
	case err != nil:
	case address == "" && found:
		err = state.Commit(store.ClearWebhookPlace())
	case address != "" && !found:
		if h.place, err = feed.Latest(ctx); err == nil {
			err = state.Commit(store.SetWebhookPlace(h.place))
		}
	}
	return h, err
}

// Run delivers events until ctx ends.
func (h *Hook) Run(ctx context.Context) {
	for h.url != "" && ctx.Err() == nil {
		news := h.feed.NextEvent()
		delivered, err := h.catchUp(ctx)
		if err != nil && ctx.Err() == nil {
			h.log.Error("the webhook cannot follow the events", "error", err)
			pause.For(ctx, longestPause)
		} else if delivered == 0 {
			select {
			case <-news:
			case <-ctx.Done():
			}
		}
	}
}

func (h *Hook) catchUp(ctx context.Context) (int, error) {
	events, err := h.feed.Since(ctx, h.place, client.Alerts()...)
	for i := 0; i < len(events) && err == nil; i++ {
		if err = h.deliver(ctx, events[i]); err == nil {
			h.place = events[i].Seq
			err = h.state.Commit(store.SetWebhookPlace(h.place))
		}
	}
	return len(events), err
}

// deliver returns nil when the event has been delivered, or given up.
func (h *Hook) deliver(ctx context.Context, e client.Event) error {
	job, err := h.feed.Job(ctx, e.Job)
	if err != nil && client.CodeOf(err) != client.NotFound { // as for an event that is of no job
		return err
	}
	body, err := json.Marshal(Notification{e, job})
	if err != nil {
		return err
	}
	for delay := time.Second; ; delay = min(2*delay, longestPause) {
		again, err := h.post(ctx, body)
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		again = again && time.Since(e.Time) < lifetime
		h.log.Warn("the webhook failed", "event", e.Seq, "job", e.Job, "error", err, "again", again)
		if !again {
			return nil
		}
		pause.For(ctx, delay)
	}
}

func (h *Hook) post(ctx context.Context, body []byte) (again bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return false, errors.Unwrap(err) // without the URL
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := h.http.Do(request)
	if err != nil {
		return true, errors.Unwrap(err)
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status < http.StatusMultipleChoices {
		return false, nil
	}
	passing := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	return passing, fmt.Errorf("it answered %s", response.Status)
}
