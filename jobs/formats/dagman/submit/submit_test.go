package submit_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
	"github.com/spillway/spillway/jobs/source"
)

func evaluate(text string) (submit.Cluster, error) {
	file := &source.File{Path: "a.sub", Text: []byte(text)}
	lines, err := submit.Lines(file)
	if err != nil {
		return submit.Cluster{}, err
	}
	d, err := submit.Parse(file.Line(0), lines, false)
	if err != nil {
		return submit.Cluster{}, err
	}
	return new(submit.Submitter).Submit(d, submit.Node{Name: "A", Cluster: 7, Parents: func() []string { return nil }})
}

func Example() {
	cluster, err := evaluate(`
		executable = fit
		arguments = "--band $(band) 'run $(Cluster)'"
		queue band in (red, blue)`)
	if err != nil {
		panic(err)
	}
	for _, p := range cluster.Procs {
		fmt.Printf("%s %q\n", p.Executable, p.Arguments)
	}
	// Output:
	// fit ["--band" "red" "run 7"]
	// fit ["--band" "blue" "run 7"]
}

func TestArguments(t *testing.T) {
	for text, want := range map[string]string{
		`arguments = one \"two\" 'three four' a\b`:                              `one|"two"|'three|four'|a\b`,
		`arguments = "one ""two"" 'spacey ''quoted'' argument' ''"`:             `one|"two"|spacey 'quoted' argument|`,
		`arguments = "a'b c'd \"`:                                               `ab cd|\`,
		"Arguments = a \\\r\n  b # c\r":                                         "a|b|#|c",
		"x = 1\rX = $(x) 2\narguments = $(x)":                                   "1|2",
		"arguments = $(late)\nlate = $(b$(n))\nn = 1\nb1 = yes":                 "yes",
		"n = 3\narguments = <$(none)> $(none:a $(n)) $(n:4)":                    "<>|a|3|3",
		"arguments = $(DOLLAR)(x) $HOME $(a b) $(open $(Process)":               "$(x)|$HOME|$(a|b)|$(open|0",
		"n = 7/2 + 1\narguments = $INT(n) $INT(n,%03d)":                         "4|004",
		"f = /a/b.c.txt\narguments = $Fp(f) $Fn(f) $Fnx(f)":                     "/a/|b.c|b.c.txt",
		"arguments = $ENV(NO_SUCH_NAME:none) $(Step) $(JobId)":                  "none|0|7.0",
		"+Who = \"bob\"\narguments = $$([Who])":                                 "bob",
		"arguments @=end\na\nb\n@end":                                           "a|b",
		"if defined x\nargs = a\nelif !$(x:0)\nargs = b\nelse\nargs = c\nendif": "b",
		"if false\nif true\nargs = a\nendif\nelse\nargs = b\nendif":             "b",
	} {
		cluster, err := evaluate("executable = x\n" + text + "\nqueue")
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := strings.Join(cluster.Procs[0].Arguments, "|"); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestMemory(t *testing.T) {
	for text, mebibytes := range map[string]int64{
		"100": 100, "1024k": 1, "1K": 1, "2G": 2048, "2GB": 2048, "2 GiB": 2048, "1.5 g": 1536, "1T": 1 << 20,
		"(4 * 1024)": 4096, "MemoryUsage * 2": 0, "-1": 0, "1e99": 0,
	} {
		cluster, err := evaluate("executable = x\nrequest_memory = " + text + "\nqueue")
		if err != nil {
			t.Fatal(err)
		}
		if p := cluster.Procs[0]; p.Memory != mebibytes<<20 || (p.UnknownMemory != nil) != (mebibytes == 0) {
			t.Errorf("%s: got %d bytes, unknown at %v", text, p.Memory, p.UnknownMemory)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"universe = Docker":                  "universe = Docker is not supported",
		"container_image = a.sif":            "container_image = a.sif is not supported",
		"periodic_remove = NumJobStarts > 2": "periodic_remove = NumJobStarts > 2 is not supported",
		"transfer_input_files = osdf:///a":   "a URL in transfer_input_files is not supported",
		"include : other.sub":                `"include :" is not supported`,
		"arguments = $RANDOM_INTEGER(1,9)":   "$RANDOM_INTEGER() is not supported",
		"arguments = $$(OpSys)":              "$$(OpSys) is not supported",
		"arguments = $(OpSys)":               "$(OpSys) is not supported",
		"request_cpus = 1 + $(RETRY)":        `request_cpus of "1 + $(RETRY)" is not supported`,
		"if version > 8\nendif":              `the condition "version > 8" is not supported`,
		"queue x from list.txt\n#":           "queue from list.txt is not supported",
		"queue x matching *.dat\n#":          "queue matching *.dat is not supported",
		`arguments = a "b"`:                  "arguments: write a double quote as",
		`arguments = "it's"`:                 "arguments: a single quote is not closed",
		`environment = "A"`:                  "environment: expected NAME=value",
		"transfer_output_remaps = \"a\"":     "transfer_output_remaps: expected name = path",
		"output out.txt":                     "expected name = value",
		"if true":                            "if has no endif",
		"else":                               "else has no if",
	} {
		if _, err := evaluate("executable = x\n" + text + "\nqueue"); err == nil || !strings.HasPrefix(err.Error(), "a.sub:2: "+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzSubmit(f *testing.F) {
	f.Add("executable = a\nn = $(Process)*2\narguments = \"'$INT(n,%02d)' $Fnx(n) $$([A])\"\n+A = 1\nqueue 3")
	f.Add("shell @=e\nx\n@e\nif defined a\nelse\nenv = A=$(b:c);B=$ENV(C)\nendif\ngetenv = A*\nqueue 2 a,b from (\n1 2\n)")
	f.Add("executable = a\nrequest_memory = 2 GB\ntransfer_output_remaps = \"a\\;=b;c=$(RETRY)\"\nqueue in (a b)")
	f.Fuzz(func(t *testing.T, text string) {
		cluster, err := evaluate(text)
		if _, placed := errors.AsType[*jobs.Error](err); err != nil && !placed {
			t.Fatal(err)
		}
		if err == nil && (len(cluster.Procs) == 0 || cluster.Procs[0].Executable == "") {
			t.Fatalf("nothing to run: %+v", cluster)
		}
	})
}
