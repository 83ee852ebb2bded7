package recycle

import (
	"errors"
	"fmt"

	"github.com/spillway/spillway/providers"
)

// A passage that falls short has an error that wraps one of these, or providers.ErrNoCapacity or
// ErrQuota if a wake found no room, or providers.ErrConfig.
var (
	// ErrUnfit means that the method would not keep all of the VM.
	ErrUnfit = errors.New("unfit for recycling")
	// ErrChanged means that somebody else has locked, started, stopped or deleted the VM.
	ErrChanged = errors.New("somebody else has stepped in")
	// ErrFailed means that the cloud did not do as it was asked.
	ErrFailed = errors.New("the cloud failed")
)

// causes are the errors that end a try, by the names under which they are stored.
var causes = []struct {
	name string
	err  error
}{
	{"no-capacity", providers.ErrNoCapacity},
	{"quota", providers.ErrQuota},
	{"config", providers.ErrConfig},
	{"unfit", ErrUnfit},
	{"changed", ErrChanged},
	{"failed", ErrFailed},
}

// A Failure is an error that can be stored.
type Failure struct {
	Cause string `json:"cause"`
	Text  string `json:"text"`
}

func (f *Failure) Error() string { return f.Text }

func (f *Failure) Unwrap() error {
	for _, c := range causes {
		if c.name == f.Cause {
			return c.err
		}
	}
	return nil
}

// Err says why the passage turned back, if it did.
func (p Passage) Err() error {
	if p.Failure == nil {
		return nil
	}
	return p.Failure
}

// final returns nil for an error that is worth another try.
func final(err error) *Failure {
	for _, c := range causes {
		if errors.Is(err, c.err) {
			return &Failure{c.name, err.Error()}
		}
	}
	return nil
}

func failed(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrFailed, fmt.Errorf(format, args...))
}

func changed(how string) error { return fmt.Errorf("%w: the server %s", ErrChanged, how) }
