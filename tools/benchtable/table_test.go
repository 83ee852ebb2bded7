package main

import (
	"strings"
	"testing"
)

const output = `pkg: example.org/x/sort
BenchmarkSort/merge/n=10-2     	 100	      1000 ns/op	 500 cpu-ns/op
BenchmarkSort/merge/n=100-2    	 100	     20000 ns/op	 5000 cpu-ns/op
BenchmarkSort/merge/n=1000-2   	 100	    300000 ns/op	 12.345 MB-held	 50000 cpu-ns/op
BenchmarkSort/n=100/bubble     	   1	  20000000 ns/op
BenchmarkSort/n=1000/bubble-2    	   1	2000000000 ns/op
BenchmarkStart-2               	   1	   1234567 ns/op
PASS
`

func TestTable(t *testing.T) {
	for unit, want := range map[string][]string{
		elapsed: {
			"| sort Sort/merge | 1,000 | 1 µs | 20 µs | 300 µs | 1.18 | 12.3 MB-held |",
			"| sort Sort/bubble | 1,000 |  | 20 ms | 2 s | 2.00 ! |  |",
			"| sort Start |  |  |  | 1.23 ms |  |  |",
		},
		processor: {"| 500 ns | 5 µs | 50 µs | 1.00 |", "| 20 ms | 2 s |"},
	} {
		rows, err := read(strings.NewReader(output), unit)
		for _, line := range want {
			if got := table(rows); err != nil || !strings.Contains(got, line) {
				t.Errorf("got %v and\n%s\nwant %s", err, got, line)
			}
		}
	}
}

func TestAFailedOrEmptyRunIsAnError(t *testing.T) {
	for _, text := range []string{output + "FAIL\texample.org/x/other [build failed]\n", "PASS\n"} {
		if _, err := read(strings.NewReader(text), elapsed); err == nil {
			t.Errorf("no error for %q", text)
		}
	}
}
