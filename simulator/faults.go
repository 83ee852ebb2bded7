package simulator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/providers/simulated"
)

// Faults are the ways in which the world departs from the plan. The zero Faults has none.
type Faults struct {
	simulated.Faults
	// TaskFailure is the chance that an attempt fails part of the way through, and Straggler the
	// chance that it takes two to four times as long.
	TaskFailure, Straggler float64
	// Noise is the standard deviation of the logarithm of each runtime. It leaves their mean alone.
	Noise float64
}

type dial struct {
	name  string
	value *float64
	most  float64
}

func (f *Faults) dials() []dial {
	// With no capacity ever, a job would wait for ever.
	return []dial{
		{"slow-boot", &f.SlowBoot, 1}, {"failed-boot", &f.FailedBoot, 1}, {"no-capacity", &f.NoCapacity, 0.99},
		{"vm-loss", &f.Loss, 3600}, {"task-failure", &f.TaskFailure, 1}, {"straggler", &f.Straggler, 1}, {"noise", &f.Noise, 3},
	}
}

// FaultNames lists the names that Set takes.
func FaultNames() string {
	var names []string
	for _, d := range new(Faults).dials() {
		names = append(names, d.name)
	}
	return strings.Join(names, ", ")
}

// Set reads a list such as "straggler=0.05,vm-loss=0.2".
func (f *Faults) Set(list string) error {
	dials := f.dials()
	for item := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(item, "=")
		name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
		i := slices.IndexFunc(dials, func(d dial) bool { return d.name == name })
		if i < 0 {
			return fmt.Errorf("unknown fault %q: use %s", name, FaultNames())
		}
		value, err := units.ParseNumber(text)
		if err != nil || value < 0 || value > dials[i].most {
			return fmt.Errorf("%s needs a value from 0 to %g, as in %s=0.1", name, dials[i].most, name)
		}
		*dials[i].value = value
	}
	return nil
}
