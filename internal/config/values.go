package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs/units"
	"github.com/spillway/spillway/jobs/yamlfile"
)

func parseName(text string) (string, error) { return strings.TrimSpace(text), nil }

func readName(n yamlfile.Node) (name string, err error) {
	if err = yamlfile.Set(&name, parseName)(n); err == nil && (name == "" || n.IsNull()) {
		err = errors.New("the list has an empty item")
	}
	return name, err
}

// parsePath starts a relative path at the configuration's folder.
func (c *Config) parsePath(text string) (string, error) {
	if text = strings.TrimSpace(text); !filepath.IsAbs(text) {
		text = filepath.Join(filepath.Dir(c.Path), text)
	}
	return filepath.Abs(text)
}

func parseSeconds(text string) (float64, error) {
	span, err := units.ParseDuration(text)
	return span.Seconds(), err
}

func parseSpan(text string) (time.Duration, error) {
	span, err := units.ParseDuration(text)
	if err == nil && span < time.Second {
		err = errors.New("it must be a second at least")
	}
	return span, err
}

// setByUser reads one value for each user, whose name is in lower case as it is in a token.
func setByUser[T any](values *map[string]T, what string, parse func(string) (T, error)) func(yamlfile.Node) error {
	return func(n yamlfile.Node) error {
		if !n.IsMap() {
			return fmt.Errorf("expected lines of the form user: %s", what)
		}
		*values = map[string]T{}
		for key, node := range n.Pairs() {
			user := strings.ToLower(key.String())
			if _, twice := (*values)[user]; twice || node.IsNull() {
				return key.Errorf("%s must have one %s", user, what)
			}
			var value T
			if err := yamlfile.Set(&value, parse)(node); err != nil {
				return err
			}
			(*values)[user] = value
		}
		return nil
	}
}
