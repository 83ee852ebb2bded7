package api

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/spillway/spillway/client"
)

const (
	eventStream = "text/event-stream"
	heartbeat   = 15 * time.Second
	eventBatch  = 500
	// settle lets a burst of events gather, so that a stream does not ask again for each.
	settle = 20 * time.Millisecond
)

func (h *handlers) addEvents() {
	add(h, route{id: "list-events", method: http.MethodGet, path: "/events", summary: "List events, newest first"}, h.listEvents(nil))
	add(h, route{id: "list-decisions", method: http.MethodGet, path: "/decisions", summary: "List the autoscaler's decisions, newest first"},
		h.listEvents(client.Decisions()))
	watch := route{id: "watch-events", method: http.MethodGet, path: "/events/stream", summary: "Receive events as they happen", class: lasting}
	op := watch.operation()
	schema := h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[client.Event](), true, "")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "Server-sent events. The id of each is its seq.", Content: map[string]*huma.MediaType{eventStream: {Schema: schema}},
	}}
	addRaw(h, watch, op, h.watch)
}

// visible returns a filter for the events that the caller may see, of one job or of all.
func (h *handlers) visible(ctx context.Context, job string) (EventFilter, error) {
	if job == "" {
		return EventFilter{Owner: callOf(ctx).scope()}, nil
	}
	found, err := h.job(ctx, job)
	return EventFilter{Owner: callOf(ctx).scope(), Job: found.ID}, err
}

func (h *handlers) listEvents(kinds []client.EventKind) func(context.Context, *client.EventQuery) (client.Page[client.Event], error) {
	return func(ctx context.Context, q *client.EventQuery) (client.Page[client.Event], error) {
		filter, err := h.visible(ctx, q.Job)
		if err != nil {
			return client.Page[client.Event]{}, err
		}
		return pageBack(q.Paging, func(e client.Event) int64 { return e.Seq }, func(before int64, limit int) ([]client.Event, error) {
			filter.Kinds, filter.Newest, filter.Before, filter.Limit = kinds, true, before, limit
			return h.backend.Events(ctx, filter)
		})
	}
}

type watchRequest struct {
	Job   string `query:"job"`
	After int64  `query:"after" default:"-1" minimum:"-1" doc:"Start after this seq: 0 for all that is kept, -1 for now"`
	Last  int64  `header:"Last-Event-ID" default:"-1" minimum:"-1" doc:"Takes the place of after"`
}

func (h *handlers) watch(ctx context.Context, in *watchRequest) (*huma.StreamResponse, error) {
	filter, err := h.visible(ctx, in.Job)
	if filter.After, filter.Limit = in.After, eventBatch; in.Last >= 0 {
		filter.After = in.Last
	}
	if err == nil && filter.After < 0 {
		filter.After, err = feed{h.backend}.Latest(ctx)
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", eventStream)
		out.SetHeader("X-Accel-Buffering", "no")
		_, w := humago.Unwrap(out)
		h.stream(ctx, w, filter)
	}}, err
}

// stream ends on any trouble, and its client comes back with the last id that it saw.
func (h *handlers) stream(ctx context.Context, w http.ResponseWriter, filter EventFilter) {
	connection := http.NewResponseController(w)
	for {
		news := h.backend.NextEvent()
		events, err := h.backend.Events(ctx, filter)
		if _, good := h.tokens.Check(callOf(ctx).secret); err != nil || !good {
			return
		}
		var text bytes.Buffer
		for _, e := range events {
			fmt.Fprintf(&text, "id: %d\ndata: ", e.Seq)
			_ = writeJSON(&text, e) // an Event always encodes
			text.WriteString("\n\n")
			filter.After = e.Seq
		}
		if len(events) == 0 { // keeps the connection alive, and tells a newcomer its place
			fmt.Fprintf(&text, "id: %d\n\n", filter.After)
		}
		err = connection.SetWriteDeadline(time.Now().Add(stall))
		if _, errWrite := text.WriteTo(w); cmp.Or(err, errWrite, connection.Flush()) != nil {
			return
		}
		if len(events) == filter.Limit {
			continue
		} else if !h.await(ctx, news, heartbeat) {
			return
		}
		time.Sleep(settle)
	}
}

// await waits a while for news. It reports false if the request or the server ends first.
func (h *handlers) await(ctx context.Context, news <-chan struct{}, longest time.Duration) bool {
	select {
	case <-news:
	case <-time.After(longest):
	case <-h.closing.Done():
		return false
	case <-ctx.Done():
		return false
	}
	return true
}

// A feed is a Backend as the webhook reads it.
type feed struct{ Backend }

// Latest returns the Seq of the newest event.
func (f feed) Latest(ctx context.Context) (int64, error) {
	events, err := f.Events(ctx, EventFilter{Newest: true, Limit: 1})
	if len(events) == 0 {
		return 0, err
	}
	return events[0].Seq, err
}

// Since returns the first events of some kinds that follow a Seq.
func (f feed) Since(ctx context.Context, seq int64, kinds ...client.EventKind) ([]client.Event, error) {
	return f.Events(ctx, EventFilter{After: seq, Kinds: kinds, Limit: eventBatch})
}
