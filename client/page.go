package client

// Sizes of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 10_000
)

// Paging selects one page of a list.
type Paging struct {
	Cursor string `query:"cursor" maxLength:"256" doc:"The next of the page before"`
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"10000"`
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero" doc:"The cursor of the next page; absent on the last"`
}
