// Package ec2 rents VMs from Amazon EC2.
//
// EC2 is eventually consistent, and a launch whose answer is lost may still have happened. A
// Provider hides both: it remembers what it has started and stopped, and repeats a launch with the
// same client token until it knows the outcome.
package ec2

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

// Settings say where and how a pool's VMs are made. Every one is optional.
type Settings struct {
	Region  string // by default that of the environment or the profile
	Profile string // in ~/.aws; by default the SDK's chain of credentials
	// Image is an AMI's id, or the path of an SSM parameter that holds one. The default is Amazon
	// Linux 2023 for each type's architecture.
	Image           string
	Subnets         []string // ids, tried in order; by default those of the default VPC
	SecurityGroups  []string // ids; by default the VPC's default group
	KeyName         string
	InstanceProfile string // a name or an ARN
	Disk            int64  // bytes of root volume; by default 30 GiB, or the image's size if larger
	// Lag is how long EC2 is given to show a new instance; by default 30 s. All waits scale with it.
	Lag time.Duration
}

const usualLag = 30 * time.Second

// grace is how long an instance that EC2 does not show is still believed in.
func (s *Settings) grace() time.Duration { return 10 * s.Lag }

func (s *Settings) validate() error {
	if s.Image != "" && !strings.HasPrefix(s.Image, "ami-") && !strings.HasPrefix(s.Image, "/") {
		return misconfigured("the image %q is neither an id (ami-…) nor the path of an SSM parameter (/…)", s.Image)
	}
	for _, id := range s.Subnets {
		if !strings.HasPrefix(id, "subnet-") {
			return misconfigured("give the subnet %q by its id (subnet-…)", id)
		}
	}
	for _, id := range s.SecurityGroups {
		if !strings.HasPrefix(id, "sg-") {
			return misconfigured("give the security group %q by its id (sg-…)", id)
		}
	}
	if s.Disk < 0 || s.Disk > largestDisk {
		return misconfigured("the disk must be between 0 and 64 TiB")
	}
	return nil
}

// A Provider is one pool of one installation. It implements providers.Remote.
type Provider struct {
	owner    Owner
	nameTag  string // VMTag, or LoanTag within a Lender
	settings Settings
	aws      aws.Config
	ec2      *api
	// settled is when whatever an earlier process launched should have come into view.
	settled time.Time

	ledger   ledger
	soldOut  refusals
	subnets  memo[[]subnet]
	machines memo[machine] // by the type's name
}

var _ providers.Remote = (*Provider)(nil)

// Open returns the provider of an owner's VMs. It reads the AWS configuration and calls nothing.
func Open(ctx context.Context, owner Owner, s Settings) (*Provider, error) {
	if owner.Installation == "" || owner.Pool == "" {
		return nil, misconfigured("VMs need an installation and a pool to be tagged with")
	}
	if err := s.validate(); err != nil {
		return nil, err
	}
	s.Lag = cmp.Or(s.Lag, usualLag)
	cfg, err := connect(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Provider{
		owner: owner, nameTag: VMTag, settings: s, aws: cfg, ec2: newAPI(cfg), settled: time.Now().Add(s.Lag),
		ledger: ledger{grace: s.grace(), vms: map[string]*record{}, stopped: map[string]time.Time{}},
	}, nil
}

// Region is where the VMs are, whether it was set or found.
func (p *Provider) Region() string { return p.aws.Region }

// pause waits between two looks at something that EC2 has yet to show.
func (p *Provider) pause(ctx context.Context) error {
	if !pause.For(ctx, p.settings.Lag/15) {
		return fmt.Errorf("waiting for EC2 to show the instance: %w", ctx.Err())
	}
	return nil
}
