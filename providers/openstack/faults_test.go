package openstack_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/providertest"
)

// begin returns a mock and a provider that has started the VM a, as the server s001.
func begin(t *testing.T) (*mock, *openstack.Provider) {
	t.Helper()
	m, p := newMock(t), open(openstack.Settings{})
	must(t, p.Start(t.Context(), small("a")))
	return m, p
}

func TestContractOnTheMock(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Cloud {
		newMock(t)
		return providertest.Cloud{
			Type: providers.Type{Name: "small"}, SoldOut: &providers.Type{Name: "huge"},
			Open: func(installation string) providers.Provider {
				p := openstack.New(openstack.Settings{}, openstack.Owner{Installation: installation, Pool: "lab"})
				p.SetSettleTime(200 * time.Millisecond)
				return p
			},
		}
	})
}

func TestRefusalsAreToldApart(t *testing.T) {
	for _, c := range []struct {
		code    int
		message string
		kind    error
	}{
		{403, "Quota exceeded for cores: Requested 16, but already used 16 of 24 cores", providers.ErrQuota},
		{403, "Maximum number of ports exceeded", providers.ErrQuota},
		{413, "VolumeLimitExceeded: Maximum number of volumes allowed (10) exceeded", providers.ErrQuota},
		{403, "Policy doesn't allow os_compute_api:os-quota-sets:show to be performed.", providers.ErrConfig},
		{400, "Invalid key_name provided.", providers.ErrConfig},
		{409, "Multiple security_group matches found for name 'ssh', use an ID to be more specific.", providers.ErrConfig},
		{406, "Version 2.69 is not supported by the API.", providers.ErrConfig},
		{429, "Slow down", providers.ErrThrottled},
		{500, "Unexpected API Error.", nil},
	} {
		m := newMock(t)
		m.refuse(createCall, -1, c.code, c.message)
		expectError(t, open(openstack.Settings{}).Start(t.Context(), small("a")), c.kind, c.message)
	}
}

func TestLateFailuresAreListedWithTheirFault(t *testing.T) {
	m, p := begin(t)
	for _, c := range []struct {
		status  string
		code    int
		message string
		kind    error
	}{
		{"ERROR", 500, "No valid host was found.", providers.ErrNoCapacity},
		{"ERROR", 500, "Exceeded maximum number of retries. Exhausted all hosts", providers.ErrNoCapacity},
		{"ERROR", 413, "Quota exceeded for cores", providers.ErrQuota},
		{"ERROR", 500, "Build of instance aborted: VolumeSizeExceedsAvailableQuota", providers.ErrQuota},
		{"ERROR", 500, "libvirtError", nil},
		{"SHUTOFF", 0, "powered off", nil},
	} {
		m.do(func() {
			m.servers[0].Status, m.servers[0].Fault = c.status, object{"code": c.code, "message": c.message}
		})
		expectError(t, expectListed(t, p, "a")[0].Err, c.kind, c.message)
	}
}

func TestAFaultThatFollowsItsErrorIsWaitedFor(t *testing.T) {
	for name, read := range map[string]func(*testing.T, *mock, *openstack.Provider) error{
		"Start": func(t *testing.T, _ *mock, p *openstack.Provider) error { return p.Start(t.Context(), small("a")) },
		"List":  func(t *testing.T, _ *mock, p *openstack.Provider) error { return expectListed(t, p, "a")[0].Err },
		"a loan": func(t *testing.T, m *mock, p *openstack.Provider) error {
			m.do(func() { m.servers[0].Tags = thesisTags })
			_, _, err := p.Lender().Run(t.Context(), thesis)
			return err
		},
		"the estate": func(t *testing.T, _ *mock, p *openstack.Provider) error {
			s, err := p.Estate(openstack.Scope{}).Server(t.Context(), "s001")
			must(t, err)
			return s.Fault
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, p := begin(t)
			m.do(func() {
				m.servers[0].Status, m.servers[0].Fault = "ERROR", object{"code": 500, "message": "No valid host was found."}
			})
			m.intercept(lookCall, 2, func(w http.ResponseWriter, _ *http.Request) {
				reply(w, http.StatusOK, object{"server": resident("s001", object{"status": "ERROR", "OS-EXT-STS:vm_state": "error"})})
			})
			expectError(t, read(t, m, p), providers.ErrNoCapacity, "No valid host")
		})
	}
}

func TestServersWithNoFaultShareOneWait(t *testing.T) {
	m, p := begin(t)
	must(t, p.Start(t.Context(), small("b")))
	m.do(func() { m.servers[0].Status, m.servers[1].Status = "ERROR", "ERROR" })
	looksOfAListing := func() map[string]int {
		looks := map[string]int{}
		m.intercept(lookCall, -1, func(w http.ResponseWriter, r *http.Request) {
			looks[path.Base(r.URL.Path)]++
			m.mux.ServeHTTP(w, r)
		})
		for _, vm := range expectListed(t, p, "a", "b") {
			expectError(t, vm.Err, nil, "gives no reason")
		}
		m.do(func() { m.fault = nil })
		return looks
	}
	if first, second := looksOfAListing(), looksOfAListing(); first["s002"] != 1 || second["s001"] != 1 || second["s002"] != 1 {
		t.Errorf("the first listing took the looks %v, and the second %v", first, second)
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	m, p := begin(t)
	m.refuse(createCall, 2, http.StatusTooManyRequests, "Slow down")
	must(t, p.Start(t.Context(), small("b")))
	m.expectServers("s001", "s002")

	m.intercept(listCall, 1, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		refuse(w, http.StatusTooManyRequests, "Come back in an hour")
	})
	_, err := p.List(t.Context())
	expectError(t, err, providers.ErrThrottled, "in an hour")
}

func TestAnExpiredTokenIsRenewed(t *testing.T) {
	m, p := begin(t)
	m.do(func() { m.token++ })
	must(t, p.Start(t.Context(), small("b")))

	for code, kind := range map[int]error{http.StatusServiceUnavailable: nil, http.StatusUnauthorized: providers.ErrConfig} {
		m.do(func() { m.token++ })
		m.refuse("POST /v3/auth/tokens", 1, code, "no")
		_, err := p.List(t.Context())
		expectError(t, err, kind, "logging in again")
		expectListed(t, p, "a", "b")
	}
}

func TestALostAnswerMakesNoSecondServer(t *testing.T) {
	m, p := begin(t)
	m.intercept(createCall, 1, func(_ http.ResponseWriter, r *http.Request) {
		m.create(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	must(t, p.Start(t.Context(), small("b")))
	m.expectServers("s001", "s002")
}

func TestACreateThatOutlivesItsCallIsSettled(t *testing.T) {
	for name, c := range map[string]struct {
		next func(context.Context, *openstack.Provider) error
		left []string
	}{
		"by Stop":  {func(ctx context.Context, p *openstack.Provider) error { return p.Stop(ctx, "b") }, []string{"s001"}},
		"by Start": {func(ctx context.Context, p *openstack.Provider) error { return p.Start(ctx, small("b")) }, []string{"s001", "s002"}},
	} {
		t.Run(name, func(t *testing.T) {
			m, p := begin(t)
			p.SetSettleTime(time.Minute)
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			var late *http.Request
			m.intercept(createCall, 1, func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				late = httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
				giveUp()
				<-r.Context().Done()
			})
			if err := p.Start(ctx, small("b")); !errors.Is(err, context.Canceled) {
				t.Fatalf("Start returned %v", err)
			}
			m.intercept(listCall, 1, func(w http.ResponseWriter, r *http.Request) {
				m.list(w, r)
				m.create(httptest.NewRecorder(), late)
			})
			must(t, c.next(t.Context(), p))
			m.expectServers(c.left...)
		})
	}
}

func TestStopWaitsForACreateThatAnEarlierProcessBegan(t *testing.T) {
	newMock(t)
	earlier, p := open(openstack.Settings{}), open(openstack.Settings{})
	p.SetSettleTime(time.Minute)
	stopped := make(chan error)
	go func() { stopped <- p.Stop(t.Context(), "a") }()
	time.Sleep(200 * time.Millisecond)
	must(t, errors.Join(earlier.Start(t.Context(), small("a")), <-stopped))
	if left, err := p.List(t.Context()); err != nil || len(left) > 0 {
		t.Errorf("the cloud has %v, %v", left, err)
	}
}

func TestDuplicatesAreSwept(t *testing.T) {
	m, p := begin(t)
	m.do(func() {
		m.add(m.servers[0].Tags...)
		m.add(m.servers[0].Tags...)
		m.servers[0].Status = "ERROR"
	})
	for range 2 {
		must(t, expectListed(t, p, "a")[0].Err)
	}
	m.expectServers("s002")
	m.do(func() { m.add(m.servers[0].Tags...) })
	must(t, p.Stop(t.Context(), "a"))
	m.expectServers()
}

func TestOnlyOurOwnTagsCount(t *testing.T) {
	m, p := begin(t)
	m.do(func() {
		m.add()
		m.add("spillway", "spillway-vm=a")
		m.add("spillway", "spillway-installation=OURS", "spillway-pool=lab", "spillway-vm=a")
		m.add("spillway", "spillway-installation=ours", "spillway-pool=other", "spillway-vm=a")
		m.add("spillway", "spillway-installation=ours", "spillway-pool=lab")
	})
	expectListed(t, p, "a")
	must(t, p.Stop(t.Context(), ""))
	expectListed(t, p, "a")
	must(t, p.Stop(t.Context(), "a"))
	m.expectServers("s002", "s003", "s004", "s005", "s006")
}

func TestAListingThatLiesDeletesNothing(t *testing.T) {
	m, p := begin(t)
	m.do(func() { m.add("precious") })
	m.intercept(listCall, 1, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"servers": []mockServer{{ID: "s002", Status: "ACTIVE", Tags: m.servers[0].Tags}}})
	})
	must(t, p.Stop(t.Context(), "a"))
	m.expectServers("s002")
}

func TestAListingWithoutTagsIsAnError(t *testing.T) {
	m, p := begin(t)
	m.do(func() { m.servers[0].Tags = nil })
	expectError(t, p.Stop(t.Context(), "a"), providers.ErrConfig, "microversion")
	m.expectServers("s001")
}

func TestAListingHasEveryPageOrFails(t *testing.T) {
	m, p := begin(t)
	for _, name := range strings.Fields("b c d") {
		must(t, p.Start(t.Context(), small(name)))
	}
	m.refuse(listCall+"?marker", 1, http.StatusServiceUnavailable, "busy")
	expectListed(t, open(openstack.Settings{}), "a", "b", "c", "d")
	for _, code := range []int{http.StatusServiceUnavailable, http.StatusBadRequest} {
		m.refuse(listCall+"?marker", -1, code, "no page")
		_, err := p.List(t.Context())
		expectError(t, err, nil, "no page")
	}
}

func TestAbsenceIsConfirmed(t *testing.T) {
	m, p := begin(t)
	m.do(func() { m.servers[0].hidden = true })
	expectListed(t, p, "a")
	must(t, p.Start(t.Context(), small("a")))
	m.expectServers("s001")

	m.do(func() { m.servers[0].down = true })
	for _, p := range []*openstack.Provider{p, open(openstack.Settings{})} {
		_, err := p.List(t.Context())
		expectError(t, err, nil, "is down")
		expectError(t, p.Stop(t.Context(), "a"), nil, "is down")
	}
	m.do(func() { m.servers = nil })
	expectListed(t, p)
}

func TestStopSeesTheServerGo(t *testing.T) {
	t.Run("after a delete that came to nothing", func(t *testing.T) {
		m, p := begin(t)
		m.intercept("DELETE", 1, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
		must(t, p.Stop(t.Context(), "a"))
		m.expectServers()
	})
	t.Run("from the recycle bin too", func(t *testing.T) {
		m, p := begin(t)
		m.do(func() { m.softDelete = true })
		must(t, p.Stop(t.Context(), "a"))
		m.expectServers()
	})
	t.Run("or says that it is locked", func(t *testing.T) {
		m, p := begin(t)
		m.do(func() { m.servers[0].Locked = true })
		expectError(t, p.Stop(t.Context(), "a"), nil, "openstack server unlock s001")
		m.expectServers("s001")
	})
	t.Run("or runs out of time", func(t *testing.T) {
		m, p := begin(t)
		m.intercept("DELETE", -1, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		expectError(t, p.Stop(ctx, "a"), nil, "deadline")
	})
}

func TestHoldingsLeadToEveryVM(t *testing.T) {
	m, p := begin(t)
	m.do(func() { m.add("spillway") })
	awkward := openstack.Owner{Installation: "theirs", Pool: "GPU/été, " + strings.Repeat("x", 60)}
	must(t, openstack.New(openstack.Settings{}, awkward).Start(t.Context(), small("b")))
	c, err := p.Connection(t.Context())
	must(t, err)
	holdings, err := c.Holdings(t.Context())
	must(t, err)
	if len(holdings) != 2 || holdings[1].Installation != "theirs" || !cmp.Equal(holdings[0], openstack.Holding{Owner: ours, Names: []string{"a"}}) {
		t.Fatalf("got %v", holdings)
	}
	for _, h := range holdings {
		must(t, openstack.New(openstack.Settings{}, h.Owner).Stop(t.Context(), h.Names[0]))
	}
	m.expectServers("s002")
}
