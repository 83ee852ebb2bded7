package timeline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/spillway/spillway/autoscaler/trace"
)

// groupRuns finds each run's VM.
func (b *builder) groupRuns() error {
	byID := make(map[string]int, len(b.VMs))
	for i, vm := range b.VMs {
		byID[vm.ID] = i
	}
	b.vmOf, b.endings = make([]int, len(b.trace.Runs)), make([][]int, len(b.VMs))
	for i, run := range b.trace.Runs {
		vm, found := byID[run.VM]
		if !found {
			return fmt.Errorf("task %q ran on %q, which the trace does not list", run.Task, run.VM)
		}
		b.vmOf[i], b.endings[vm] = vm, append(b.endings[vm], i)
	}
	for _, runs := range b.endings {
		slices.SortFunc(runs, b.byEnd)
	}
	return nil
}

// byEnd orders runs strictly, even those that take no time.
func (b *builder) byEnd(x, y int) int {
	return cmp.Or(cmp.Compare(b.trace.Runs[x].End, b.trace.Runs[y].End), cmp.Compare(x, y))
}

func (b *builder) byStart(x, y int) int {
	return cmp.Or(cmp.Compare(b.trace.Runs[x].Start, b.trace.Runs[y].Start), b.byEnd(x, y))
}

func (b *builder) listAttempts() {
	n := len(b.trace.Runs)
	b.indexOf = slices.Repeat([]int{none}, n)
	b.Attempts = Attempts{
		Task: make([]string, n), Job: make([]int, n), Kind: make([]int, n), VM: make([]int, n), Lane: make([]int, n),
		CPUs: make([]int, n), Start: make([]float64, n), End: make([]float64, n), Outcome: make([]trace.Outcome, n),
	}
	kinds, first := b.listKinds(), 0
	for v := range b.VMs {
		b.VMs[v].First = first
		b.fillVM(v, kinds)
		first += b.VMs[v].Count
	}
}

// listKinds merges the jobs' kinds by name, and returns each job's as indexes in Kinds.
func (b *builder) listKinds() [][]int {
	byName, byJob := map[string]int{}, make([][]int, len(b.graphs))
	for j, g := range b.graphs {
		for _, name := range g.Kinds() {
			if _, found := byName[name]; !found {
				byName[name], b.Kinds = len(b.Kinds), append(b.Kinds, name)
			}
			byJob[j] = append(byJob[j], byName[name])
		}
	}
	return byJob
}

// fillVM lists a VM's attempts, each in the first lanes that are free when it starts.
func (b *builder) fillVM(v int, kinds [][]int) {
	vm, a, endings := &b.VMs[v], &b.Attempts, b.endings[v]
	cores := make(lanes, vm.CPUs)
	for _, r := range slices.SortedFunc(slices.Values(endings), b.byStart) {
		run := &b.trace.Runs[r]
		for ; b.indexOf[endings[0]] != none && b.trace.Runs[endings[0]].End <= run.Start+slack; endings = endings[1:] {
			ended := b.indexOf[endings[0]]
			cores.free(a.Lane[ended], a.CPUs[ended])
		}
		g, i := b.graphs[run.Job], vm.First+vm.Count
		cpus := max(1, int(g.Spec(run.Node).CPUs))
		a.Task[i], a.Job[i], a.Kind[i], a.Outcome[i] = run.Task, run.Job, kinds[run.Job][g.Kind(run.Node)], run.Outcome
		a.VM[i], a.Lane[i], a.CPUs[i] = v, cores.take(cpus), cpus
		a.Start[i], a.End[i] = millis(run.Start), millis(run.End)
		b.indexOf[r] = i
		vm.Count++
		vm.Busy += (run.End - run.Start) * float64(cpus)
	}
	vm.Lanes = len(cores)
}

// lanes has a byte for each lane of a VM, which is zero while the lane is free.
type lanes []byte

// take occupies n lanes side by side, adding some if it must, and returns the first.
func (l *lanes) take(n int) int {
	gap := make([]byte, n)
	first := bytes.Index(*l, gap)
	if first < 0 {
		first = len(bytes.TrimRight(*l, "\x00"))
		*l = append((*l)[:first], gap...)
	}
	for i := range n {
		(*l)[first+i] = 1
	}
	return first
}

func (l *lanes) free(first, n int) { clear((*l)[first : first+n]) }
