package ec2_test

import (
	"context"
	"fmt"

	"github.com/spillway/spillway/providers/ec2"
)

func ExampleOpen() {
	owner := ec2.Owner{Installation: "4f9c2a", Pool: "aws"}
	_, err := ec2.Open(context.Background(), owner, ec2.Settings{Region: "eu-west-1", SecurityGroups: []string{"workers"}})
	fmt.Println(err)
	// Output: bad configuration: give the security group "workers" by its id (sg-…)
}
