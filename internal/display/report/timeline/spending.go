package timeline

import "math"

// spendingSteps is more than a chart has pixels.
const spendingSteps = 1000

// spending spreads each VM's cost over its life by its pool's billing steps, and charges egress
// when the task that made the files ends. If other jobs paid for part of the VMs, all is scaled down.
func (b *builder) spending() []float64 {
	spent := make([]float64, spendingSteps+1)
	for v := range b.VMs {
		b.addRent(spent, v)
	}
	for _, run := range b.trace.Runs {
		spent[b.stepAfter(run.End)] += run.Egress
	}
	for i := range spendingSteps {
		spent[i+1] += spent[i]
	}
	if total := spent[spendingSteps]; total > b.Cost {
		for i := range spent {
			spent[i] = min(b.Cost, spent[i]*(b.Cost/total))
		}
	}
	spent[spendingSteps] = b.Cost
	return spent
}

// addRent adds to each step what a VM was billed during it.
func (b *builder) addRent(steps []float64, v int) {
	vm, billing := &b.VMs[v], b.pool(v).Billing
	life := vm.Released - vm.Requested
	paid, last := 0.0, b.stepAfter(vm.Released)
	for i := b.stepAfter(vm.Requested); i < last && vm.Cost > 0; i++ {
		age := max(slack, b.End*float64(i)/spendingSteps-vm.Requested)
		due := vm.Cost * billing.Billed(age) / billing.Billed(life)
		steps[i], paid = steps[i]+due-paid, due
	}
	steps[last] += vm.Cost - paid
}

// stepAfter returns the first step that is not before a time.
func (b *builder) stepAfter(time float64) int {
	if time <= 0 {
		return 0
	}
	return int(min(spendingSteps, math.Ceil(time/b.End*spendingSteps)))
}
