package api

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/spillway/spillway/client"
)

// pageOf makes a page of a list that is held whole, in the order of a key that no two items share.
// The cursor is the last key, so items that come and go meanwhile shift no others.
func pageOf[T any](p client.Paging, all []T, key func(*T) string) (page client.Page[T], _ error) {
	after, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return page, badCursor(p)
	}
	type entry struct {
		key  string
		item *T
	}
	var rest []entry
	for i := range all {
		if k := key(&all[i]); p.Cursor == "" || k > string(after) {
			rest = append(rest, entry{k, &all[i]})
		}
	}
	slices.SortFunc(rest, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	if len(rest) > p.Limit {
		rest, page.Next = rest[:p.Limit], base64.RawURLEncoding.EncodeToString([]byte(rest[p.Limit-1].key))
	}
	for _, e := range rest {
		page.Items = append(page.Items, *e.item)
	}
	return page, nil
}

func badCursor(p client.Paging) error {
	return client.Errorf(client.BadInput, "%.100q is not a cursor of this list", p.Cursor)
}

// selects reports whether a filter, which may have been left out, lets a value through.
func selects[T ~string](filter, value T) bool { return filter == "" || filter == value }
