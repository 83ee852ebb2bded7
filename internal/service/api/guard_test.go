package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/client/manifest"
)

type operation struct{ method, pattern, path string }

// operations reads the OpenAPI document, so that a new operation is tested without being listed here.
func (b *bed) operations(token client.Token) (all []operation) {
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	_, text := b.send(token.Secret, http.MethodGet, "/api/v1/openapi.json", "")
	if err := json.Unmarshal([]byte(text), &document); err != nil || len(document.Paths) < 20 {
		b.t.Fatalf("the document has %d paths: %v", len(document.Paths), err)
	}
	fill := strings.NewReplacer("{id}/log", "1/log?task=a", "{id}", "1", "{token}", "x", "{hash}", strings.Repeat("ab", 32))
	for pattern, methods := range document.Paths {
		for method := range methods {
			all = append(all, operation{strings.ToUpper(method), pattern, fill.Replace(pattern)})
		}
	}
	return all
}

func TestEveryCallNeedsAGoodToken(t *testing.T) {
	b := newBed(t)
	ada, revoked := b.token("ada"), b.token("ada")
	must(b.client(ada).RevokeToken(t.Context(), revoked.ID))
	b.stop()
	b.start()
	for _, op := range append(b.operations(ada),
		operation{method: http.MethodGet, path: "/metrics"},
		operation{method: http.MethodGet, path: "/api/v1/openapi.json"},
		operation{method: http.MethodGet, path: "/api/v1/unknown"},
	) {
		for _, token := range []string{"", "spw_guess", revoked.Secret, ada.ID, "." + b.server.Pin()} {
			if status, text := b.send(token, op.method, op.path, ""); status != http.StatusUnauthorized {
				t.Errorf("%s %s with token %q: %d %s", op.method, op.path, token, status, text)
			}
		}
	}
}

func TestAnothersJobLooksLikeNone(t *testing.T) {
	b := newBed(t)
	ada, bob := b.token("ada"), b.token("bob")
	_, none := b.send(bob.Secret, http.MethodGet, "/api/v1/jobs/1", "")
	b.submit(ada)
	operations := slices.DeleteFunc(b.operations(bob), func(op operation) bool { return !strings.Contains(op.pattern, "{id}") })
	for _, list := range []string{"events", "decisions", "events/stream"} {
		operations = append(operations, operation{method: http.MethodGet, path: "/api/v1/" + list + "?job=1"})
	}
	for _, op := range operations {
		if status, text := b.send(bob.Secret, op.method, op.path, ""); status != http.StatusNotFound || text != none {
			t.Errorf("%s %s: %d %s", op.method, op.path, status, text)
		}
	}
	for c, want := range map[*client.Client]int{b.client(bob): 0, b.client(ada): 1, b.admin: 1} {
		jobs, events := must(c.Jobs(t.Context(), client.JobQuery{})), must(c.Events(t.Context(), client.EventQuery{}))
		if len(jobs.Items) != want || len(events.Items) != want {
			t.Errorf("saw %d jobs and %d events, want %d", len(jobs.Items), len(events.Items), want)
		}
	}
}

func TestWhatOnlyAdminsMayDo(t *testing.T) {
	b, ctx := newBed(t), t.Context()
	ada, bob := b.token("ada"), b.client(b.token(" Bob "))
	_, create := bob.CreateToken(ctx, client.TokenRequest{User: "bob", Role: client.RoleAdmin})
	_, audit := bob.Audit(ctx, client.AuditQuery{})
	_, list := bob.Jobs(ctx, client.JobQuery{Owner: "ada"})
	for _, err := range []error{create, audit, list} {
		if client.CodeOf(err) != client.Forbidden {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	if _, err := bob.RevokeToken(ctx, ada.ID); client.CodeOf(err) != client.NotFound {
		t.Errorf("revoking another's token: %v", err)
	}
	if own := must(bob.Tokens(ctx)); len(own) != 1 || own[0].User.Name != "bob" || own[0].Secret != "" {
		t.Errorf("bob's tokens are %+v", own)
	}
}

func TestAuditTrail(t *testing.T) {
	b, ctx := newBed(t), t.Context()
	ada, bob := b.token("ada"), b.token("bob")
	b.submit(ada)
	must(b.client(ada).Job(ctx, "1"))
	must(b.client(ada).Amend(ctx, "1", client.Amendment{Deadline: "2h", Budget: new(5.0)}))
	b.send(bob.Secret, http.MethodGet, "/api/v1/jobs/1", "")
	b.send("spw_guess", http.MethodGet, "/api/v1/jobs", "")
	b.send(ada.Secret, http.MethodDelete, "/api/v1/tokens/"+ada.Secret, "")
	var got []string
	for e, err := range client.Each("", func(p client.Paging) (client.Page[client.AuditEntry], error) {
		p.Limit = 2
		return b.admin.Audit(ctx, client.AuditQuery{Paging: p})
	}) {
		got = append(got, fmt.Sprint(must(e, err).User, "|", e.Action, "|", e.Target, "|", e.Detail, "|", e.Status))
	}
	want := []string{
		"ada|revoke-token|||404", "|unauthorized|GET /api/v1/jobs||401", "bob|get-job|1||404",
		"ada|amend-job|1|deadline 2h, budget 5.00|200", "ada|submit-job|1|small|201",
		"admin|create-token|" + bob.ID + "|user bob|201", "admin|create-token|" + ada.ID + "|user ada|201",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	secret, _, _ := strings.Cut(ada.Secret, ".")
	for _, path := range must(filepath.Glob(filepath.Join(b.options.Dir, "*"))) {
		if strings.Contains(string(must(os.ReadFile(path))), secret) {
			t.Errorf("%s holds a user's token", path)
		}
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, mode)
		}
	}
}

func TestBadRequests(t *testing.T) {
	b := newBed(t)
	ada := b.token("ada")
	b.submit(ada)
	job := func(text string) string { return `{"job": ` + text + `}` }
	for _, c := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"POST /jobs", "", 400, "required"},
		{"POST /jobs", "{", 400, "unexpected EOF"},
		{"POST /jobs", "{}", 400, "needs a job"},
		{"POST /jobs", `{"job": {}, "budget": 1}`, 400, "budget"},
		{"POST /jobs", job(`{"tasks": [{"id": "a", "cpu": 2}]}`), 400, "cpus"},
		{"POST /jobs", job(`{"dir": "/", "tasks": [{"id": "a"}]}`), 400, "cannot name a folder"},
		{"POST /jobs", job(`{"tasks": [{"id": "a", "each": {"f": "*"}}]}`), 400, "cannot name a folder"},
		{"POST /jobs", job(`{"tasks": [{"id": "a", "each": {"rows": "a.csv"}}]}`), 400, "cannot name a folder"},
		{"POST /jobs", job(`{"tasks": [{"id": "a", "each": {"n": "1..99999999"}}]}`), 400, "limit"},
		{"POST /jobs", job(`{"tasks": ` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + "}"), 400, "nested"},
		{"POST /jobs", `{"inputs": [` + strings.Repeat("{},", manifest.MaxFiles) + "{}]}", 400, "limit"},
		{"PATCH /jobs/1", `{"budget": -1}`, 400, "budget"},
		{"PATCH /jobs/1", `{"deadline": "soon"}`, 400, "not a deadline"},
		{"PATCH /jobs/1", `{"deadline": "2001-01-01T00:00:00Z"}`, 400, "has passed"},
		{"PATCH /jobs/1", `{"deadline": "` + strings.Repeat("x", maxBody) + `"}`, 413, "limit"},
		{"GET /jobs?limit=0", "", 400, "limit"},
		{"GET /jobs?state=finished", "", 400, "running"},
		{"GET /jobs?stat=done", "", 400, "stat"},
		{"GET /events?cursor=x", "", 400, "cursor"},
		{"PUT /blobs/abc", "x", 400, "64 hexadecimal"},
		{"PUT /blobs/" + strings.Repeat("ab", 32), "x", 400, "does not match"},
		{"GET /job", "", 404, "no such call"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		status, text := b.send(ada.Secret, method, client.Prefix+path, c.body)
		var e client.Error
		if err := json.Unmarshal([]byte(text), &e); err != nil || status != c.status || e.Code != client.CodeFor(status) || !strings.Contains(e.Detail, c.says) {
			t.Errorf("%s %.80s: %d %.300s", c.request, c.body, status, text)
		}
	}
}

func TestAFloodSlowsOnlyItsOwnUser(t *testing.T) {
	l, admitted := newLimits(), 0
	for ; ; admitted++ {
		release, refusal := l.admit(t.Context(), "ada", ordinary, 0)
		if refusal != nil {
			break
		}
		release()
	}
	if admitted < allowances[ordinary].burst {
		t.Errorf("only %d requests were admitted", admitted)
	}
	for _, other := range []account{{"bob", ordinary}, {"ada", bulk}} {
		if _, refusal := l.admit(t.Context(), other.user, other.class, 0); refusal != nil {
			t.Errorf("%v: %v", other, refusal)
		}
	}
}

func TestPastTheRateACallerIsToldToWait(t *testing.T) {
	usual := allowances[ordinary]
	t.Cleanup(func() { allowances[ordinary] = usual })
	allowances[ordinary].perSecond, allowances[ordinary].burst = 0, 2
	b := newBed(t)
	ada, bob := b.token("ada"), b.token("bob")
	for i, try := range []struct {
		token      client.Token
		status     int
		wait, says string
	}{{ada, 200, "", "lab"}, {ada, 200, "", "lab"}, {ada, 429, "1", `"too_fast"`}, {bob, 200, "", "lab"}} {
		response, text := b.exchange(try.token.Secret, http.MethodGet, "/api/v1/pools", "") //nolint:bodyclose // It is closed.
		if response.StatusCode != try.status || response.Header.Get("Retry-After") != try.wait || !strings.Contains(text, try.says) {
			t.Errorf("request %d: %s %v %s", i, response.Status, response.Header, text)
		}
	}
}

func TestHealthAndMetrics(t *testing.T) {
	b := newBed(t)
	ada := b.token("ada")
	b.submit(ada)
	_, text := b.send(ada.Secret, http.MethodGet, "/metrics", "")
	for _, want := range []string{
		`spillway_jobs{state="running"} 1`, `spillway_pool_vms{pool="lab",state="up"} 3`,
		`spillway_api_requests_total{operation="submit-job",status="201"} 1`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if status, _ := b.send("", http.MethodGet, "/readyz", ""); status != http.StatusOK {
		t.Errorf("readyz: %d", status)
	}
	unlock := b.locked()
	b.fault = errors.New("private detail")
	unlock()
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503, "/api/v1/pools": 500} {
		if status, text := b.send(ada.Secret, http.MethodGet, path, ""); status != want || strings.Contains(text, "private") {
			t.Errorf("%s: %d %s", path, status, text)
		}
	}
}
