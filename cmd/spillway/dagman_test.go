package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestDAGManExample(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "dagman")
	if out, err := exec.Command("spillway", "example", "dagman", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := exec.Command("spillway", "run", "--state", t.TempDir(), "primes.dag") // TestMain puts it in the PATH
	run.Dir, run.Env = dir, append(os.Environ(), "HOME="+dir)
	if out, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for file, want := range map[string]string{
		"summary.txt": "9592 primes; the widest gap is 72, after 31397\n",
		"report.txt":  "0 nodes failed\n",
	} {
		if got, err := os.ReadFile(filepath.Join(dir, "results", file)); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", file, got, err, want)
		}
	}
}
