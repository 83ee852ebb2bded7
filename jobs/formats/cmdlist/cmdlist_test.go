package cmdlist_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs/formats/cmdlist"
	"github.com/spillway/spillway/jobs/source"
)

func list(text string) *source.File { return &source.File{Path: "bag.txt", Text: []byte(text)} }

func Example() {
	job, _ := cmdlist.Read(list("# tonight\r\nfit a.csv\r\n\r\n  fit b.csv\r\n"))
	bag := job.Tasks[0]
	for k := range bag.Len() {
		task := bag.Instance(k)
		fmt.Println(task.At, task.ID, task.Run)
	}
	// Output:
	// bag.txt:2 line[2] fit a.csv
	// bag.txt:4 line[4] fit b.csv
}

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n\n":       "bag.txt: the list has no commands",
		"a \\\\\nb \\\n  c\n": "bag.txt:2: the line ends in a backslash",
		"a\x00b\x00":          "bag.txt:1: a command cannot hold a NUL",
	} {
		if _, err := cmdlist.Read(list(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzEachCommandIsOneLine(f *testing.F) {
	f.Add("a\r\n# b\rc \\\\\n")
	f.Fuzz(func(t *testing.T, text string) {
		job, err := cmdlist.Read(list(text))
		if err != nil {
			return
		}
		for _, command := range job.Tasks[0].Each.Commands {
			if command.Run == "" || strings.ContainsAny(command.Run, "\r\n\x00") {
				t.Errorf("line %d is %q", command.Line, command.Run)
			}
		}
	})
}
