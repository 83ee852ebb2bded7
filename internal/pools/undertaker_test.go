package pools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/providers"
)

// A fading cloud has one server, which powers off at a time. Its first removal fails.
type fading struct {
	providers.Provider
	off   time.Time
	stops int
}

func (f *fading) List(context.Context) ([]providers.Instance, error) {
	switch {
	case f.stops > 1:
		return nil, nil
	case time.Now().Before(f.off):
		return []providers.Instance{{Name: "a"}}, nil
	default:
		return []providers.Instance{{Name: "a", Err: errors.New("powered off")}}, nil
	}
}

func (f *fading) Stop(context.Context, string) error {
	if f.stops++; f.stops == 1 {
		return providers.ErrThrottled
	}
	return nil
}

func TestAnUndertakerRemovesOnlyWhatHasPoweredOff(t *testing.T) {
	for name, c := range map[string]struct {
		seal         string
		life, within time.Duration
		stops        int
	}{
		"it powers off":         {"mine", 2 * time.Minute, 3 * time.Minute, 2},
		"it runs on":            {"mine", 2 * time.Hour, time.Hour, 0},
		"a controller has come": {"another", 0, time.Minute, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			will := Will{SelfDestruct: 2 * time.Minute, Register: filepath.Join(t.TempDir(), "will"), Seal: "mine"}
			if err := os.WriteFile(will.Register, []byte(c.seal), 0o600); err != nil {
				t.Fatal(err)
			}
			began, cloud := time.Now(), &fading{off: time.Now().Add(c.life)}
			if will.Execute(t.Context(), cloud); cloud.stops != c.stops || time.Since(began) > c.within {
				t.Errorf("%s: it tried %d removals in %s", name, cloud.stops, time.Since(began))
			}
		})
	}
}
