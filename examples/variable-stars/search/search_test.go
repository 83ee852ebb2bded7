package search

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestSearchFindsWhatWasPlanted(t *testing.T) {
	const fields = 12
	dir, files := t.TempDir(), 0
	step := func(args ...string) string {
		t.Helper()
		var out bytes.Buffer
		if err := run(args, &out); err != nil {
			t.Fatalf("stars %v: %v", args, err)
		}
		files++
		file := filepath.Join(dir, strconv.Itoa(files))
		if err := os.WriteFile(file, out.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	selection := []string{"select"}
	for field := 1; field <= fields; field++ {
		selection = append(selection, step("index", step("fetch", strconv.Itoa(field))))
	}
	candidates := step(selection...)
	odd, even := step("period", "-part", "1", "-of", "2", candidates), step("period", "-part", "2", "-of", "2", candidates)
	variables := step("rank", odd, even)

	var report strings.Builder
	if err := run([]string{"check", "-fields", strconv.Itoa(fields), variables}, &report); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(report.String(), "all 0 ") {
		t.Errorf("nothing was planted: %s", &report)
	}
	for name, wrong := range map[string][]string{"half of the stars": {step("rank", odd)}, "flickering stars": {odd, even}} {
		if run(append([]string{"check", "-fields", strconv.Itoa(fields)}, wrong...), io.Discard) == nil {
			t.Errorf("check accepts a list with %s", name)
		}
	}
}

func TestStetsonJ(t *testing.T) {
	// Each residual is one error, so J is ±√(n / (n − 1)).
	together := []visit{{G: 1, R: 1, Error: 1}, {G: -1, R: -1, Error: 1}}
	opposed := []visit{{G: 1, R: -1, Error: 1}, {G: -1, R: 1, Error: 1}}
	if a, b := stetsonJ(together), stetsonJ(opposed); math.Abs(a-math.Sqrt2) > 1e-12 || a != -b {
		t.Errorf("J is %g and %g, want ±√2", a, b)
	}
}

func TestLombScargleExplainsAllOfASinusoid(t *testing.T) {
	curve := star{}.observe(50)
	for i := range curve {
		curve[i].G = 3 * math.Sin(2*math.Pi*0.7*curve[i].Day+1)
	}
	if power := lombScargle(curve, 0, 0.7); math.Abs(power-1) > 1e-9 {
		t.Errorf("the power is %g, want 1", power)
	}
}
