package ec2test_test

import (
	"testing"

	"github.com/spillway/spillway/providers/ec2/ec2test"
)

// Every launch works, and its answer is lost.
func ExampleCloud_Set() {
	_ = func(t *testing.T) {
		ec2test.New(t).Set(ec2test.Conditions{Hook: func(call ec2test.Call) *ec2test.Fault {
			if call.Action == "RunInstances" && call.Done {
				return &ec2test.Fault{}
			}
			return nil
		}})
	}
	// Output:
}
