package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Case is a job, how it really turns out, a cloud, and a deadline that needs the public pool.
type Case struct {
	Name             string
	Estimate, Actual *Workload
	Exact            bool
	Cloud            *Cloud
	Deadline         float64
}

// bagsAndFiles draws three bags, and reads the DAX and WfFormat 1.5 files under dir, if it is given.
func bagsAndFiles(dir string, seed uint64) ([]*Workload, error) {
	all := []*Workload{bag(300, 3000, 0.5, seed), bag(1060, 600, 0.8, seed), bag(4000, 120, 1, seed)}
	if dir == "" {
		return all, nil
	}
	for _, family := range []string{"dax", "wfformat"} {
		entries, err := os.ReadDir(filepath.Join(dir, family))
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if name := e.Name(); strings.Contains(name, ".v1.") || !strings.Contains(name, ".json") && !strings.Contains(name, ".xml") {
				continue
			}
			w, err := load(filepath.Join(dir, family, e.Name()))
			if err != nil {
				return nil, err
			}
			if len(w.Tasks) >= 40 {
				all = append(all, w)
			}
		}
	}
	return all, nil
}

// cases sets two deadlines between the shortest safe one and what the private pool needs alone.
// Jobs too small or too narrow to need the public pool are left out.
func cases(all []*Workload, exact bool, seed uint64) (list []Case) {
	for _, w := range all {
		for c := range clouds {
			for level, share := range []float64{0.15, 0.5} {
				cloud, actual, margin := &clouds[c], w, 1.0
				if !exact {
					actual, margin = w.disturbed(seed*4+uint64(2*c+level)), 1.5
				}
				shortest := margin * (cloud.Boot + slices.Max(actual.tails(cloud.fastest(), wan)))
				alone := actual.work() / cloud.privateRate()
				if alone < 2*shortest || alone < max(900, cloud.Increment) {
					continue
				}
				name := fmt.Sprintf("%s/%s/%s", w.Name, cloud.Name, []string{"tight", "loose"}[level])
				list = append(list, Case{name, w, actual, exact, cloud, math.Ceil(shortest + share*(alone-shortest))})
			}
		}
	}
	return list
}
