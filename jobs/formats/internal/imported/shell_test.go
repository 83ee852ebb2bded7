package imported_test

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spillway/spillway/jobs/formats/internal/imported"
)

func TestQuotedWordsReachTheProgramAsTheyAre(t *testing.T) {
	word := rapid.StringOf(rapid.SampledFrom([]rune("a é\t\n'\"\\$`#~*?=;&|<>(){}[]!%-")))
	rapid.Check(t, func(rt *rapid.T) {
		words := rapid.SliceOfN(word, 1, 5).Draw(rt, "words")
		line := imported.Command("printf", append([]string{"%s/"}, words...))
		output, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", line).Output()
		if err != nil || string(output) != strings.Join(words, "/")+"/" {
			rt.Fatalf("%s printed %q, %v", line, output, err)
		}
	})
}
