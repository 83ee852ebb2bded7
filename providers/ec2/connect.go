package ec2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"github.com/spillway/spillway/providers"
)

// EC2 lets an account launch LaunchBurst VMs at once in a region, and LaunchRate a second after that.
const (
	LaunchBurst = 5
	LaunchRate  = 2
)

const (
	maxAttempts    = 5
	attemptTimeout = 30 * time.Second
)

// connect loads the SDK's configuration, and adds our pace and our rules for retries.
func connect(ctx context.Context, s Settings) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile), config.WithLogger(logging.Nop{}))
	if err != nil {
		return cfg, misconfigured("reading the AWS configuration: %v", err)
	}
	if cfg.Region == "" {
		return cfg, misconfigured("no AWS region: set the pool's region, or AWS_REGION")
	}
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok || cfg.HTTPClient == nil {
		cfg.HTTPClient = cmp.Or(client, awshttp.NewBuildableClient()).WithTimeout(attemptTimeout)
	}
	if cache, ok := cfg.Credentials.(*aws.CredentialsCache); ok {
		cfg.Credentials = &credentials{CredentialsCache: cache}
	}
	cfg.Retryer = func() aws.Retryer { return retryer(cmp.Or(s.Lag, usualLag) / 6) }
	shared, _ := accounts.LoadOrStore(account{aws.ToString(cfg.BaseEndpoint), cfg.Region, s.Profile}, newBuckets())
	cfg.APIOptions = append(cfg.APIOptions, func(stack *middleware.Stack) error {
		// After the retry loop, so that every attempt is counted, and before signing, which dates it.
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Pace", shared.(buckets).pace), "Retry", middleware.After)
	})
	return cfg, nil
}

func retryer(longestPause time.Duration) aws.Retryer {
	// A full zone answers with status 500, which the SDK would retry while another zone has room.
	final := retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
		if errors.Is(explain(err), providers.ErrNoCapacity) || errors.Is(err, ErrCredentials) {
			return aws.FalseTernary
		}
		return aws.UnknownTernary
	})
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.MaxBackoff, o.RateLimiter = maxAttempts, longestPause, ratelimit.None
		o.Retryables = append([]retry.IsErrorRetryable{final}, o.Retryables...)
	})
}

// credentials marks the failures to get any, which the SDK gives no type.
type credentials struct {
	*aws.CredentialsCache
	worked atomic.Bool
}

// Retrieve implements aws.CredentialsProvider.
func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsCache.Retrieve(ctx)
	_, offline := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		c.worked.Store(true)
	case ctx.Err() == nil && (!offline || !c.worked.Load()): // a renewal that the network cut may yet succeed
		err = fmt.Errorf("%w: %w", ErrCredentials, err)
	}
	return found, err
}

// EC2 throttles an account in a region, so the pools there share their buckets.
type account struct{ endpoint, region, profile string }

var accounts sync.Map // account → buckets

// buckets mirror those in the EC2 Developer Guide's "Request throttling", by call. Reads share that of "".
type buckets map[string]*rate.Limiter

func newBuckets() buckets {
	return buckets{
		"RunInstances": rate.NewLimiter(LaunchRate, LaunchBurst), "StartInstances": rate.NewLimiter(LaunchRate, LaunchBurst),
		"StopInstances": rate.NewLimiter(5, 50), "TerminateInstances": rate.NewLimiter(5, 100),
		"CreateTags": rate.NewLimiter(10, 100), "": rate.NewLimiter(20, 100),
	}
}

func (b buckets) pace(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	if cmp.Or(b[awsmiddleware.GetOperationName(ctx)], b[""]).Wait(ctx) != nil {
		err := cmp.Or(ctx.Err(), fmt.Errorf("%w: too many calls are waiting for their turn", providers.ErrThrottled))
		return middleware.FinalizeOutput{}, middleware.Metadata{}, err
	}
	return next.HandleFinalize(ctx, in)
}
