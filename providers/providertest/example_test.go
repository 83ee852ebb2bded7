package providertest_test

import (
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/local"
	"github.com/spillway/spillway/providers/providertest"
)

// A provider's package calls Run from a test of its own.
func ExampleRun() {
	_ = func(t *testing.T) {
		providertest.Run(t, func(t *testing.T) providertest.Cloud {
			dir := t.TempDir()
			return providertest.Cloud{
				Type: providers.Type{Name: "small"},
				Open: func(installation string) providers.Provider {
					return &local.Provider{Dir: filepath.Join(dir, installation), Worker: []string{"cat"}}
				},
			}
		})
	}
	// Output:
}
