package openstack

import "time"

// SetSettleTime shortens the wait for a create whose answer was lost.
func (p *Provider) SetSettleTime(d time.Duration) { p.settleTime = d }

// SetSchedulingTime lengthens Start's wait for a host, for a test that needs Start itself to hear the answer.
func (p *Provider) SetSchedulingTime(d time.Duration) { p.schedulingTime = d }
