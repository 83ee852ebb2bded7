package ec2

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/spillway/spillway/providers"
)

// MaxUserData is the most user-data that EC2 takes, in bytes.
const MaxUserData = 16 << 10

const (
	stockImage  = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-" // and the architecture
	gib         = 1 << 30
	usualDisk   = 30 // GiB
	largestDisk = 64 << 40
)

// draft returns a request's launch, all but its subnet and client token.
func (p *Provider) draft(ctx context.Context, r providers.Request) (ec2.RunInstancesInput, error) {
	if len(r.UserData) > MaxUserData {
		return ec2.RunInstancesInput{}, misconfigured("the user-data is %d bytes and EC2 takes %d; shorten the pool's setup script", len(r.UserData), MaxUserData)
	}
	m, err := p.machine(ctx, r.Type.Name)
	return p.draftOn(m, r), err
}

func (p *Provider) draftOn(m machine, r providers.Request) ec2.RunInstancesInput {
	launch := ec2.RunInstancesInput{
		MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
		InstanceType: types.InstanceType(r.Type.Name), ImageId: m.image.ImageId, BlockDeviceMappings: m.volumes,
		SecurityGroupIds: p.settings.SecurityGroups, TagSpecifications: p.owner.tags(tag(VMTag, r.Name), tag("Name", r.Name)),
		InstanceInitiatedShutdownBehavior: types.ShutdownBehaviorTerminate,
		// One hop keeps the metadata service from containers.
		MetadataOptions: &types.InstanceMetadataOptionsRequest{
			HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpTokens: types.HttpTokensStateRequired, HttpPutResponseHopLimit: aws.Int32(1),
		},
	}
	if len(r.UserData) > 0 {
		launch.UserData = aws.String(base64.StdEncoding.EncodeToString(r.UserData))
	}
	if m.burstable { // unlimited credits would be billed on top of the price
		launch.CreditSpecification = &types.CreditSpecificationRequest{CpuCredits: aws.String("standard")}
	}
	if p.settings.KeyName != "" {
		launch.KeyName = &p.settings.KeyName
	}
	if profile := p.settings.InstanceProfile; strings.HasPrefix(profile, "arn:") {
		launch.IamInstanceProfile = &types.IamInstanceProfileSpecification{Arn: &profile}
	} else if profile != "" {
		launch.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &profile}
	}
	if r.Spot {
		// The budget counts on the spot price, so the VM must end rather than cost more.
		limit := strconv.FormatFloat(cmp.Or(r.Type.SpotPrice, r.Type.Price), 'f', 6, 64)
		launch.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot, SpotOptions: &types.SpotMarketOptions{
			SpotInstanceType: types.SpotInstanceTypeOneTime, InstanceInterruptionBehavior: types.InstanceInterruptionBehaviorTerminate, MaxPrice: &limit,
		}}
	}
	return launch
}

// A machine is what a launch needs to know of a type.
type machine struct {
	size      providers.Type
	image     types.Image
	volumes   []types.BlockDeviceMapping
	burstable bool
}

func (p *Provider) machine(ctx context.Context, kind string) (machine, error) {
	return p.machines.get(kind, func() (machine, error) { return p.machineWith(ctx, kind, p.settings.Image) })
}

func (p *Provider) machineWith(ctx context.Context, kind, image string) (m machine, err error) {
	infos, err := p.namedTypes(ctx, []string{kind})
	if err != nil {
		return m, err
	}
	m.size, m.burstable = sizeOf(&infos[0]), aws.ToBool(infos[0].BurstablePerformanceSupported)
	runs := cmp.Or(infos[0].ProcessorInfo, &types.ProcessorInfo{}).SupportedArchitectures
	at := slices.IndexFunc(runs, func(a types.ArchitectureType) bool {
		return a == types.ArchitectureTypeX8664 || a == types.ArchitectureTypeArm64
	})
	if at < 0 {
		return m, misconfigured("%s runs neither amd64 nor arm64 Linux; choose another type", kind)
	}
	if m.image, err = p.image(ctx, cmp.Or(image, stockImage+string(runs[at]))); err != nil {
		return m, err
	}
	if string(m.image.Architecture) != string(runs[at]) {
		return m, misconfigured("the image %s is for %s and %s is %s; leave the image out, or give such types a pool of their own",
			image, m.image.Architecture, kind, runs[at])
	}
	m.volumes, err = volumes(&m.image, p.settings.Disk)
	return m, err
}

// image finds an image by its id or its SSM parameter.
func (p *Provider) image(ctx context.Context, id string) (types.Image, error) {
	if strings.HasPrefix(id, "/") {
		out, err := ssm.NewFromConfig(p.aws).GetParameter(ctx, &ssm.GetParameterInput{Name: &id})
		if err != nil {
			return types.Image{}, explain(err)
		}
		id = aws.ToString(out.Parameter.Value)
	}
	out, err := p.ec2.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
	if err != nil {
		return types.Image{}, explain(err)
	}
	if len(out.Images) == 0 {
		return types.Image{}, misconfigured("there is no image %s in %s; set the pool's image to one in this region", id, p.Region())
	}
	image := out.Images[0]
	if system := cmp.Or(string(image.Platform), aws.ToString(image.PlatformDetails), linux); system != linux {
		return image, misconfigured("the image %s is billed as %s, which prices do not cover; use a plain Linux image", id, system)
	}
	return image, nil
}

// volumes overrides every EBS volume of an image, which may ask for one to outlive the VM.
func volumes(image *types.Image, disk int64) ([]types.BlockDeviceMapping, error) {
	var mappings []types.BlockDeviceMapping
	for _, m := range image.BlockDeviceMappings {
		if m.Ebs == nil {
			continue
		}
		volume := &types.EbsBlockDevice{VolumeSize: m.Ebs.VolumeSize, Encrypted: aws.Bool(true), DeleteOnTermination: aws.Bool(true)}
		if aws.ToString(m.DeviceName) == aws.ToString(image.RootDeviceName) {
			least := aws.ToInt32(m.Ebs.VolumeSize)
			size := cmp.Or(int32((disk+gib-1)/gib), max(usualDisk, least))
			if size < least {
				return nil, misconfigured("the image %s needs a disk of at least %d GiB", aws.ToString(image.ImageId), least)
			}
			volume.VolumeSize, volume.VolumeType = &size, types.VolumeTypeGp3
		}
		mappings = append(mappings, types.BlockDeviceMapping{DeviceName: m.DeviceName, Ebs: volume})
	}
	return mappings, nil
}

type subnet struct {
	id, zone string
	public   bool // it gives its instances public addresses
}

// network returns the subnets in the order in which they are tried, which is the same in any process.
func (p *Provider) network(ctx context.Context) ([]subnet, error) {
	return p.subnets.get("", func() ([]subnet, error) {
		wanted := p.settings.Subnets
		query := &ec2.DescribeSubnetsInput{SubnetIds: wanted}
		if len(wanted) == 0 {
			query.Filters = []types.Filter{filter("default-for-az", "true")}
		}
		subnets, err := collect(ctx, p.ec2.DescribeSubnets, query, &query.NextToken, func(page *ec2.DescribeSubnetsOutput) (found []subnet, next *string) {
			for _, s := range page.Subnets {
				found = append(found, subnet{aws.ToString(s.SubnetId), aws.ToString(s.AvailabilityZone), aws.ToBool(s.MapPublicIpOnLaunch)})
			}
			return found, page.NextToken
		})
		if err == nil && len(subnets) == 0 {
			err = misconfigured("%s has no default VPC; set the pool's subnets", p.Region())
		}
		slices.SortFunc(subnets, func(a, b subnet) int {
			return cmp.Or(slices.Index(wanted, a.id)-slices.Index(wanted, b.id), cmp.Compare(a.zone, b.zone))
		})
		return subnets, err
	})
}
