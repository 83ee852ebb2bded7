package client

import "iter"

// Sizes of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 10_000
)

// Paging selects one page of a list.
type Paging struct {
	Cursor string `query:"cursor" maxLength:"8192" doc:"The next of the page before"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero" doc:"The cursor of the next page; absent on the last"`
}

// Each yields the items of a list from a cursor on, asking for each page in turn. An error is the last thing that it yields.
func Each[T any](cursor string, page func(Paging) (Page[T], error)) iter.Seq2[T, error] {
	const size = 1000
	return func(yield func(T, error) bool) {
		for p := (Paging{Cursor: cursor, Limit: size}); ; {
			got, err := page(p)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range got.Items {
				if !yield(item, nil) {
					return
				}
			}
			if p.Cursor = got.Next; p.Cursor == "" {
				return
			}
		}
	}
}
