package staging_test

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/client/manifest"
	"github.com/spillway/spillway/internal/staging"
	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/providers"
)

func TestATicketOpensOnlyItsOwnAttempt(t *testing.T) {
	b := openDepot(t, staging.Options{})
	e := b.prepare(jobFile(t, `
  - {id: a, each: {f: [one, two]}, inputs: [$f], outputs: [$f.out], run: work}
-- one --
1
-- two --
2
`))
	begin := func(n int32) (*staging.Attempt, *wire.Stage) {
		task := e.Graph.Task(n)
		return e.Files.Begin(n, &task, 1, &providers.Pool{}, filepath.Join(t.TempDir(), "log"), nil)
	}
	attempt, mine := begin(0)
	_, other := begin(1)
	expect := func(what string, want int, ticket, method, target, body string) string {
		t.Helper()
		request, response := httptest.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+ticket)
		if b.depot.Handler().ServeHTTP(response, request); response.Code != want {
			t.Errorf("%s gave %d %s, want %d", what, response.Code, response.Body, want)
		}
		return response.Body.String()
	}
	content := func(ref string) string { return wire.Content + "?ref=" + url.QueryEscape(ref) }
	ref := mine.Inputs[0].Ref
	expect("its input", http.StatusOK, mine.Ticket, "GET", content(ref), "")
	expect("no ticket", http.StatusForbidden, "", "GET", content(ref), "")
	expect("an altered ticket", http.StatusForbidden, strings.Replace(mine.Ticket, "-0-1", "-1-1", 1), "GET", wire.Inputs, "")
	expect("another's input", http.StatusForbidden, mine.Ticket, "GET", content(other.Inputs[0].Ref), "")
	expect("an altered ref", http.StatusForbidden, mine.Ticket, "GET", content(strings.ReplaceAll(ref, mine.Inputs[0].Hash.String(), other.Inputs[0].Hash.String())), "")
	expect("another's output", http.StatusForbidden, mine.Ticket, "POST", wire.Outputs, `{"path": "two.out", "mode": "file"}`)
	expect("a path outside", http.StatusUnprocessableEntity, mine.Ticket, "POST", wire.Outputs, `{"path": "one.out/../../x", "mode": "file"}`)
	expect("false content", http.StatusInternalServerError, mine.Ticket, "PUT", wire.Content+"?hash="+other.Inputs[0].Hash.String(), "3\n")
	claim := `{"path": "one.out", "mode": "file", "size": 2, "hash": "` + other.Inputs[0].Hash.String() + `"}`
	if answer := expect("a known hash", http.StatusOK, mine.Ticket, "POST", wire.Outputs, claim); !strings.Contains(answer, other.Inputs[0].Hash.String()) {
		t.Errorf("a worker can hand in what it does not have: %s", answer)
	}
	attempt.End(false, nil)
	expect("a late result", http.StatusServiceUnavailable, mine.Ticket, "POST", wire.Outputs, `{"path": "one.out", "mode": "file"}`)
	expect("a late read", http.StatusServiceUnavailable, mine.Ticket, "GET", content(ref), "")
}

func TestUploadsAreVerifiedAndPrivate(t *testing.T) {
	staging.SetPartSize(t, 2)
	depot := openDepot(t, staging.Options{}).depot
	inputs := manifest.Manifest{{Path: "f", Mode: manifest.Plain, Size: 6, Hash: sha256.Sum256([]byte("secret"))}}
	for _, wrong := range []string{"secreT", "secre", "secrets"} {
		if err := depot.Upload(t.Context(), owner, inputs[0].Hash, 6, strings.NewReader(wrong)); !errors.Is(err, manifest.ErrMismatch) {
			t.Errorf("uploading %q gave %v", wrong, err)
		}
	}
	if depot.Check(owner, &jobs.Job{}, inputs) == nil {
		t.Error("a failed upload counts")
	}
	check(t, depot.Upload(t.Context(), owner, inputs[0].Hash, 6, strings.NewReader("secret")))
	check(t, depot.Check(owner, &jobs.Job{}, inputs))
	if missing, _ := depot.Missing("bob", []manifest.Hash{inputs[0].Hash}); len(missing) != 1 || depot.Check("bob", &jobs.Job{}, inputs) == nil {
		t.Error("a hash lets one user have another's file")
	}
}
