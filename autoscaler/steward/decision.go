package steward

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// A Decision is the rung that a need was met on, and the reason.
type Decision struct {
	Rung   Rung
	Reason string
}

const beforeRung = " (rung: "

// Words gives the reason, and names the rung.
func (d Decision) Words() string { return d.Reason + beforeRung + string(d.Rung) + ")" }

// DecisionIn is the inverse of Words. Other words have no Rung.
func DecisionIn(words string) Decision {
	reason, rung, _ := strings.Cut(words, beforeRung)
	return Decision{Rung(strings.TrimSuffix(rung, ")")), reason}
}

// TellRungs gives a sentence for each rung on which a job has, or had, private VMs.
func TellRungs(verb string, vms []Decision) (lines []string) {
	for _, rung := range []Rung{Free, Overbooked, Recycling, Later} {
		on := slices.DeleteFunc(slices.Clone(vms), func(d Decision) bool { return d.Rung != rung })
		if len(on) > 0 {
			lines = append(lines, fmt.Sprintf("It %s %s on the rung %q. For the first, %s.", verb, english.Plural(len(on), "private VM", ""), rung, on[0].Reason))
		}
	}
	return lines
}
