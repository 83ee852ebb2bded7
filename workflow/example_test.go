package workflow_test

import (
	"fmt"
	"math"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/workflow"
)

func Example() {
	frames := []jobs.File{{Path: "frames.fits"}}
	g, err := workflow.Build(&jobs.Job{InferNeeds: true, Tasks: []jobs.Task{
		{ID: "fetch", Runtime: time.Minute, Outputs: frames},
		{ID: "stack", Runtime: 5 * time.Minute, Inputs: frames},
		{ID: "preview", Runtime: time.Minute, Inputs: frames},
		{ID: "publish", Runtime: time.Minute, Needs: []string{"stack", "preview"}},
	}})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(g.Tasks(), "tasks,", g.Edges(), "edges")
	for _, n := range g.CriticalPath(g.Runtimes(), math.Inf(1)) {
		fmt.Println(g.ID(n))
	}
	// Output:
	// 4 tasks, 4 edges
	// fetch
	// stack
	// publish
}
