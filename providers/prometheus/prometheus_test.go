package prometheus_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/prometheus"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status": "success", "data": {"resultType": "vector", "result": [{"metric": {"uuid": "vm-1"}, "value": [0, "0.5"]}]}}`)
	}))
	defer server.Close()
	meter, err := prometheus.New(prometheus.Settings{URL: server.URL, Label: "uuid", CPU: "rate(libvirt_domain_info_cpu_time_seconds_total[2m])"})
	if err != nil {
		panic(err)
	}
	guests := []providers.Guest{{ID: "vm-1", State: providers.Active}, {ID: "vm-2", State: providers.Active}}
	fmt.Println(meter.Check(context.Background(), guests).Detail)
	// Output: knows the load of 1 of 2 running VMs
}

func TestBadSettings(t *testing.T) {
	const url = "http://127.0.0.1:9090"
	for _, s := range []prometheus.Settings{{}, {URL: "me:secret@localhost:9090"}, {URL: url, Label: "a) or (b"}, {URL: url, Window: -time.Minute}} {
		if _, err := prometheus.New(s); !errors.Is(err, providers.ErrConfig) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v gave %v", s, err)
		}
	}
}

func TestCredentialsAreSentAndNotShown(t *testing.T) {
	sent := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	for want, s := range map[string]prometheus.Settings{
		"Bearer secret":      {URL: server.URL, Token: "secret"},
		"Basic bWU6c2VjcmV0": {URL: strings.Replace(server.URL, "//", "//me:secret@", 1)},
	} {
		meter, err := prometheus.New(s)
		if err != nil {
			t.Fatal(err)
		}
		_, err = meter.Measure(t.Context(), nil)
		if got := <-sent; got != want || !errors.Is(err, providers.ErrConfig) || strings.Contains(err.Error(), "secret") {
			t.Errorf("sent %q, want %q, and got %v", got, want, err)
		}
	}
}
