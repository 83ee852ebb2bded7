package source_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

func Example() {
	file := &source.File{Path: "night.DAG.gz", Text: []byte("one\ntwo\nthree\n")}
	fmt.Println(file.Stem(), file.Ext(), file.At(8), file.At(3), file.At(4))
	// Output: night .dag night.DAG.gz:3 night.DAG.gz:1 night.DAG.gz:2
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadDecodes(t *testing.T) {
	for data, want := range map[string]string{
		"":                       "",
		"é\n":                    "é\n",
		"\xef\xbb\xbfé\n":        "é\n",
		"\xff\xfe\xe9\x00\n\x00": "é\n",
		"\xfe\xff\x00\xe9\x00\n": "é\n",
		"caf\xe9\n":              "caf\xe9\n",
	} {
		for _, stored := range [][]byte{[]byte(data), gzipped(t, []byte(data))} {
			if file, err := source.Read(saved(t, stored)); err != nil || string(file.Text) != want {
				t.Errorf("%q gives %v, %v; want %q", stored, file, err, want)
			}
		}
	}
}

func TestReadRefuses(t *testing.T) {
	huge, mebibyte := saved(t, nil), gzipped(t, make([]byte, 1<<20))
	if err := os.Truncate(huge, source.MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, cause := range map[string]string{
		huge:                                  "limit of 512 MiB",
		saved(t, bytes.Repeat(mebibyte, 513)): "limit of 512 MiB",
		saved(t, mebibyte[:100]):              "unexpected EOF",
		huge + ".missing":                     "no such file",
		t.TempDir():                           "is a directory",
	} {
		_, err := source.Read(path)
		if bad, ok := errors.AsType[*jobs.Error](err); !ok || bad.At.File != path || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q at %s", err, cause, path)
		}
	}
}
