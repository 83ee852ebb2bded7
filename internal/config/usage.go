package config

import (
	"time"

	"github.com/spillway/spillway/jobs/yamlfile"
)

// Prometheus converts to prometheus.Settings, which says what each field means.
type Prometheus struct {
	URL                        string
	Token                      string
	Label                      string
	Window                     time.Duration
	CPU, Memory, Disk, Network string
}

// lag is how old the newest sample may be. Only Ceilometer's bear the time of their poll.
func (p *Prometheus) lag() time.Duration {
	if p == nil || p.CPU != "" {
		return 0
	}
	return p.Window / 2
}

func (p *PrivateCloud) readUsage(n yamlfile.Node) error {
	const nova, prometheus = "nova", "prometheus"
	usual := Prometheus{Window: 20 * time.Minute}
	source, s := "", usual
	fields := yamlfile.Fields{
		"source":   yamlfile.Set(&source, oneOf(nova, prometheus)),
		"interval": yamlfile.Set(&p.Interval, parseSpan),
		"url":      yamlfile.Set(&s.URL, parseWebAddress),
		"token":    yamlfile.Set(&s.Token, parseName),
		"label":    yamlfile.Set(&s.Label, parseName),
		"window":   yamlfile.Set(&s.Window, parseSpan),
		"queries": section("the queries", yamlfile.Fields{
			"cpu":     yamlfile.Set(&s.CPU, parseName),
			"memory":  yamlfile.Set(&s.Memory, parseName),
			"disk":    yamlfile.Set(&s.Disk, parseName),
			"network": yamlfile.Set(&s.Network, parseName),
		}),
	}
	switch err := fields.Decode(n, "the usage"); {
	case err != nil:
		return err
	case s == usual && source != prometheus:
	case source == nova:
		return n.Errorf("with nova as the source, only the interval can be set")
	case s.URL == "":
		return n.Errorf("Prometheus needs a url")
	default:
		p.Prometheus = &s
	}
	return nil
}
