package store

import (
	"database/sql"
	"strings"

	"github.com/spillway/spillway/client"
)

// AddEvent records an event, and numbers it.
func AddEvent(e client.Event) Change {
	return func(t *tx) error {
		return t.exec("INSERT INTO events (time, kind, owner, job, task, vm, lease, host, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
			e.Time.UnixNano(), string(e.Kind), e.Owner, e.Job, e.Task, e.VM, e.Lease, e.Host, e.Text)
	}
}

// An EventFilter selects at most Limit events. Its zero fields select everything.
type EventFilter struct {
	Owner, Job    string
	Kinds         []client.EventKind
	After, Before int64
	Newest        bool // the last that match, newest first
	Limit         int
}

// Events returns the events that match a filter.
func (s *Store) Events(f EventFilter) (events []client.Event, err error) {
	var where conditions
	where.add(f.Owner != "", "owner = ?", f.Owner)
	where.add(f.Job != "", "job = ?", f.Job)
	where.add(f.After > 0, "seq > ?", f.After)
	where.add(f.Before > 0, "seq < ?", f.Before)
	kinds := make([]any, len(f.Kinds))
	for i, kind := range f.Kinds {
		kinds[i] = string(kind)
	}
	where.add(len(kinds) > 0, "kind IN (NULL"+strings.Repeat(", ?", len(kinds))+")", kinds...)
	order := " ORDER BY seq"
	if f.Newest {
		order += " DESC"
	}
	err = s.each(func(row *sql.Rows) error {
		var e client.Event
		err := row.Scan(&e.Seq, (*moment)(&e.Time), &e.Kind, &e.Owner, &e.Job, &e.Task, &e.VM, &e.Lease, &e.Host, &e.Text)
		events = append(events, e)
		return err
	}, "SELECT seq, time, kind, owner, job, task, vm, lease, host, text FROM events WHERE true"+where.text+order+" LIMIT ?", append(where.args, f.Limit)...)
	return events, err
}
