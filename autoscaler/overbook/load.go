package overbook

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/spillway/spillway/jobs"
)

// A Dimension is one of the things that a host can run out of.
type Dimension int

// CPU is in cores, Memory in bytes, and IO in bytes a second, disk and network together.
const (
	CPU Dimension = iota
	Memory
	IO
	dimensions
)

// A Load is an amount in each dimension.
type Load [dimensions]float64

func loadOf(r jobs.Resources, io float64) Load {
	return Load{CPU: float64(r.CPUs), Memory: float64(r.Memory), IO: io}
}

func (l *Load) add(other Load, times float64) {
	for d := range l {
		l[d] += times * other[d]
	}
}

func (d Dimension) words(amount float64) string {
	switch d {
	case CPU:
		return humanize.FtoaWithDigits(amount, 1) + " cores"
	case Memory:
		return humanize.IBytes(uint64(max(amount, 0))) + " of memory"
	default:
		return fmt.Sprintf("%s/s of I/O", humanize.Bytes(uint64(max(amount, 0))))
	}
}
