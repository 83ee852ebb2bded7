package openstack_test

import (
	"context"
	"fmt"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

// A request that the cloud could never take is refused before any call is made.
func Example() {
	pool := openstack.New(
		openstack.Settings{Cloud: "campus", Image: "Debian 12"},
		openstack.Owner{Installation: "4f1c09aa7be2", Pool: "lab"},
	)
	fmt.Println(pool.Start(context.Background(), providers.Request{
		Name: "worker-1", Type: providers.Type{Name: "m1.large"}, UserData: make([]byte, 50_000),
	}))
	// Output: bad configuration: the user-data has 50000 bytes and OpenStack takes 49149: shorten the pool's setup
}
