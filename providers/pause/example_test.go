package pause_test

import (
	"context"
	"fmt"
	"time"

	"github.com/spillway/spillway/providers/pause"
)

func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	fmt.Println(pause.For(ctx, pause.Jittered(time.Millisecond)))
	cancel()
	fmt.Println(pause.For(ctx, time.Hour))
	// Output:
	// true
	// false
}
