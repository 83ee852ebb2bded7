package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/spillway/spillway/providers"
)

func explain(query string, err error) error {
	if answer, ok := errors.AsType[*v1.Error](err); ok && (answer.Type == v1.ErrBadData || answer.Type == v1.ErrClient) {
		return fmt.Errorf("%w: Prometheus refuses the query %s: %w", providers.ErrConfig, query, err)
	}
	return fmt.Errorf("asking Prometheus for %s: %w", query, err)
}

// Check says of how many running guests the server knows the load.
func (m *Meter) Check(ctx context.Context, guests []providers.Guest) providers.Finding {
	finding, at := providers.Finding{Subject: "prometheus"}, m.now()
	cpu, err := m.cpu(ctx, at)
	for _, query := range []string{m.settings.Memory, m.settings.Disk, m.settings.Network} {
		if err == nil {
			_, err = m.sums(ctx, query, at)
		}
	}
	if finding.Err = err; err != nil {
		return finding
	}
	var running, known int
	for i := range guests {
		if guests[i].State != providers.Active {
			continue
		}
		if running++; cpu(guests[i].ID, 0).CPU >= 0 {
			known++
		}
	}
	if running > 0 && known == 0 {
		finding.Err = fmt.Errorf("%w: %s has no fresh samples with a running VM's id in the label %q: check the label, and that the window of %v holds four polls",
			providers.ErrConfig, cmp.Or(m.settings.CPU, cpuSeries), m.settings.Label, m.settings.Window)
	} else {
		finding.Detail = fmt.Sprintf("knows the load of %d of %d running VMs", known, running)
	}
	return finding
}
