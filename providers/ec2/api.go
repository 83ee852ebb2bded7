package ec2

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// api holds the calls that we make, and not the client. Once a client can be reached from an
// interface, as through a Provider's field or the SDK's paginators, a program that uses templates
// links all of its many hundred calls: tens of megabytes that every VM would download.
type api struct {
	CreateTags               call[ec2.CreateTagsInput, ec2.CreateTagsOutput]
	DescribeKeyPairs         call[ec2.DescribeKeyPairsInput, ec2.DescribeKeyPairsOutput]
	StartInstances           call[ec2.StartInstancesInput, ec2.StartInstancesOutput]
	StopInstances            call[ec2.StopInstancesInput, ec2.StopInstancesOutput]
	DescribeImages           call[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	DescribeInstances        call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	DescribeInstanceTypes    call[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
	DescribeSpotPriceHistory call[ec2.DescribeSpotPriceHistoryInput, ec2.DescribeSpotPriceHistoryOutput]
	DescribeSubnets          call[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	GetConsoleOutput         call[ec2.GetConsoleOutputInput, ec2.GetConsoleOutputOutput]
	RunInstances             call[ec2.RunInstancesInput, ec2.RunInstancesOutput]
	TerminateInstances       call[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]
}

type call[In, Out any] = func(context.Context, *In, ...func(*ec2.Options)) (*Out, error)

func newAPI(cfg aws.Config) *api {
	c := ec2.NewFromConfig(cfg)
	return &api{
		c.CreateTags, c.DescribeKeyPairs, c.StartInstances, c.StopInstances,
		c.DescribeImages, c.DescribeInstances, c.DescribeInstanceTypes, c.DescribeSpotPriceHistory,
		c.DescribeSubnets, c.GetConsoleOutput, c.RunInstances, c.TerminateInstances,
	}
}

// collect repeats a query, moving its token on, and returns the items of every page or an error and none.
func collect[In, Out, Options, Item any](
	ctx context.Context, ask func(context.Context, *In, ...func(*Options)) (*Out, error),
	query *In, token **string, read func(*Out) (items []Item, next *string),
) ([]Item, error) {
	var all []Item
	for {
		page, err := ask(ctx, query)
		if err != nil {
			return nil, explain(err)
		}
		items, next := read(page)
		if all, *token = append(all, items...), next; aws.ToString(next) == "" {
			return all, nil
		}
	}
}

// memoLife lets a service that runs for months follow an image that is patched or replaced.
const memoLife = time.Hour

// A memo keeps what has been looked up, so that a burst of launches asks once. Failures are not kept.
type memo[V any] struct {
	mu     sync.Mutex
	values map[string]V
	until  time.Time
}

func (m *memo[V]) get(key string, lookUp func() (V, error)) (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().After(m.until) {
		m.values, m.until = map[string]V{}, time.Now().Add(memoLife)
	}
	if v, ok := m.values[key]; ok {
		return v, nil
	}
	v, err := lookUp()
	if err == nil {
		m.values[key] = v
	}
	return v, err
}
