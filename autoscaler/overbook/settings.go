package overbook

import (
	"cmp"
	"fmt"
	"slices"
)

// A Strategy is a rule of admission.
type Strategy string

// Min, Max and Avg never overbook, like None, and book that many of an elastic service's VMs.
const (
	Forecast Strategy = "forecast"
	Paper    Strategy = "paper"
	None     Strategy = "none"
	Min      Strategy = "min"
	Max      Strategy = "max"
	Avg      Strategy = "avg"
)

// DefaultRisk is the share of host time that may be overloaded, unless the operator says.
const DefaultRisk = 0.01

// Settings are the operator's choices. A field left at zero takes its default.
type Settings struct {
	Strategy Strategy // Forecast
	// Risk is the share of host time that Forecast may let be overloaded.
	Risk float64
	// Memory allows memory to be overbooked too.
	Memory bool
	// Step is the seconds between the points of a host's history: 300.
	Step float64
	// Stale is the age in seconds past which a sample says nothing of the present: three steps.
	Stale float64
}

// Validate reports a choice that makes no sense.
func (s Settings) Validate() error {
	s = s.withDefaults()
	switch {
	case !slices.Contains([]Strategy{Forecast, Paper, None, Min, Max, Avg}, s.Strategy):
		return fmt.Errorf("the strategy is forecast, paper, none, min, max or avg, not %q", s.Strategy)
	case !(s.Risk > 0 && s.Risk <= 0.5):
		return fmt.Errorf("the risk is a share of the time, above 0 and at most 0.5, such as 0.01 for 1%%, not %v", s.Risk)
	case !(s.Step > 0 && s.Stale > 0):
		return fmt.Errorf("the step and the age at which data is stale must be above 0, not %v and %v", s.Step, s.Stale)
	}
	return nil
}

func (s Settings) withDefaults() Settings {
	s.Strategy = cmp.Or(s.Strategy, Forecast)
	s.Risk = cmp.Or(s.Risk, DefaultRisk)
	s.Step = cmp.Or(s.Step, 300)
	s.Stale = cmp.Or(s.Stale, 3*s.Step)
	return s
}

// overbooks tells whether more of a dimension may be booked than there is.
func (s Settings) overbooks(d Dimension) bool {
	return (s.Strategy == Forecast || s.Strategy == Paper) && (d != Memory || s.Memory)
}

// levelMemory is the seconds over which a VM's present level is taken.
func (s Settings) levelMemory() float64 { return 6 * min(s.Step, 300) }
