package ec2test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// spotPrices quotes the same price in two zones, and a dearer one in a zone that has no subnet.
func (c *Cloud) spotPrices(form url.Values) answer {
	body := []byte("<DescribeSpotPriceHistoryResponse><spotPriceHistorySet>")
	for _, kind := range list(form, "InstanceType") {
		if price, ok := c.conditions.SpotPrices[kind]; ok {
			for zone, price := range map[string]float64{"us-east-1a": price, "us-east-1b": price, "us-east-1-bos-1a": 2 * price} {
				body = fmt.Appendf(body, "<item><instanceType>%s</instanceType><spotPrice>%f</spotPrice><availabilityZone>%s</availabilityZone><timestamp>%s</timestamp></item>",
					kind, price, zone, time.Now().UTC().Format(time.RFC3339))
			}
		}
	}
	return answer{http.StatusOK, append(body, "</spotPriceHistorySet><nextToken/></DescribeSpotPriceHistoryResponse>"...)}
}

// products answers GetProducts. As in the real list, a type has dearer entries beside the plain
// one, and each is returned unless a filter rules it out.
func (c *Cloud) products(body []byte) answer {
	var query struct {
		Filters []struct{ Field, Value string }
	}
	if err := json.Unmarshal(body, &query); err != nil {
		return c.broken(err)
	}
	terms := map[string]string{}
	for _, f := range query.Filters {
		terms[f.Field] = f.Value
	}
	var page struct{ PriceList []string }
	add := func(unit string, price float64) {
		page.PriceList = append(page.PriceList, fmt.Sprintf(
			`{"product":{"attributes":{"instanceType":%q}},"terms":{"OnDemand":{"SKU.TERM":{"priceDimensions":{"SKU.TERM.RATE":{"unit":%q,"pricePerUnit":{"USD":"%.10f"}}}}}}}`,
			terms["instanceType"], unit, price))
	}
	if price, ok := c.conditions.Prices[terms["instanceType"]]; ok {
		add("Hrs", price)
		for field, plain := range map[string]string{
			"regionCode": "us-east-1", "operatingSystem": "Linux", "tenancy": "Shared", "preInstalledSw": "NA", "capacitystatus": "Used",
		} {
			if terms[field] != plain {
				add("Hrs", 2*price)
			}
		}
	}
	if terms["volumeApiName"] == "gp3" && c.conditions.DiskPrice > 0 {
		add("GB-Mo", c.conditions.DiskPrice)
	}
	body, err := json.Marshal(page)
	if err != nil {
		return c.broken(err)
	}
	return answer{http.StatusOK, body}
}
