package ec2

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/spillway/spillway/providers"
)

// Types implements providers.Remote. A named type whose price cannot be had is left at zero, which
// Start refuses and Check explains. Given no names, it returns only types that have a price.
func (p *Provider) Types(ctx context.Context, names []string) ([]providers.Type, error) {
	infos, err := p.namedTypes(ctx, names)
	if len(names) == 0 {
		infos, err = p.usualTypes(ctx)
	}
	if err != nil {
		return nil, err
	}
	found := make([]providers.Type, len(infos))
	for i := range infos {
		found[i] = sizeOf(&infos[i])
	}
	err = p.price(ctx, found)
	if len(names) > 0 {
		return found, ctx.Err()
	}
	if found = slices.DeleteFunc(found, func(t providers.Type) bool { return t.Price == 0 }); len(found) == 0 {
		return nil, fmt.Errorf("none of the usual types has a known price, so name the pool's types and their prices: %w",
			cmp.Or(err, providers.ErrConfig))
	}
	return found, ctx.Err()
}

func sizeOf(info *types.InstanceTypeInfo) providers.Type {
	t := providers.Type{Name: string(info.InstanceType)}
	t.CPUs = aws.ToInt32(cmp.Or(info.VCpuInfo, &types.VCpuInfo{}).DefaultVCpus)
	t.Memory = aws.ToInt64(cmp.Or(info.MemoryInfo, &types.MemoryInfo{}).SizeInMiB) << 20
	for _, gpu := range cmp.Or(info.GpuInfo, &types.GpuInfo{}).Gpus {
		t.GPUs += aws.ToInt32(gpu.Count)
	}
	return t
}

// namedTypes describes each of these types, in order.
func (p *Provider) namedTypes(ctx context.Context, names []string) ([]types.InstanceTypeInfo, error) {
	offered, err := p.offered(ctx, names)
	if err != nil {
		return nil, err
	}
	infos := make([]types.InstanceTypeInfo, len(names))
	for i, name := range names {
		var ok bool
		if infos[i], ok = offered[name]; !ok {
			return nil, misconfigured("there is no instance type %q in %s; a name looks like c7i.large", name, p.Region())
		}
	}
	return infos, nil
}

// usualTypes chooses three sizes each of the newest compute and general family that the region
// has. All are amd64, which is what a job's own programs are most likely built for.
func (p *Provider) usualTypes(ctx context.Context) ([]types.InstanceTypeInfo, error) {
	const generations = 3
	var names []string
	for _, class := range []string{"c", "m"} {
		for _, size := range []string{".large", ".2xlarge", ".8xlarge"} {
			for _, generation := range [generations]string{"7i", "6i", "5"} {
				names = append(names, class+generation+size)
			}
		}
	}
	offered, err := p.offered(ctx, names)
	var infos []types.InstanceTypeInfo
	for newestFirst := range slices.Chunk(names, generations) {
		for _, name := range newestFirst {
			if info, ok := offered[name]; ok {
				infos = append(infos, info)
				break
			}
		}
	}
	return infos, err
}

// offered returns those of these types that the region has.
func (p *Provider) offered(ctx context.Context, names []string) (map[string]types.InstanceTypeInfo, error) {
	byName := map[string]types.InstanceTypeInfo{}
	for some := range slices.Chunk(names, 200) { // the most values in a filter
		query := &ec2.DescribeInstanceTypesInput{Filters: []types.Filter{filter("instance-type", some...)}}
		infos, err := collect(ctx, p.ec2.DescribeInstanceTypes, query, &query.NextToken, func(page *ec2.DescribeInstanceTypesOutput) ([]types.InstanceTypeInfo, *string) {
			return page.InstanceTypes, page.NextToken
		})
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			byName[string(info.InstanceType)] = info
		}
	}
	return byName, nil
}
