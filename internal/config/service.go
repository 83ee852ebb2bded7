package config

import (
	"math"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// A Service holds the settings that only `spillway serve` uses.
type Service struct {
	Listen          string // "" is a port on loopback
	TLSCert, TLSKey string // the site's own, if any
	Store           string // where files are kept; "" is in the state directory
	Webhook         string
	// KeepJobs is how long a job is kept after its end.
	KeepJobs time.Duration
	// OrphanAfter is how long a local worker carries on with no service.
	OrphanAfter time.Duration
	// Limit caps the spending of each user who is not in Limits. It may be infinite.
	Limit  *float64
	Limits map[string]float64
}

func usualService() Service { return Service{KeepJobs: 30 * 24 * time.Hour, OrphanAfter: time.Hour} }

// usualLimit is what a user may spend until the operator has decided that.
const usualLimit = 100

// LimitOf returns a user's spending limit, which is infinite if there is none. Unless one is
// stated an admin has none, and anyone else has enough for a job with the default budget.
func (c *Config) LimitOf(user string, admin bool) float64 {
	switch limit, own := c.Service.Limits[user]; {
	case own:
		return limit
	case c.Service.Limit != nil:
		return *c.Service.Limit
	case admin:
		return math.Inf(1)
	case c.DefaultBudget != nil:
		return max(usualLimit, *c.DefaultBudget)
	}
	return usualLimit
}

func parseLimit(text string) (float64, error) {
	if strings.EqualFold(text, "unlimited") {
		return math.Inf(1), nil
	}
	return units.ParseMoney(text)
}

func (c *Config) readService(n yamlfile.Node) error {
	s := &c.Service
	fields := yamlfile.Fields{
		"listen":          yamlfile.Set(&s.Listen, ParseListen),
		"tls_cert":        yamlfile.Set(&s.TLSCert, c.parsePath),
		"tls_key":         yamlfile.Set(&s.TLSKey, c.parsePath),
		"store":           yamlfile.Set(&s.Store, parseStore),
		"webhook":         yamlfile.Set(&s.Webhook, parseWebAddress),
		"keep_jobs":       yamlfile.Set(&s.KeepJobs, parseSpan),
		"orphan_after":    yamlfile.Set(&s.OrphanAfter, parseSpan),
		"spending_limit":  yamlfile.SetOptional(&s.Limit, parseLimit),
		"spending_limits": setByUser(&s.Limits, "amount", parseLimit),
	}
	if err := fields.Decode(n, "the service"); err != nil {
		return err
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return n.Errorf("tls_cert and tls_key must be given together")
	}
	return nil
}
