// Benchtable copies the output of go test -bench, and ends it with a table of each benchmark's
// time at each size, and of how fast that grows. It fails if a benchmark did.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	cpu := flag.Bool("cpu", false, "give processor time, which means more on a busy machine")
	flag.Parse()
	unit := elapsed
	if *cpu {
		unit = processor
	}
	rows, err := read(io.TeeReader(os.Stdin, os.Stdout), unit)
	fmt.Print("\n", table(rows))
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchtable:", err)
		os.Exit(1)
	}
}
