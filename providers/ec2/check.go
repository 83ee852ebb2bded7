package ec2

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"github.com/spillway/spillway/providers"
)

// Check implements providers.Remote. Each type's launch is tried as a dry run, in which EC2 checks
// permissions but neither capacity nor quota.
func (p *Provider) Check(ctx context.Context, kinds []providers.Type) []providers.Finding {
	findings := []providers.Finding{p.checkCredentials(ctx)}
	if findings[0].Err != nil {
		return findings
	}
	subnets, err := p.network(ctx)
	findings = append(findings, providers.Finding{Subject: "network", Detail: describeSubnets(subnets), Err: err})
	for _, t := range kinds {
		m, err := p.machine(ctx, t.Name)
		if err != nil {
			findings = append(findings, providers.Finding{Subject: "image", Detail: t.Name, Err: err})
			continue
		}
		detail := fmt.Sprintf("%s boots %s (%s)", t.Name, aws.ToString(m.image.ImageId), aws.ToString(m.image.Name))
		findings = append(findings, providers.Finding{Subject: "image", Detail: detail}, p.checkPrice(ctx, t))
		if len(subnets) > 0 {
			findings = append(findings, p.checkLaunch(ctx, t, subnets))
		}
	}
	findings = append(findings, p.checkQuota(ctx, "on-demand", "L-1216C47A", kinds)...)
	spot := slices.DeleteFunc(slices.Clone(kinds), func(t providers.Type) bool { return t.SpotPrice == 0 })
	return append(findings, p.checkQuota(ctx, "spot", "L-34B43A08", spot)...)
}

func (p *Provider) checkCredentials(ctx context.Context) providers.Finding {
	finding := providers.Finding{Subject: "credentials"}
	if _, finding.Err = p.List(ctx); finding.Err == nil {
		finding.Detail = "they can list instances in " + p.Region()
	}
	return finding
}

func describeSubnets(subnets []subnet) string {
	parts := make([]string, len(subnets))
	for i, s := range subnets {
		if parts[i] = s.id + " in " + s.zone; !s.public {
			parts[i] += " (no public addresses, so it needs NAT or a private route to the controller)"
		}
	}
	return strings.Join(parts, ", ")
}

func (p *Provider) checkPrice(ctx context.Context, t providers.Type) providers.Finding {
	if t.Price <= 0 {
		var err error
		if t.Price, err = p.onDemandPrice(ctx, t.Name); err != nil {
			return providers.Finding{Subject: "price", Detail: t.Name, Err: err}
		}
	}
	return providers.Finding{Subject: "price", Detail: fmt.Sprintf("%s costs %g an hour", t.Name, t.Price)}
}

// checkLaunch tries a type in each market that it may be rented in.
func (p *Provider) checkLaunch(ctx context.Context, t providers.Type, subnets []subnet) providers.Finding {
	r := providers.Request{Name: "spillway-check", Type: t}
	err := p.dryRun(ctx, r, subnets)
	if r.Spot = t.SpotPrice > 0; r.Spot && err == nil {
		err = p.dryRun(ctx, r, subnets)
	}
	return providers.Finding{Subject: "launch", Detail: "a dry run of " + t.Name, Err: err}
}

func (p *Provider) dryRun(ctx context.Context, r providers.Request, subnets []subnet) error {
	launch, err := p.draft(ctx, r)
	if err != nil {
		return err
	}
	launch.DryRun = aws.Bool(true)
	for _, s := range subnets {
		launch.SubnetId = &s.id
		if _, err = p.ec2.RunInstances(ctx, &launch); codeOf(err) == "DryRunOperation" {
			return nil
		}
		if err = explain(err); !errors.Is(err, providers.ErrNoCapacity) {
			break
		}
	}
	return err
}

// checkQuota compares a quota of vCPUs for the standard families with the largest such type.
func (p *Provider) checkQuota(ctx context.Context, market, code string, kinds []providers.Type) []providers.Finding {
	standard := regexp.MustCompile(`^([acdhimrtz]|im|is)\d`)
	var largest providers.Type
	for _, t := range kinds {
		if standard.MatchString(t.Name) && t.CPUs > largest.CPUs {
			largest = t
		}
	}
	if largest.CPUs == 0 {
		return nil
	}
	finding := providers.Finding{Subject: "quota"}
	out, err := servicequotas.NewFromConfig(p.aws).GetServiceQuota(ctx, &servicequotas.GetServiceQuotaInput{ServiceCode: aws.String("ec2"), QuotaCode: &code})
	if finding.Err = explain(err); err == nil && out.Quota != nil {
		limit := aws.ToFloat64(out.Quota.Value)
		finding.Detail = fmt.Sprintf("the account may run %.0f %s vCPUs of the standard families", limit, market)
		if limit < float64(largest.CPUs) {
			finding.Err = fmt.Errorf("%w: one %s has %d vCPUs; raise %s in Service Quotas", providers.ErrQuota, largest.Name, largest.CPUs, code)
		}
	}
	return []providers.Finding{finding}
}
