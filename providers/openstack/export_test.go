package openstack

import "time"

// SetSettleTime shortens the wait for a create whose answer was lost.
func (p *Provider) SetSettleTime(d time.Duration) { p.settleTime = d }
