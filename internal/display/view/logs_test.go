package view

import (
	"strings"
	"testing"

	"github.com/spillway/spillway/client"
)

func TestLogsAreWholeLinesOfPlainText(t *testing.T) {
	var out strings.Builder
	logs := NewLogs(&out, true)
	for _, part := range []client.Log{
		{Task: "a", Attempt: 1, Data: []byte("caf\xc3")},
		{Task: "b\n", Attempt: 2, Data: []byte("10%\r20%\r")},
		{Task: "a", Attempt: 1, Data: []byte("\xa9\n\x1b[2Jno end"), Complete: true},
		{Task: "b\n", Attempt: 2, Data: []byte("\nstill going")},
	} {
		if err := logs.Take(part); err != nil {
			t.Fatal(err)
		}
	}
	const want = "b� #2 | 10%\na | café\na | �[2Jno end\nb� #2 | 20%\nb� #2 | still going\n"
	if err := logs.Flush(); err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
