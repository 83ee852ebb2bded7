package formats_test

import (
	"fmt"

	"github.com/spillway/spillway/jobs/formats"
)

func Example() {
	job, err := formats.Read("testdata/night.txt", "")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(job.Name, job.Tasks[0].Len())
	// Output: night 2
}
