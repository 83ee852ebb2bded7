package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// leeway is for noise, and for the caches that a larger input no longer fits in.
const leeway = 1.3

var legend = fmt.Sprintf("Growth is the power of n between the two largest sizes. ! marks over %v times what n log n allows.\n", leeway)

// table is in Markdown.
func table(rows []row) string {
	var b strings.Builder
	b.WriteString("| Benchmark | n | At n / 100 | At n / 10 | At n | Growth | Also, at n |\n" + strings.Repeat("| --- ", 7) + "|\n")
	for _, r := range rows {
		times, largest, size := slices.Repeat([]string{""}, max(0, 3-len(r.points))), r.points[len(r.points)-1], ""
		for _, p := range r.points {
			times = append(times, duration(p.seconds))
		}
		if largest.size > 0 {
			size = humanize.Commaf(largest.size)
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n", r.name, size, strings.Join(times, " | "), r.growth(), strings.Join(largest.others, ", "))
	}
	return b.String() + "\n" + legend
}

func (r row) growth() string {
	if len(r.points) < 2 {
		return ""
	}
	small, large := r.points[len(r.points)-2], r.points[len(r.points)-1]
	larger, slower := large.size/small.size, large.seconds/small.seconds
	power := fmt.Sprintf("%.2f", math.Log(slower)/math.Log(larger))
	if slower > leeway*larger*math.Log(large.size)/math.Log(small.size) {
		return power + " !"
	}
	return power
}

func duration(seconds float64) string {
	if seconds >= 1 || seconds == 0 {
		return digits(seconds) + " s"
	}
	value, prefix := humanize.ComputeSI(seconds)
	return digits(value) + " " + prefix + "s"
}

// digits keeps the three that matter.
func digits(x float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64)
	return humanize.Commaf(rounded)
}
