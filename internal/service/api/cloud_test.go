package api_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/service/api"
	"github.com/spillway/spillway/internal/service/api/apitest"
)

const (
	machine   = `"flavor": "m1.small", "image": "debian", "key": "laptop"`
	someLease = `{"nodes": 1, "duration": "1h", ` + machine
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// send makes a request, written as a method, a path and any body, as any program could.
func send(t *testing.T, s *apitest.Service, user, request string) (int, string) {
	parts := append(strings.SplitN(request, " ", 3), "")
	if parts[1] != "/metrics" {
		parts[1] = client.Prefix + parts[1]
	}
	r := must(http.NewRequestWithContext(t.Context(), parts[0], s.URL+parts[1], strings.NewReader(parts[2])))
	r.Header.Set("Authorization", "Bearer "+s.Token(user))
	response := must(http.DefaultClient.Do(r)) //nolint:bodyclose // It is closed.
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestWithNoPrivateCloudEachCallSaysWhatToConfigure(t *testing.T) {
	s := apitest.Serve(t, nil)
	for _, request := range []string{
		"GET /guests", "GET /census", `POST /guests {"name": "a", ` + machine + "}", "POST /guests/a/wake", "GET /recycling", "GET /hosts",
		"GET /wakeups", "DELETE /wakeups/1", "POST /leases " + someLease + "}", "POST /leases/1/release", "GET /calendar",
	} {
		if status, text := send(t, s, "admin", request); status != http.StatusConflict || !strings.Contains(text, "configuration needs") {
			t.Errorf("%s: %d %s", request, status, text)
		}
	}
	if must(s.As("admin").Summary(t.Context())).PrivateCloud {
		t.Error("the summary claims a private cloud")
	}
}

func TestAnothersVMsWakeupsAndLeasesLookLikeNone(t *testing.T) {
	s, ctx := apitest.Serve(t, apitest.Campus(5)), t.Context()
	astro, bio := s.As("astro"), s.As("bio")
	before := must(astro.Guests(ctx, client.GuestQuery{}))
	archive := must(astro.Guest(ctx, "archive")).ID
	requests := map[string][]string{
		archive:  {"GET /guests/%s", "POST /guests/%s/pin", "POST /guests/%s/unpin", "POST /guests/%s/recycle", "POST /guests/%s/wake", "DELETE /guests/%s"},
		"reborn": {"POST /guests/%s/pin"},
		"solver": {"POST /guests/%s/wake", `POST /wakeups {"cron": "@daily", "vms": ["notebook", "%s"]}`},
		"1":      {"DELETE /wakeups/%s", "GET /leases/%s", `POST /leases/%s/extend {"by": "1h"}`, "POST /leases/%s/release"},
	}
	for id, forms := range requests {
		for _, form := range forms {
			_, none := send(t, s, "bio", fmt.Sprintf(form, "999"))
			if status, text := send(t, s, "bio", fmt.Sprintf(form, id)); status != http.StatusNotFound || text != strings.Replace(none, "999", id, 1) {
				t.Errorf("%s of %s: %d %s", form, id, status, text)
			}
		}
	}
	if diff := cmp.Diff(before, must(astro.Guests(ctx, client.GuestQuery{}))); diff != "" {
		t.Error(diff)
	}
	send(t, s, "bio", "POST /leases "+someLease+"}")
	if reason := must(s.As("admin").Lease(ctx, "3")).Reason; !strings.Contains(reason, "host-01") {
		t.Errorf("an admin is told only that %s", reason)
	}
	for _, path := range []string{"/leases/3", "/guests", "/guests/notebook", "/wakeups", "/leases", "/calendar"} {
		if _, text := send(t, s, "bio", "GET "+path); strings.Contains(text, "astro") || strings.Contains(text, "n-body") || strings.Contains(text, "host-") {
			t.Errorf("%s tells bio too much: %s", path, text)
		}
	}
	for _, path := range []string{"/hosts", "/recycling", "/guests?owner=astro", "/leases?owner=astro"} {
		if status, text := send(t, s, "bio", "GET "+path); status != http.StatusForbidden {
			t.Errorf("%s: %d %s", path, status, text)
		}
	}
	if census := must(bio.Census(ctx)); census.All != (client.Tally{VMs: 2, CPUs: 4}) || census.Pinned != 1 || len(census.Queues) != 0 {
		t.Errorf("bio's census is %+v", census)
	}
	week := client.Span{Start: time.Now(), End: time.Now().AddDate(0, 0, 7)}
	var held []string
	for _, b := range must(bio.Calendar(ctx, week)).Bookings {
		if b.Kind == client.BookedForLease {
			held = append(held, fmt.Sprint(b.Owner, ":", b.CPUs))
		}
	}
	if !slices.Equal(held, []string{":24", "bio:4", "bio:48", ":24"}) {
		t.Errorf("bio sees leases hold %q", held)
	}
}

func TestChangesToThePrivateCloudAreAudited(t *testing.T) {
	s, ctx := apitest.Serve(t, apitest.Campus(5)), t.Context()
	archive := must(s.As("astro").Recycle(ctx, "reborn")).ID
	send(t, s, "bio", "GET /guests/archive")
	send(t, s, "astro", "POST /leases "+someLease+`, "budget": 5}`)
	send(t, s, "astro", `POST /leases/3/release {"delete_disks": true}`)
	send(t, s, "astro", `POST /wakeups {"cron": "@daily", "tag": "daytime"}`)
	var got []string
	for _, e := range must(s.As("admin").Audit(ctx, client.AuditQuery{Paging: client.Paging{Limit: 5}})).Items {
		got = append(got, fmt.Sprint(e.User, "|", e.Action, "|", e.Target, "|", e.Detail, "|", e.Status))
	}
	if diff := cmp.Diff([]string{
		"astro|add-wakeup|2|@daily for tag daytime|201", "astro|release-lease|3|delete disks|200",
		"astro|create-lease|3|1 of m1.small for 1h, budget 5.00|201", "bio|get-guest|archive||404", "astro|recycle-guest|" + archive + "|archive|200",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestALeasesTermsReachTheCloudOnce(t *testing.T) {
	cloud, ctx := apitest.Campus(0), t.Context()
	astro := apitest.Serve(t, cloud).As("astro")
	m := client.Machine{Flavor: "m1.small", Image: "debian", Key: "laptop"}
	asked := client.LeaseRequest{
		Name: "fit", Nodes: 3, Machine: m, Duration: "90 min", Deadline: "2099-01-31T17:00:00+01:00",
		Preemptible: true, Budget: new(5.0), PublicImage: "ami-1", Keep: "0s",
	}
	if first, again := must(astro.CreateLease(ctx, asked, "k")), must(astro.CreateLease(ctx, asked, "k")); first.ID != again.ID {
		t.Errorf("a repeat made lease %s after %s", again.ID, first.ID)
	}
	asked.Nodes++
	if _, err := astro.CreateLease(ctx, asked, "k"); client.CodeOf(err) != client.Conflict {
		t.Errorf("another request under the same key: %v", err)
	}
	must(astro.CreateLease(ctx, client.LeaseRequest{Nodes: 1, Machine: m, Duration: "1h"}, ""))
	if diff := cmp.Diff([]api.LeaseTerms{{
		Name: "fit", Nodes: 3, Machine: m, Duration: 90 * time.Minute, Kind: client.LeaseByDeadline, When: time.Date(2099, 1, 31, 16, 0, 0, 0, time.UTC),
		Preemptible: true, Budget: new(5.0), PublicImage: "ami-1", Keep: new(time.Duration(0)),
	}, {Nodes: 1, Machine: m, Duration: time.Hour, Kind: client.LeaseBestEffort}}, cloud.Asked()); diff != "" {
		t.Error(diff)
	}
}

func TestBadRequestsToThePrivateCloud(t *testing.T) {
	s := apitest.Serve(t, apitest.Campus(5))
	for request, says := range map[string]string{
		`POST /guests {"name": "a\nb", ` + machine + "}": "control character",
		`POST /guests {"name": "a"}`:                     "flavor",
		`POST /guests {"name": "a", "flavor": "f", "image": "i", "key": "-----BEGIN RSA PRIVATE KEY-----"}`: "private key",
		"POST /guests/notebook/recycle":                                     "2 VMs are named",
		"GET /guests?cursor=*":                                              "not a cursor",
		`POST /leases {"nodes": 0, "duration": "1h", ` + machine + "}":      "nodes",
		`POST /leases {"nodes": 1, "duration": "0s", ` + machine + "}":      "duration:",
		"POST /leases " + someLease + `, "at": "1h", "deadline": "3h"}`:     "only one of",
		"POST /leases " + someLease + `, "at": "2001-01-01T00:00:00Z"}`:     "has passed",
		"POST /leases " + someLease + `, "deadline": "none"}`:               "deadline:",
		"POST /leases " + someLease + `, "keep": "-1h"}`:                    "keep:",
		"POST /leases " + someLease + `, "public_image": "ami-1"}`:          "budget:",
		`POST /leases/2/extend {"by": "1h", "deadline": "9d"}`:              "none to move",
		`POST /wakeups {"cron": "@daily", "vms": ["solver"], "tag": "x"}`:   "either",
		`POST /wakeups {"cron": "@daily", "tag": "x", "ahead": "soon"}`:     "ahead:",
		"GET /calendar?start=2030-01-01T00:00:00Z&end=2031-01-01T00:00:00Z": "35 days",
	} {
		if status, text := send(t, s, "admin", request); status != http.StatusBadRequest || !strings.Contains(text, says) {
			t.Errorf("%s: %d %s", request, status, text)
		}
	}
}

func TestListsOfThePrivateCloudComeInPages(t *testing.T) {
	admin, ctx := apitest.Serve(t, apitest.Campus(1000)).As("admin"), t.Context()
	guests := func(q client.GuestQuery, size int) (all []client.Guest) {
		for g, err := range client.Each("", func(p client.Paging) (client.Page[client.Guest], error) {
			q.Cursor, q.Limit = p.Cursor, size
			return admin.Guests(ctx, q)
		}) {
			all = append(all, must(g, err))
		}
		return all
	}
	all := guests(client.GuestQuery{}, 333)
	if len(all) != 1000 || !slices.IsSortedFunc(all, func(a, b client.Guest) int { return strings.Compare(a.Name, b.Name) }) {
		t.Errorf("got %d VMs, or not in order", len(all))
	}
	if namesakes := guests(client.GuestQuery{Name: "NOTEBOOK"}, 1); len(namesakes) != 2 {
		t.Errorf("got %d VMs of one name", len(namesakes))
	}
	for i, g := range guests(client.GuestQuery{Queue: client.QueueImplicit}, 70) {
		if g.Place != i+1 {
			t.Fatalf("place %d comes as number %d", g.Place, i+1)
		}
	}
	if leases := must(admin.Leases(ctx, client.LeaseQuery{Owner: "Bio"})).Items; len(leases) != 40 || leases[0].Created.Before(leases[39].Created) {
		t.Errorf("got %d leases, or not the newest first", len(leases))
	}
	if wakeups := must(admin.Wakeups(ctx, client.Paging{Limit: 10})); wakeups.Items[9].ID != "10" || wakeups.Next == "" {
		t.Errorf("the tenth wakeup is %s", wakeups.Items[9].ID)
	}
	host := must(admin.Hosts(ctx, client.HostQuery{Overloaded: true})).Items[0]
	if n := len(host.History); n != 72 || host.History[n-1].Used < host.Used.CPUs-1e-9 {
		t.Errorf("the history has %d samples, and ends with %+v", n, host.History[n-1])
	}
}

func TestMetricsOfThePrivateCloud(t *testing.T) {
	_, text := send(t, apitest.Serve(t, apitest.Campus(5)), "bio", "GET /metrics")
	for _, want := range []string{
		`spillway_guests{state="active"} 3`, `spillway_guest_cpus{state="asleep"} 64`, `spillway_guests_queued{queue="explicit"} 1`,
		"spillway_guests_in_trouble 1", "spillway_wakeups 1", `spillway_leases{state="running"} 1`,
		"spillway_hosts_overloaded 1", `spillway_hosts_cpus{measure="ceiling"} 192`,
	} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if strings.Contains(text, "host-0") || strings.Contains(text, "astro") {
		t.Error("the metrics name a host or a user")
	}
}
