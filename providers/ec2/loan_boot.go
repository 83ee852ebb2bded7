package ec2

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/internal/cloudinit"
)

//go:embed loan_fuse.sh
var fuse string

// An order is a loan that has been checked.
type order struct {
	machine
	keys []string
	pair string
}

// LendTag marks a private image that anybody's lease may boot.
const LendTag = "spillway:lend"

func lendable(image types.Image) bool {
	return aws.ToBool(image.Public) || slices.ContainsFunc(image.Tags, func(t types.Tag) bool { return aws.ToString(t.Key) == LendTag })
}

func (l *Lender) check(ctx context.Context, loan providers.Loan) (o order, err error) {
	switch image := loan.Image; {
	case loan.Standing:
		return o, misconfigured("a VM on EC2 is paid for by the hour, so it needs an end: take a lease")
	case image != "" && !strings.HasPrefix(image, "ami-") && !strings.HasPrefix(image, "/aws/service/"): // other parameters may be secrets
		return o, misconfigured("the image %q is neither an id (ami-…) nor a public SSM parameter (/aws/service/…)", image)
	}
	if o.keys, o.pair, err = cloudinit.ReadKey(loan.Key); err != nil {
		return o, err
	}
	if o.pair != "" {
		if _, err := l.p.ec2.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{KeyNames: []string{o.pair}}); codeOf(err) == "InvalidKeyPair.NotFound" {
			return o, misconfigured("there is no key pair %q in %s; give a public key instead", o.pair, l.p.Region())
		} else if err != nil {
			return o, explain(err)
		}
	}
	if o.machine, err = l.p.machineWith(ctx, loan.Flavor, cmp.Or(loan.Image, l.p.settings.Image)); err != nil {
		return o, err
	}
	switch id := aws.ToString(o.image.ImageId); {
	case loan.Image != "" && loan.Image != l.p.settings.Image && !lendable(o.image):
		return o, misconfigured("the image %s is private, and whoever boots it can read it; an operator can allow it with the tag %s", id, LendTag)
	case len(o.image.ProductCodes) > 0:
		return o, misconfigured("the image %s is from the Marketplace, whose charges no budget covers; use another", id)
	case o.image.RootDeviceType == types.DeviceTypeInstanceStore || len(o.volumes) == 0:
		return o, misconfigured("the image %s does not boot from EBS, so its disk cannot be kept; use another", id)
	}
	for _, m := range o.volumes {
		m.Ebs.VolumeType = types.VolumeTypeGp3 // the one whose price is known
	}
	return o, nil
}

// Offer implements providers.Lender. The type has a price.
func (l *Lender) Offer(ctx context.Context, loan providers.Loan) (providers.Type, error) {
	o, err := l.check(ctx, loan)
	if err != nil {
		return providers.Type{}, err
	}
	if at := slices.IndexFunc(l.prices.Types, func(t providers.Type) bool { return t.Name == loan.Flavor && t.Price > 0 }); at >= 0 {
		o.size.Price = l.prices.Types[at].Price
		return o.size, nil
	}
	o.size.Price, err = l.p.onDemandPrice(ctx, loan.Flavor)
	return o.size, err
}

// DiskPrice implements providers.PaidLender.
func (l *Lender) DiskPrice(ctx context.Context, loan providers.Loan) (float64, error) {
	const shortestMonth = 28 * 24 // hours, so that the price is never too low
	o, err := l.check(ctx, loan)
	if err != nil {
		return 0, err
	}
	monthly := l.prices.DiskPerGiBMonth
	if monthly <= 0 {
		if monthly, err = l.p.listPrice(ctx, "gp3 storage", "GB-Mo", [][2]string{{"productFamily", "Storage"}, {"volumeApiName", "gp3"}}); err != nil {
			return 0, err
		}
	}
	var size int32
	for _, m := range o.volumes {
		if aws.ToInt32(m.Ebs.VolumeSize) <= 0 {
			return 0, misconfigured("the image %s does not state the size of its disk %s", aws.ToString(o.image.ImageId), aws.ToString(m.DeviceName))
		}
		size += *m.Ebs.VolumeSize
	}
	return float64(size) * monthly / shortestMonth, nil
}

func untilOf(loan providers.Loan) string {
	return strconv.FormatFloat(math.Ceil(loan.Until), 'f', 0, 64)
}

func (l *Lender) launch(ctx context.Context, loan providers.Loan) error {
	o, err := l.check(ctx, loan)
	if err != nil {
		return err
	}
	r := providers.Request{Name: loan.Name, Type: o.size, UserData: cloudinit.Config{Keys: o.keys, Files: []cloudinit.File{
		{Path: "/var/lib/cloud/scripts/per-boot/spillway-loan", Permissions: "0755", Content: fmt.Sprintf("#!/bin/sh\nend=%s\n%s", untilOf(loan), fuse)},
		{Path: "/var/lib/cloud/instance/spillway-until", Permissions: "0644", Content: untilOf(loan)},
	}}.UserData()}
	launch := l.p.draftOn(o.machine, r)
	launch.TagSpecifications = l.p.owner.tags(tag(LoanTag, loan.Name), tag(UntilTag, untilOf(loan)), tag("Name", cloudinit.Title(loan)))
	launch.InstanceInitiatedShutdownBehavior = types.ShutdownBehaviorStop
	launch.MetadataOptions.InstanceMetadataTags = types.InstanceMetadataTagsStateEnabled
	if o.pair != "" {
		launch.KeyName = &o.pair
	}
	r.UserData = []byte(LoanTag) // the client token must not change with the loan's end
	return l.p.place(ctx, r, launch)
}
