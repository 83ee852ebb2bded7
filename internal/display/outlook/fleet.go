package outlook

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/spillway/spillway/autoscaler/trace"
	"github.com/spillway/spillway/internal/display/terminal"
	"github.com/spillway/spillway/jobs/units"
)

// A Use is what became of one type of VM.
type Use struct {
	Pool  string  `json:"pool"`
	Type  string  `json:"type"`
	Spot  bool    `json:"spot,omitempty"`
	VMs   int     `json:"vms"`
	Peak  int     `json:"peak"`
	Hours float64 `json:"hours"`
	Cost  float64 `json:"cost"`
	Steps []Step  `json:"steps"`
}

// A Step is how many VMs exist from a time on.
type Step struct {
	At  float64 `json:"at"`
	VMs int     `json:"vms"`
}

// fleetOf lists the private types first.
func fleetOf(t *trace.Trace) []Use {
	fleet := []Use{}
	for _, vm := range t.VMs {
		i := slices.IndexFunc(fleet, func(u Use) bool { return u.Pool == vm.Pool && u.Type == vm.Type && u.Spot == vm.Spot })
		if i < 0 {
			i, fleet = len(fleet), append(fleet, Use{Pool: vm.Pool, Type: vm.Type, Spot: vm.Spot})
		}
		u := &fleet[i]
		u.VMs, u.Hours, u.Cost = u.VMs+1, u.Hours+(vm.Released-vm.Requested)/3600, u.Cost+vm.Cost
		u.Steps = append(u.Steps, Step{vm.Requested, 1}, Step{vm.Released, -1})
	}
	for i := range fleet {
		fleet[i].accumulate()
	}
	slices.SortStableFunc(fleet, func(a, b Use) int {
		if aFree, bFree := a.Cost == 0, b.Cost == 0; aFree != bFree {
			return cmp.Compare(a.Cost, b.Cost)
		}
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Type, b.Type))
	})
	return fleet
}

// accumulate turns changes into counts.
func (u *Use) accumulate() {
	changes := u.Steps
	slices.SortFunc(changes, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
	u.Steps = nil
	count := 0
	for i, change := range changes {
		if count += change.VMs; i+1 == len(changes) || changes[i+1].At > change.At {
			u.Steps, u.Peak = append(u.Steps, Step{change.At, count}), max(u.Peak, count)
		}
	}
}

const chartWidth = 32

type page struct{ terminal.Page }

func (p *page) fleet(fleet []Use, end float64) {
	if len(fleet) == 0 {
		return
	}
	p.Heading("Fleet")
	p.Row("pool", "type", "peak", "VM time", "cost", fmt.Sprintf("0%*s", chartWidth-1, units.FormatDuration(end)))
	for _, u := range fleet {
		name := u.Type
		if u.Spot {
			name += " (spot)"
		}
		p.Row(u.Pool, name, fmt.Sprint(u.Peak), units.FormatDuration(u.Hours*3600), units.FormatMoney(u.Cost), u.chart(end))
	}
}

// chart draws the VMs that exist in the middle of each slice of time, against the peak.
func (u Use) chart(end float64) string {
	bars := []rune("·▁▂▃▄▅▆▇█")
	line := make([]rune, chartWidth)
	next, count := 0, 0
	for i := range line {
		for ; next < len(u.Steps) && u.Steps[next].At <= end*(float64(i)+0.5)/chartWidth; next++ {
			count = u.Steps[next].VMs
		}
		line[i] = bars[int(math.Ceil(float64(count*(len(bars)-1))/float64(max(u.Peak, 1))))]
	}
	return string(line)
}
