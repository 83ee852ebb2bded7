package service

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/store"
)

// quietFor is how long a warning, or a reason for a new plan, is not repeated.
const quietFor = time.Minute

// A journal writes each event to the log at once, and shows it to readers when it is on disk.
type journal struct {
	state *store.Store
	log   *slog.Logger

	mu       sync.Mutex
	next     chan struct{}
	warnings hush
}

func newJournal(state *store.Store, log *slog.Logger) *journal {
	return &journal{state: state, log: log, next: make(chan struct{}), warnings: hush{}}
}

// record stores an event as one with the change that it tells of. It does not wait. Both the
// change and then, which is called before anyone can hear of the event, may be nil.
func (j *journal) record(e client.Event, change store.Change, then func()) {
	e.Time = time.Now()
	j.print(e)
	whole := store.AddEvent(e)
	if change != nil {
		whole = store.Together(change, whole)
	}
	j.state.Queue(whole, func(err error) {
		if j.complain(err); then != nil {
			then()
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		close(j.next)
		j.next = make(chan struct{})
	})
}

func (j *journal) warn(text string) {
	j.mu.Lock()
	fresh := j.warnings.allows(text)
	j.mu.Unlock()
	if fresh {
		j.record(client.Event{Kind: client.EventWarning, Text: text}, nil, nil)
	}
}

func (j *journal) complain(err error) {
	if err != nil {
		j.log.Error("a change was not stored", "error", err)
	}
}

func (j *journal) print(e client.Event) {
	level := slog.LevelInfo
	if e.Kind == client.EventWarning || e.Kind == client.EventVMLost || e.Kind == client.EventAtRisk {
		level = slog.LevelWarn
	}
	attributes := []slog.Attr{slog.String("user", e.Owner), slog.String("job", e.Job), slog.String("task", e.Task), slog.String("vm", e.VM), slog.String("lease", e.Lease), slog.String("text", e.Text)}
	j.log.LogAttrs(context.Background(), level, string(e.Kind),
		slices.DeleteFunc(attributes, func(a slog.Attr) bool { return a.Value.String() == "" })...)
}

// A hush holds when each text was last let through.
type hush map[string]time.Time

func (h hush) allows(text string) bool {
	maps.DeleteFunc(h, func(_ string, last time.Time) bool { return time.Since(last) > quietFor })
	_, recent := h[text]
	if !recent {
		h[text] = time.Now()
	}
	return !recent
}

// Events implements api.Backend.
func (s *Service) Events(_ context.Context, f api.EventFilter) ([]client.Event, error) {
	return s.state.Events(store.EventFilter(f))
}

// NextEvent implements api.Backend.
func (s *Service) NextEvent() <-chan struct{} {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	return s.journal.next
}
