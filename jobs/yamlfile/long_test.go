package yamlfile_test

import (
	"slices"
	"testing"

	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

func TestParseLongGivesEveryItemOnce(t *testing.T) {
	for text, streamed := range map[string]int{
		"tasks:\n- id: a\n- id: b\n- {id: c}\nother:\n- x\n- y\n":    2,
		"other: [x, y]\ntasks: [{id: a}, {id: b}, {id: c}]\n":        0,
		"other:\n- x\n- y\ntasks:\n- id: a\n- id: b\n- &z {id: c}\n": 0,
	} {
		root, tail, err := yamlfile.ParseLong(&source.File{Text: []byte(text)}, "tasks")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, item := range root.Get("tasks").Items() {
			got = append(got, item.Get("id").String())
		}
		left := 0
		for _, part := range tail {
			left += part.Len
			for item := range part.Items() {
				got = append(got, item.Get("id").String())
			}
		}
		for _, item := range root.Get("other").Items() {
			got = append(got, item.String())
		}
		if !slices.Equal(got, []string{"a", "b", "c", "x", "y"}) || left != streamed {
			t.Errorf("%q gave %v, with a tail of %d", text, got, left)
		}
	}
}
