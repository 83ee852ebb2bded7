package store

import (
	"database/sql"
	"errors"
	"time"

	"github.com/spillway/spillway/client/manifest"
)

// each calls scan for every row of a query's result.
func (s *Store) each(scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := s.db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// conditions leaves out of a query what is not asked for, so that SQLite can choose an index.
type conditions struct {
	text string
	args []any
}

func (c *conditions) add(wanted bool, condition string, args ...any) {
	if wanted {
		c.text, c.args = c.text+" AND "+condition, append(c.args, args...)
	}
}

// An integer reads a stored one, which database/sql would convert to a narrower type by way of text.
type integer[T ~int | ~int32 | ~int64] struct{ to *T }

func number[T ~int | ~int32 | ~int64](to *T) sql.Scanner { return integer[T]{to} }

func (i integer[T]) Scan(value any) error {
	n, ok := value.(int64)
	if *i.to = T(n); !ok {
		return errors.New("a stored number is damaged")
	}
	return nil
}

// A moment reads a stored time, and leaves it as it is if there is none.
type moment time.Time

func (m *moment) Scan(value any) error {
	if value == nil {
		return nil
	}
	var nanoseconds int64
	err := integer[int64]{&nanoseconds}.Scan(value)
	*m = moment(time.Unix(0, nanoseconds))
	return err
}

// A hash reads a stored manifest.Hash.
type hash manifest.Hash

func (h *hash) Scan(value any) error {
	if bytes, ok := value.([]byte); !ok || copy(h[:], bytes) != len(h) {
		return errors.New("a stored hash is damaged")
	}
	return nil
}
