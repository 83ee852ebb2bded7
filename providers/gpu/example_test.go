package gpu_test

import (
	"fmt"

	"github.com/spillway/spillway/providers/gpu"
)

func Example() {
	set := gpu.NewSet("4,5,7")
	first, free, _ := set.Take(2)
	second, _, _ := set.Take(1)
	_, _, more := set.Take(1)
	free()
	third, _, _ := set.Take(1)
	fmt.Println(first, second, more, third)
	// Output: 4,5 7 false 4
}
