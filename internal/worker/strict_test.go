package worker

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAStrictCommandFailsWhenAPartDoes(t *testing.T) {
	const failed = "(failed)"
	startup := filepath.Join(t.TempDir(), "bashrc")
	if err := os.WriteFile(startup, []byte("STARTUP=read"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BASH_ENV", startup)
	for command, want := range map[string]string{
		"echo a\nfalse\necho b":                                "a\n" + failed,
		"false | cat":                                          failed,
		"echo 'a' | cat\nfalse | cat\necho b":                  "a\n" + failed,
		"x=$(false | cat)\necho b":                             failed,
		"(echo a; false) | grep a":                             "a\n" + failed,
		"false |\n  cat":                                       failed,
		"false; echo one line\n":                               "one line\n",
		"set +e\nfalse\necho b":                                "b\n",
		"false | cat || echo caught":                           "caught\n",
		`echo "$0" $# '$1' | cat`:                              "sh 0 $1\n",
		"seq 999999 | head -n 1\necho b":                       "1\nb\n",
		"seq 999999 | \\\n  head -n 1":                         "1\n",
		"seq 999999 | sed 'q'":                                 "1\n",
		"yes|sed 1q":                                           "y\n",
		"/usr/bin/env grep 'a;b' /dev/null \\\n | cat":         "",
		"$(dirname $(command -v grep))/grep a /dev/null | cat": "",
		"false diff.txt | cat":                                 failed,
		"false; echo one \\\n line":                            "one line\n",
		`echo "<$STARTUP>" | cat`:                              "<>\n",
		"seq 999999 | sed 1q":                                  "1\n",
		"seq 999999 | awk '{print; exit}'":                     "1\n",
		"seq 999999 | grep -q 1 && echo found":                 "found\n",
		"seq 999999 | grep -m1 1":                              "1\n",
		"echo a | grep b | cat\necho none is fine":             "none is fine\n",
	} {
		out, err := exec.Command("/bin/sh", "-c", strictly(command), "sh").Output()
		got := string(out)
		if err != nil {
			got += failed
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", command, got, want)
		}
	}
}
