package spot_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway/spillway/providers/ec2/ec2test"
	"github.com/spillway/spillway/providers/ec2/spot"
)

func ExampleAwait() {
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
			fmt.Fprint(w, "token")
			return
		}
		fmt.Fprint(w, `{"action": "terminate", "time": "2027-01-02T08:22:00Z"}`)
	}))
	defer metadata.Close()

	// On a real VM the address is spot.Address.
	fmt.Println(spot.Await(context.Background(), metadata.URL, spot.Interval))
	// Output: {terminate 2027-01-02 08:22:00 +0000 UTC} <nil>
}

func TestNoticeIsHeardAfterFailuresAndAnExpiredToken(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	metadata, end := ec2test.NewMetadata(t), time.Now().Add(2*time.Minute).Truncate(time.Second)
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) {
		case 3:
			fmt.Fprint(w, "<html>")
			return
		case 5:
			metadata.Expire()
			metadata.Interrupt(end)
		}
		metadata.ServeHTTP(w, r)
	}))
	defer server.Close()
	notice, err := spot.Await(t.Context(), server.URL, time.Millisecond)
	if err != nil || notice.Action != "terminate" || !notice.Time.Equal(end) {
		t.Errorf("got %v, %v; want termination at %v", notice, err, end)
	}
}

func TestNeverAsksWithoutAToken(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			t.Errorf("%s %s with no token", r.Method, r.URL)
		}
		if calls.Add(1) == 3 {
			cancel()
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	if _, err := spot.Await(ctx, server.URL, time.Millisecond); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
