package staging_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/staging"
)

func TestUntouchedCopiesPassOnAndNothingElseDoes(t *testing.T) {
	// Each task notes what it finds, and then leaves some damage for the next.
	damage := []string{
		"true",
		"touch -r d/x then; echo evil > d/x; touch -r then d/x",
		"echo more >> top; echo junk > d/junk; mkdir d/e junk",
		"chmod +x d/x; rm top",
		"rm d/x; ln -s ../top d/x",
		"mv d moved; ln -s moved d",
		"chmod 700 d",
		"true",
	}
	const look = `find d top -exec ls -ldn {} + | cut -c1-10 | xargs; ls -A . d | xargs; cat d/x top`
	tasks := "\n  - {id: t0, outputs: [big], run: 'head -c 2000000 /dev/zero > big'}\n"
	for i, harm := range damage {
		tasks += fmt.Sprintf("  - {id: t%d, cpus: 4, inputs: [big, d, top], needs: [t%d], outputs: [out/%[1]d, date/%[1]d], run: '(%[3]s) > out/%[1]d; date -r big +%%s%%N > date/%[1]d; %[4]s'}\n",
			i+1, i, look, harm)
	}
	found := contents(t, newBed(t, oneWorker, staging.Options{}).run(jobFile(t, tasks+"-- d/x --\ngood\n-- top --\ntop\n")))
	if !strings.HasSuffix(found["out/1"], "good\ntop") {
		t.Fatalf("the first task found %q", found["out/1"])
	}
	for i := range damage {
		if got := found[fmt.Sprint("out/", i+1)]; got != found["out/1"] {
			t.Errorf("task %d found %q, and the first %q", i+1, got, found["out/1"])
		}
	}
	if found["date/1"] != found["date/2"] {
		t.Error("an untouched input was copied again")
	}
}
