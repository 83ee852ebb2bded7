package ec2

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// The tags on every instance and volume. Name is there too, but only for people, who may edit it.
const (
	InstallationTag = "spillway:installation"
	PoolTag         = "spillway:pool"
	VMTag           = "spillway:vm"
	// LoanTag is in place of VMTag on a person's VM, so that it is never taken for a worker.
	LoanTag = "spillway:loan"
)

// An Owner is whose a VM is. Pools in one region do not see each other's VMs.
type Owner struct{ Installation, Pool string }

// Owners lists, in order, who has VMs in the account and region of these settings. Opening a
// provider for one of them finds its VMs with no other record.
func Owners(ctx context.Context, s Settings) ([]Owner, error) { return owners(ctx, s, VMTag) }

// LoanOwners is like Owners, for people's VMs and OpenLender.
func LoanOwners(ctx context.Context, s Settings) ([]Owner, error) { return owners(ctx, s, LoanTag) }

func owners(ctx context.Context, s Settings, nameTag string) ([]Owner, error) {
	cfg, err := connect(ctx, s)
	if err != nil {
		return nil, err
	}
	instances, err := newAPI(cfg).instances(ctx, filter("tag-key", InstallationTag))
	var owners []Owner
	for i := range instances {
		if owner, name := identify(&instances[i], nameTag); name != "" && !ended(&instances[i]) {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, func(a, b Owner) int {
		return cmp.Or(cmp.Compare(a.Installation, b.Installation), cmp.Compare(a.Pool, b.Pool))
	})
	return slices.Compact(owners), err
}

func tag(key, value string) types.Tag { return types.Tag{Key: &key, Value: &value} }

func (o Owner) tags(more ...types.Tag) []types.TagSpecification {
	tags := append([]types.Tag{tag(InstallationTag, o.Installation), tag(PoolTag, o.Pool)}, more...)
	return []types.TagSpecification{
		{ResourceType: types.ResourceTypeInstance, Tags: tags},
		{ResourceType: types.ResourceTypeVolume, Tags: tags},
	}
}

// identify reads an instance's tags. The name is empty unless it has all three.
func identify(i *types.Instance, nameTag string) (owner Owner, name string) {
	if owner = (Owner{tagValue(i, InstallationTag), tagValue(i, PoolTag)}); owner.Installation == "" || owner.Pool == "" {
		return Owner{}, ""
	}
	return owner, tagValue(i, nameTag)
}

func tagValue(i *types.Instance, key string) string {
	for _, t := range i.Tags {
		if aws.ToString(t.Key) == key {
			return aws.ToString(t.Value)
		}
	}
	return ""
}

// look lists our instances, or those of one name, and enters them in the ledger.
func (p *Provider) look(ctx context.Context, only string) error {
	_, err := p.find(ctx, only)
	return err
}

// find is like look, and returns the instances of that name. The filters only save time: a
// filter's value is a pattern, so it is each instance's own tags that decide.
func (p *Provider) find(ctx context.Context, only string) (found []types.Instance, err error) {
	filters := []types.Filter{filter("tag:"+InstallationTag, p.owner.Installation)}
	if only != "" {
		filters = append(filters, filter("tag:"+p.nameTag, only))
	}
	instances, err := p.ec2.instances(ctx, filters...)
	for i := range instances {
		if owner, name := identify(&instances[i], p.nameTag); owner == p.owner && name != "" {
			if p.ledger.saw(name, &instances[i]); name == only {
				found = append(found, instances[i])
			}
		}
	}
	return found, err
}

func (a *api) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	query := &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(1000)}
	return collect(ctx, a.DescribeInstances, query, &query.NextToken, func(page *ec2.DescribeInstancesOutput) (instances []types.Instance, next *string) {
		for _, r := range page.Reservations {
			instances = append(instances, r.Instances...)
		}
		return instances, page.NextToken
	})
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}
