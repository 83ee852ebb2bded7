package lease

import (
	"iter"
	"math"
	"slices"
)

// A tick is a microsecond. Whole numbers let a lease that fits exactly, fit.
type tick int64

const (
	second  tick = 1e6
	forever tick = 1e18 // leaves room to add a few together
)

func ticks(seconds float64) tick {
	return tick(math.Round(min(max(seconds*float64(second), -float64(forever)), float64(forever))))
}

func (t tick) seconds() float64 {
	if t >= forever {
		return math.Inf(1)
	}
	return float64(t) / float64(second)
}

// A series is a list in order of time. It is kept in pages, so that an edit moves few entries.
type series[T comparable] struct{ pages [][]entry[T] }

type entry[T comparable] struct {
	at    tick
	tie   int
	value T
}

const pageSize = 64

func (e *entry[T]) after(at tick, tie int) bool { return e.at > at || e.at == at && e.tie > tie }

// A cursor is a place in a series. It may lie one step beyond either end.
type cursor struct{ page, index int }

func (s *series[T]) has(c cursor) bool { return c.index >= 0 && c.page < len(s.pages) }

func (s *series[T]) get(c cursor) *entry[T] { return &s.pages[c.page][c.index] }

func (s *series[T]) next(c cursor) cursor {
	if c.page < len(s.pages) && c.index+1 == len(s.pages[c.page]) {
		return cursor{c.page + 1, 0}
	}
	return cursor{c.page, c.index + 1}
}

func (s *series[T]) previous(c cursor) cursor {
	if c.index == 0 && c.page > 0 {
		return cursor{c.page - 1, len(s.pages[c.page-1]) - 1}
	}
	return cursor{c.page, c.index - 1}
}

// from yields the entries from c on.
func (s *series[T]) from(c cursor) iter.Seq2[cursor, *entry[T]] {
	return func(yield func(cursor, *entry[T]) bool) {
		for p, i := c.page, c.index; p < len(s.pages); p, i = p+1, 0 {
			for page := s.pages[p]; i < len(page); i++ {
				if !yield(cursor{p, i}, &page[i]) {
					return
				}
			}
		}
	}
}

// back goes n entries toward the first, and no further.
func (s *series[T]) back(c cursor, n int) cursor {
	for n > c.index && c.page > 0 {
		n -= c.index + 1
		c = s.previous(cursor{c.page, 0})
	}
	return cursor{c.page, max(c.index-n, 0)}
}

// first returns the time of the first entry, or forever.
func (s *series[T]) first() tick {
	if len(s.pages) == 0 {
		return forever
	}
	return s.pages[0][0].at
}

// floor finds the last entry that is not after a key. The searches are spelled out because most
// of the scheduler's time is spent here.
func (s *series[T]) floor(at tick, tie int) cursor {
	if len(s.pages) == 0 {
		return cursor{0, -1}
	}
	p := 0
	if len(s.pages) > 1 && !s.pages[1][0].after(at, tie) {
		for n := len(s.pages); n > 1; n -= n >> 1 {
			if !s.pages[p+n>>1][0].after(at, tie) {
				p += n >> 1
			}
		}
	}
	page, i := s.pages[p], -1
	for n := len(page) + 1; n > 1; n -= n >> 1 {
		// The sign makes a mask, which spares a branch that cannot be predicted.
		i += n >> 1 & int((page[i+n>>1].at-at-1)>>63)
	}
	for i >= 0 && page[i].after(at, tie) {
		i--
	}
	return cursor{p, i}
}

// insertAfter adds an entry and returns its place. Cursors before it stay valid only within a page.
func (s *series[T]) insertAfter(c cursor, e entry[T]) cursor {
	if len(s.pages) == 0 {
		s.pages = append(s.pages, nil)
	}
	c.index++
	s.pages[c.page] = append(s.pages[c.page], e)
	page := s.pages[c.page]
	copy(page[c.index+1:], page[c.index:])
	page[c.index] = e
	if len(page) <= pageSize {
		return c
	}
	const half = pageSize / 2
	s.pages = slices.Insert(s.pages, c.page+1, slices.Clone(page[half:]))
	s.pages[c.page] = page[:half]
	if c.index >= half {
		return cursor{c.page + 1, c.index - half}
	}
	return c
}

// remove drops an entry. Cursors before it stay valid.
func (s *series[T]) remove(c cursor) {
	page := s.pages[c.page]
	if len(page) == 1 {
		s.pages = slices.Delete(s.pages, c.page, c.page+1)
		return
	}
	copy(page[c.index:], page[c.index+1:])
	s.pages[c.page] = page[:len(page)-1]
}

// dropBefore makes c the first entry.
func (s *series[T]) dropBefore(c cursor) {
	s.pages = s.pages[c.page:]
	s.pages[0] = s.pages[0][:copy(s.pages[0], s.pages[0][c.index:])]
}
