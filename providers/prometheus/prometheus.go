// Package prometheus reads VMs' usage from a Prometheus server, by default from Ceilometer's series.
// What is missing or stale is unknown, and never idle.
package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/spillway/spillway/providers"
)

// Settings say where the server is and what to ask it. All but URL may be left out.
type Settings struct {
	URL   string // it may hold a user and password
	Token string // a bearer token
	// Label holds a VM's id, alone or within the name of a device. It is "resource" by default.
	Label string
	// Window must hold four of Ceilometer's polls. It is 20 minutes by default, and a sample that is
	// half as old is stale.
	Window time.Duration
	// These queries replace Ceilometer's series, and give cores, bytes, and bytes a second. The
	// series of one VM are summed. If CPU is set, those that are left out are unknown.
	CPU, Memory, Disk, Network string
}

const queryTimeout = time.Minute

// A Meter is a providers.Meter. It is safe for concurrent use.
type Meter struct {
	settings Settings
	query    func(ctx context.Context, query string, at time.Time, _ ...v1.Option) (model.Value, v1.Warnings, v1.Infos, error)
	now      func() time.Time

	mu sync.Mutex
	// told has the time up to which each VM's usage has been returned.
	told map[string]float64
}

var _ providers.Meter = (*Meter)(nil)

// New returns a meter. It makes no call.
func New(s Settings) (*Meter, error) {
	s.Label, s.Window = cmp.Or(s.Label, "resource"), cmp.Or(s.Window, 20*time.Minute)
	switch u, err := url.Parse(s.URL); {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("%w: the URL of Prometheus must look like http://host:9090", providers.ErrConfig)
	case !model.LegacyValidation.IsValidLabelName(s.Label):
		return nil, fmt.Errorf("%w: %q is not the name of a Prometheus label", providers.ErrConfig, s.Label)
	case s.Window < time.Second:
		return nil, fmt.Errorf("%w: the window of %v is too short to hold samples", providers.ErrConfig, s.Window)
	}
	client, err := api.NewClient(api.Config{Address: s.URL, RoundTripper: bearer(s.Token)})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", providers.ErrConfig, err)
	}
	return &Meter{settings: s.withCeilometer(), query: v1.NewAPI(client).Query, now: time.Now, told: map[string]float64{}}, nil
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if token != "" && r.Response == nil { // a redirect may lead anywhere
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+string(token))
	}
	return api.DefaultRoundTripper.RoundTrip(r)
}

// Measure implements providers.Meter.
func (m *Meter) Measure(ctx context.Context, guests []providers.Guest) ([]providers.Usage, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := m.now()
	now := seconds(at)
	maps.DeleteFunc(m.told, func(_ string, to float64) bool { return to < now-m.settings.Window.Seconds() })
	cpu, err := m.cpu(ctx, at)
	if err != nil {
		return nil, err
	}
	var others [3]sums
	for i, query := range []string{m.settings.Memory, m.settings.Disk, m.settings.Network} {
		if others[i], err = m.sums(ctx, query, at); err != nil {
			return nil, err
		}
	}
	var usage []providers.Usage
	for i := range guests {
		g := &guests[i]
		if g.State != providers.Active {
			continue
		}
		u := cpu(g.ID, m.told[g.ID])
		m.told[g.ID] = max(m.told[g.ID], u.To)
		if u.CPU >= 0 && u.From < u.To && u.From >= g.Since {
			u.VM, u.Memory, u.Disk, u.Network = g.ID, others[0].of(g.ID), others[1].of(g.ID), others[2].of(g.ID)
			usage = append(usage, u)
		}
	}
	return usage, nil
}

// cpu returns what gives a VM's load since a time, which is 0 if it has never been told.
func (m *Meter) cpu(ctx context.Context, at time.Time) (func(vm string, since float64) providers.Usage, error) {
	if m.settings.CPU == "" {
		counters, err := m.counters(ctx, at)
		return func(vm string, since float64) providers.Usage { return counters[vm].usage(since) }, err
	}
	cores, err := m.sums(ctx, m.settings.CPU, at)
	now := seconds(at)
	return func(vm string, since float64) providers.Usage {
		return providers.Usage{From: cmp.Or(since, now), To: now, CPU: cores.of(vm)}
	}, err
}

// ask returns the result of a query, which must be of the given type.
func ask[T model.Value](ctx context.Context, m *Meter, query string, at time.Time) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, _, _, err := m.query(ctx, query, at)
	if err != nil {
		return result, explain(query, err)
	}
	result, ok := value.(T)
	if !ok {
		return result, fmt.Errorf("%w: the query %s must give a %s, with a series for each VM", providers.ErrConfig, query, result.Type())
	}
	return result, nil
}

// sums has a figure for each VM.
type sums map[string]float64

func (s sums) of(vm string) float64 {
	if sum, ok := s[vm]; ok && sum >= 0 && !math.IsInf(sum, 0) {
		return sum
	}
	return providers.Unknown
}

func (m *Meter) sums(ctx context.Context, query string, at time.Time) (sums, error) {
	if query == "" {
		return nil, nil
	}
	vector, err := ask[model.Vector](ctx, m, query, at)
	found := make(sums, len(vector))
	for _, sample := range vector {
		found[m.vmOf(sample.Metric)] += float64(sample.Value)
	}
	return found, err
}

var uuidPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`) })

// vmOf finds the id in names such as ID-vda and instance-0000002a-ID-tap0.
func (m *Meter) vmOf(labels model.Metric) string {
	value := string(labels[model.LabelName(m.settings.Label)])
	return cmp.Or(uuidPattern().FindString(value), value)
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
