package api

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/client"
)

// pageOf makes a page of a list that is held whole, in the order of a key that no two items share.
// The cursor is the last key, so items that come and go meanwhile shift no others.
func pageOf[T any](p client.Paging, all []T, key func(*T) string) (page client.Page[T], _ error) {
	after, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return page, BadCursor(p)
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

// pageBack makes a page of a numbered record that is read from its end.
func pageBack[T any](p client.Paging, seq func(T) int64, read func(before int64, limit int) ([]T, error)) (page client.Page[T], _ error) {
	before, err := NumberedCursor(p)
	if err != nil {
		return page, err
	}
	if page.Items, err = read(before, p.Limit+1); len(page.Items) > p.Limit {
		page.Items, page.Next = page.Items[:p.Limit], strconv.FormatInt(seq(page.Items[p.Limit-1]), 10)
	}
	return page, err
}

// NumberedCursor reads a cursor that is a number, and is 0 for the first page.
func NumberedCursor(p client.Paging) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(p.Cursor, "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, BadCursor(p)
	}
	return n, nil
}

// BadCursor is the error for one that the list did not give out.
func BadCursor(p client.Paging) error {
	return client.Errorf(client.BadInput, "%.100q is not a cursor of this list", p.Cursor)
}

// selects reports whether a filter, which may have been left out, lets a value through.
func selects[T ~string](filter, value T) bool { return filter == "" || filter == value }
