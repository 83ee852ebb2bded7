package openstack

import (
	"context"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/internal/cloudinit"
)

// Offer implements providers.Lender.
func (l *Lender) Offer(ctx context.Context, loan providers.Loan) (providers.Type, error) {
	c, err := l.p.Connection(ctx)
	if err != nil {
		return providers.Type{}, err
	}
	flavor, _, err := l.draft(ctx, c, loan)
	return typeOf(flavor, unlimited), err
}

// draft checks a loan, and returns its create call.
func (l *Lender) draft(ctx context.Context, c *Connection, loan providers.Loan) (flavor flavors.Flavor, request creation, err error) {
	keys, pair, err := cloudinit.ReadKey(loan.Key)
	if err == nil && pair != "" {
		err = c.checkKeyPair(ctx, pair)
	}
	if err != nil {
		return flavor, request, err
	}
	settings := l.p.settings
	if loan.Image != "" && loan.Image != settings.Image {
		image, err := c.findLendable(ctx, loan.Image)
		if err != nil {
			return flavor, request, err
		}
		settings.Image = image.ID
	}
	r, err := c.resolve(ctx, settings)
	if err != nil {
		return flavor, request, err
	}
	if flavor, err = r.flavor(loan.Flavor); err != nil {
		return flavor, request, err
	}
	if flavor.Ephemeral > 0 && !loan.Standing {
		return flavor, request, misconfigured("flavor %s has an ephemeral disk, which is lost when the VM is kept; choose another", flavor.Name)
	}
	if specs := flavor.ExtraSpecs; holdsSecrets(specs["hw:tpm_version"], specs["hw:ephemeral_encryption"]) && !loan.Standing {
		return flavor, request, misconfigured("a VM of flavor %s cannot be kept, since %s; choose another", flavor.Name, secretsReason)
	}
	var userData []byte
	if len(keys) > 0 {
		userData = cloudinit.Config{Keys: keys}.UserData()
	}
	request = creation{r.boot(flavor, userData), pair}
	request.Name, request.Metadata = cloudinit.Title(loan), map[string]string{LoanKey: loan.Name}
	request.Tags = []string{LoanTag(l.p.owner.Installation), loanNameTag + loan.Name}
	if loan.Standing {
		request.Tags[0] = StandingTag(l.p.owner.Installation)
	}
	return flavor, request, nil
}

// create waits out a create of its own whose answer was lost. One that an earlier process died in
// can at worst leave a twin, which is swept.
func (l *Lender) create(ctx context.Context, c *Connection, loan providers.Loan) (providers.Lent, bool, error) {
	l.mu.Lock()
	until := l.doubted[loan.Name]
	l.mu.Unlock()
	if time.Now().Before(until) {
		return providers.Lent{}, false, nil
	}
	l.doubt(loan.Name, time.Time{})
	if !fitsTag(loanNameTag, loan.Name) {
		return providers.Lent{}, false, misconfigured("the VM name %q does not fit in a tag", loan.Name)
	}
	_, request, err := l.draft(ctx, c, loan)
	if err != nil {
		return providers.Lent{}, false, err
	}
	id, err := c.create(ctx, request, loan.Host)
	if !refused(err) {
		l.doubt(loan.Name, time.Now().Add(l.p.settleTime))
	}
	return providers.Lent{ID: id}, false, explain("creating the server "+loan.Name, err)
}
