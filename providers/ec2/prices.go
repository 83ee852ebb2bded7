package ec2

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	pricingtypes "github.com/aws/aws-sdk-go-v2/service/pricing/types"
	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/providers"
)

const (
	linux = "Linux/UNIX"
	// A spot price is also the most that a launch offers, so it leaves the market room to move.
	spotHeadroom = 1.1
	// EC2 refuses an offer of a tenth of a cent or less, so a lower price is not a usable one.
	leastSpotPrice = 0.001
)

// price fills in what prices it can, and returns the first failure.
func (p *Provider) price(ctx context.Context, kinds []providers.Type) error {
	var lookups errgroup.Group
	lookups.SetLimit(4)
	for i := range kinds {
		lookups.Go(func() (err error) {
			t := &kinds[i]
			if t.Price, err = p.onDemandPrice(ctx, t.Name); err != nil {
				return err
			}
			spot, err := p.spotPrice(ctx, t.Name)
			if spot > leastSpotPrice {
				t.SpotPrice = min(spot*spotHeadroom, t.Price)
			}
			return err
		})
	}
	return lookups.Wait()
}

// A product is the part of a price list's entry that holds the price.
type product struct {
	Terms struct {
		OnDemand map[string]struct {
			PriceDimensions map[string]struct {
				Unit         string
				PricePerUnit struct {
					USD float64 `json:",string"`
					CNY float64 `json:",string"`
				}
			}
		}
	}
}

// onDemandPrice returns the price of an hour of plain Linux on shared hardware, or an error.
func (p *Provider) onDemandPrice(ctx context.Context, kind string) (float64, error) {
	return p.listPrice(ctx, kind, "Hrs", [][2]string{
		{"instanceType", kind}, {"operatingSystem", "Linux"}, {"tenancy", "Shared"},
		{"preInstalledSw", "NA"}, {"capacitystatus", "Used"}, {"marketoption", "OnDemand"},
	})
}

// listPrice returns the highest price of a unit among the region's products that match, or an error.
func (p *Provider) listPrice(ctx context.Context, kind, unit string, terms [][2]string) (float64, error) {
	query := &pricing.GetProductsInput{ServiceCode: aws.String("AmazonEC2")}
	for _, term := range append(terms, [2]string{"regionCode", p.Region()}) {
		query.Filters = append(query.Filters, pricingtypes.Filter{Type: pricingtypes.FilterTypeTermMatch, Field: &term[0], Value: &term[1]})
	}
	client := pricing.NewFromConfig(p.aws, func(o *pricing.Options) { o.Region = priceListRegion(o.Region) })
	entries, err := collect(ctx, client.GetProducts, query, &query.NextToken, func(page *pricing.GetProductsOutput) ([]string, *string) {
		return page.PriceList, page.NextToken
	})
	if err != nil {
		return 0, err
	}
	highest := 0.0
	for _, entry := range entries {
		var item product
		if err := json.Unmarshal([]byte(entry), &item); err != nil {
			return 0, fmt.Errorf("reading the price of %s: %w", kind, err)
		}
		for _, term := range item.Terms.OnDemand {
			for _, rate := range term.PriceDimensions {
				if strings.EqualFold(rate.Unit, unit) {
					highest = max(highest, rate.PricePerUnit.USD, rate.PricePerUnit.CNY)
				}
			}
		}
	}
	if highest == 0 {
		return 0, misconfigured("AWS lists no price for %s in %s; state its price", kind, p.Region())
	}
	return highest, nil
}

// priceListRegion returns one of the few regions that serve the price list, which covers the rest.
func priceListRegion(region string) string {
	if strings.HasPrefix(region, "cn-") {
		return "cn-northwest-1"
	}
	return "us-east-1"
}

// spotPrice returns the highest current price in the pool's zones, since a VM may land in any.
func (p *Provider) spotPrice(ctx context.Context, kind string) (float64, error) {
	subnets, err := p.network(ctx)
	if err != nil {
		return 0, err
	}
	query := &ec2.DescribeSpotPriceHistoryInput{
		InstanceTypes: []types.InstanceType{types.InstanceType(kind)}, ProductDescriptions: []string{linux}, StartTime: aws.Time(time.Now()),
	}
	quotes, err := collect(ctx, p.ec2.DescribeSpotPriceHistory, query, &query.NextToken, func(page *ec2.DescribeSpotPriceHistoryOutput) ([]types.SpotPrice, *string) {
		return page.SpotPriceHistory, page.NextToken
	})
	highest := 0.0
	for _, quote := range quotes {
		price, err := strconv.ParseFloat(aws.ToString(quote.SpotPrice), 64)
		if err == nil && slices.ContainsFunc(subnets, func(s subnet) bool { return s.zone == aws.ToString(quote.AvailabilityZone) }) {
			highest = max(highest, price)
		}
	}
	return highest, err
}
