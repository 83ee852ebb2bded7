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
)

// An Owner is whose a VM is. Pools in one region do not see each other's VMs.
type Owner struct{ Installation, Pool string }

// Owners lists, in order, who has VMs in the account and region of these settings. Opening a
// provider for one of them finds its VMs with no other record.
func Owners(ctx context.Context, s Settings) ([]Owner, error) {
	cfg, err := connect(ctx, s)
	if err != nil {
		return nil, err
	}
	instances, err := newAPI(cfg).instances(ctx, filter("tag-key", InstallationTag))
	var owners []Owner
	for i := range instances {
		if owner, name := identify(&instances[i]); name != "" && !ended(&instances[i]) {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, func(a, b Owner) int {
		return cmp.Or(cmp.Compare(a.Installation, b.Installation), cmp.Compare(a.Pool, b.Pool))
	})
	return slices.Compact(owners), err
}

func (o Owner) tags(name string) []types.TagSpecification {
	tag := func(key, value string) types.Tag { return types.Tag{Key: &key, Value: &value} }
	tags := []types.Tag{tag(InstallationTag, o.Installation), tag(PoolTag, o.Pool), tag(VMTag, name), tag("Name", name)}
	return []types.TagSpecification{
		{ResourceType: types.ResourceTypeInstance, Tags: tags},
		{ResourceType: types.ResourceTypeVolume, Tags: tags},
	}
}

// identify reads an instance's tags. The name is empty unless it has all three.
func identify(i *types.Instance) (owner Owner, name string) {
	for _, tag := range i.Tags {
		switch value := aws.ToString(tag.Value); aws.ToString(tag.Key) {
		case InstallationTag:
			owner.Installation = value
		case PoolTag:
			owner.Pool = value
		case VMTag:
			name = value
		}
	}
	if owner.Installation == "" || owner.Pool == "" {
		return Owner{}, ""
	}
	return owner, name
}

// look lists our instances, or those of one name, and enters them in the ledger. The filters only
// save time: a filter's value is a pattern, so it is each instance's own tags that decide.
func (p *Provider) look(ctx context.Context, only string) error {
	filters := []types.Filter{filter("tag:"+InstallationTag, p.owner.Installation)}
	if only != "" {
		filters = append(filters, filter("tag:"+VMTag, only))
	}
	instances, err := p.ec2.instances(ctx, filters...)
	for i := range instances {
		if owner, name := identify(&instances[i]); owner == p.owner && name != "" {
			p.ledger.saw(name, &instances[i])
		}
	}
	return err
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
