package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/service/api/sshkey"
	"github.com/spillway/spillway/jobs/units"
)

// A creation is a request for something new, which may be a repeat.
type creation[T any] struct {
	Key  string `header:"Idempotency-Key" maxLength:"200" doc:"A request that repeats this key gets what the first one made"`
	Body T
}

func (c *creation[T]) origin(ctx context.Context) (Origin, error) {
	digest := sha256.New()
	err := writeJSON(digest, &c.Body)
	return Origin{callOf(ctx).user(), c.Key, hex.EncodeToString(digest.Sum(nil))}, err
}

// A form reads the fields of a request that are written as people write them, and keeps the first fault.
type form struct{ err error }

func (f *form) check(field string, err error) {
	if f.err == nil && err != nil {
		f.err = client.Errorf(client.BadInput, "%s: %v", field, err)
	}
}

// optionalSpan returns nil for a span that is left out.
func (f *form) optionalSpan(field, text string) *time.Duration {
	if text == "" {
		return nil
	}
	span, err := units.ParseDuration(text)
	f.check(field, err)
	return &span
}

func (f *form) span(field, text string) time.Duration {
	span, err := units.ParseDuration(text)
	if err == nil && span < time.Second {
		err = fmt.Errorf("%q is less than a second", text)
	}
	f.check(field, err)
	return span
}

// moment returns the zero time for one that is left out.
func (f *form) moment(field, text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	at, err := parseMoment(text, time.Now())
	f.check(field, err)
	return at
}

// start is a moment whose day must come with its time.
func (f *form) start(field, text string) time.Time {
	_, err := units.ParseStart(text)
	f.check(field, err)
	return f.moment(field, text)
}

func (f *form) name(text string) {
	if text != strings.TrimSpace(text) || strings.ContainsFunc(text, unicode.IsControl) {
		f.check("name", errors.New("it cannot hold a control character, or start or end with a space"))
	}
}

func (f *form) machine(m client.Machine) client.Machine {
	key, err := sshkey.Clean(m.Key)
	f.check("key", err)
	m.Key = key
	return m
}

// parseMoment reads a span from now, or a date and time that is still to come.
func parseMoment(text string, now time.Time) (time.Time, error) {
	switch moment, err := units.ParseDeadline(text); {
	case err != nil:
		return time.Time{}, err
	case moment.At.IsZero():
		return now.Add(moment.After), nil
	case moment.At.Before(now):
		return time.Time{}, fmt.Errorf("%s has passed", text)
	default:
		return moment.At, nil
	}
}
