package purge

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/display/terminal"
)

// Print lists each VM that is to be removed, and sums up those that are spared.
func Print(w io.Writer, vms []VM) error {
	var page terminal.Page
	if Count(vms, Abandoned) > 0 {
		page.Line("To be removed, with whatever runs on them:")
		page.Row("VM", "POOL", "INSTALLATION", "STATE DIRECTORY")
		for _, vm := range vms {
			if vm.Fate == Abandoned {
				page.Row(vm.Name, cmp.Or(vm.Pool, "-"), vm.Installation, cmp.Or(vm.State, "unknown, so it may be in use"))
			}
		}
	}
	listLoans(&page, vms, Abandoned, "Of those, these are people's, and their disks will be lost:")
	listLoans(&page, vms, Lent, "Left alone, as people's leases. On EC2 their disks cost money. To remove one with its disks, give it to --loan:")
	if Count(vms, InUse) > 0 {
		page.Line("Left alone, since a run or service is using them. Stop it, and it releases them:")
		sumUp(&page, vms, InUse, func(vm VM) string { return vm.State })
	}
	if Count(vms, Foreign) > 0 {
		page.Line("Left alone, as other installations'. If one is yours, give its --state or, if that is lost, --installation:")
		sumUp(&page, vms, Foreign, func(vm VM) string { return vm.Installation })
	}
	return page.Print(w)
}

func listLoans(page *terminal.Page, vms []VM, fate Fate, heading string) {
	loans := slices.DeleteFunc(slices.Clone(vms), func(vm VM) bool { return vm.Loan == "" || vm.Fate != fate })
	if len(loans) > 0 {
		page.Line(heading)
	}
	for _, vm := range loans {
		page.Row(vm.Loan)
	}
}

func sumUp(page *terminal.Page, vms []VM, fate Fate, group func(VM) string) {
	pools := map[string][]string{}
	for _, vm := range vms {
		if vm.Fate == fate {
			pools[group(vm)] = append(pools[group(vm)], vm.Pool)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		in := slices.Compact(slices.Sorted(slices.Values(pools[name])))
		page.Row(name, terminal.Count(len(pools[name]), "VM")+" in "+strings.Join(in, ", "))
	}
}
