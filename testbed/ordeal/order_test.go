//go:build ordeal && linux

package ordeal

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

const (
	ampleBudget = 1e6
	tightBudget = 7.0 // the self-destruct delay, and less than the job needs
)

// taskScript is run with a worker's process id, a time to sleep, and the names of its parents' outputs.
// It writes in the diary what it was given, and makes an output that tells its run from any other.
const taskScript = `
worker=$1 seconds=$2 && shift 2
note() { read now _ </proc/uptime; echo "$1,$SPILLWAY_TASK,$$,$worker,$now,$given" >>LAB/diary; }
for file; do read run <$file || exit; given=$given$file=$run+; done
note began
sleep $seconds
echo $$ >$SPILLWAY_TASK
note ended
`

// An order is a job, and all that is needed to check it.
type order struct {
	id, name string
	budget   float64
	tasks    []task
}

type task struct {
	id      string
	parents []int
	paid    bool
	// output is unset for a task that its children may follow before its end is on disk.
	output  bool
	seconds float64
}

func newOrder(name string, random *rand.Rand) order {
	o := order{name: name, budget: ampleBudget}
	for i := range 4 + random.IntN(12) {
		t := task{id: fmt.Sprint(name, ".t", i), paid: random.IntN(4) == 0, output: random.IntN(3) > 0, seconds: random.Float64() / 5}
		for range min(i, random.IntN(4)) {
			if parent := random.IntN(i); !slices.Contains(t.parents, parent) {
				t.parents = append(t.parents, parent)
			}
		}
		o.tasks = append(o.tasks, t)
	}
	if last := &o.tasks[len(o.tasks)-1]; random.IntN(8) == 0 {
		o.budget, last.paid, last.seconds = tightBudget, true, tightBudget
	}
	return o
}

func (o order) text() string {
	text := fmt.Sprintf("name: %s\nbudget: %f\ntasks:\n", o.name, o.budget)
	for _, t := range o.tasks {
		var needs, reads, outputs string
		for _, p := range t.parents {
			if needs += o.tasks[p].id + ", "; o.tasks[p].output {
				reads += " " + o.tasks[p].id
			}
		}
		run, cpus := fmt.Sprintf("sh LAB/task $PPID %.3f%s", t.seconds, reads), 1
		if t.paid {
			cpus = 2
		}
		if outputs = t.id; !t.output {
			run, outputs = run+" && rm "+t.id, ""
		}
		text += fmt.Sprintf("- {id: %s, needs: [%s], run: '%s', outputs: [%s], cpus: %d, retries: 0, runtime: 0.1s}\n", t.id, needs, run, outputs, cpus)
	}
	return text
}

func (o order) expectWithinBudget(l *lab.Lab, job client.Job) {
	if job.Spent > o.budget+1e-6 {
		l.T.Errorf("job %s has spent %v of %v", o.name, job.Spent, o.budget)
	}
}
