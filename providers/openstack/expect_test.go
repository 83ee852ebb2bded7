package openstack_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/providers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expectError checks that err has these words and is of just this kind, which may be nil for none.
func expectError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
		return
	}
	for _, k := range []error{providers.ErrNoCapacity, providers.ErrQuota, providers.ErrThrottled, providers.ErrConfig} {
		if errors.Is(err, k) != errors.Is(kind, k) {
			t.Errorf("got %v, want the kind %v", err, kind)
		}
	}
}

func expectListed(t *testing.T, p providers.Provider, names ...string) []providers.Instance {
	t.Helper()
	list, err := p.List(t.Context())
	must(t, err)
	if !slices.EqualFunc(list, names, func(i providers.Instance, name string) bool { return i.Name == name }) {
		t.Fatalf("List returned %v, want %v", list, names)
	}
	return list
}
