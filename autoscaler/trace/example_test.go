package trace_test

import (
	"encoding/json"
	"fmt"

	"github.com/spillway/spillway/autoscaler/trace"
)

// A file written by --trace reads back as a Trace.
func Example() {
	var t trace.Trace
	_ = json.Unmarshal([]byte(`{"runs": [{"task": "t1", "vm": "vm-1", "start": 60, "end": 135, "outcome": "done"}]}`), &t)
	run := t.Runs[0]
	fmt.Println(run.Task, "took", run.End-run.Start, "seconds:", run.Outcome == trace.Done)
	// Output: t1 took 75 seconds: true
}
