package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/display/web"
)

// The pages themselves are tested in a browser, against a real service, in cmd/spillway.

func get(path, etag string) *httptest.ResponseRecorder {
	mux, answer, request := http.NewServeMux(), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	web.Mount(mux.Handle)
	request.Header.Set("If-None-Match", etag)
	mux.ServeHTTP(answer, request)
	return answer
}

func TestFiles(t *testing.T) {
	for path, mediaType := range map[string]string{
		"/": "text/html", "/ui/pages/jobs.js": "text/javascript", "/ui/chart.js": "text/javascript",
		"/ui/chart.css": "text/css", "/ui/icon.svg": "image/svg+xml",
	} {
		answer := get(path, "")
		header := answer.Header()
		if answer.Code != http.StatusOK || !strings.HasPrefix(header.Get("Content-Type"), mediaType) {
			t.Errorf("%s: status %d with %v, want %s", path, answer.Code, header, mediaType)
		}
		if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		if again := get(path, header.Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s: status %d for a browser that has it", path, again.Code)
		}
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/ui/", "/ui/pages", "/ui/none.js", "/web.go"} {
		if answer := get(path, ""); answer.Code != http.StatusNotFound {
			t.Errorf("%s: status %d", path, answer.Code)
		}
	}
}
