package sandbox

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/staging/wire"
)

// zeros counts how many are read.
type zeros struct{ read atomic.Int64 }

func (z *zeros) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	z.read.Add(int64(len(p)))
	return len(p), nil
}

func TestALargeBodyThatIsRefusedNeverLeavesTheVM(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "is over its budget", http.StatusUnprocessableEntity)
	}))
	defer service.Close()
	space, err := NewSpace(t.TempDir(), service.URL, client.HTTPClient(""))
	if err != nil {
		t.Fatal(err)
	}
	body := new(zeros)
	err = courier{space: space}.ask(t.Context(), http.MethodPost, wire.Log, io.NewSectionReader(body, 0, 8<<20), nil)
	if !errors.As(err, new(Refusal)) || body.read.Load() > 0 {
		t.Errorf("got %v after %d bytes were sent", err, body.read.Load())
	}
}
