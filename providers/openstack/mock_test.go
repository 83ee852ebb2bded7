package openstack_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

type object = map[string]any

// A mock is an OpenStack on loopback, for the faults that the real services cannot be made to
// show. It ignores every filter, and its pages hold two servers.
type mock struct {
	t   *testing.T
	url string

	mu                        sync.Mutex
	servers                   []*mockServer
	images, networks, flavors []object
	limits, ports, volumes    object
	token, creates            int
	login                     json.RawMessage
	softDelete                bool
	// fault sees each call first, with the mock locked, and returns whether it has dealt with it.
	fault func(w http.ResponseWriter, r *http.Request) bool
	mux   *http.ServeMux
}

type mockServer struct {
	ID      string   `json:"id"`
	Status  string   `json:"status"`
	Task    string   `json:"OS-EXT-STS:task_state"`
	Tags    []string `json:"tags"`
	Locked  bool     `json:"locked"`
	Flavor  object   `json:"flavor"`
	Fault   object   `json:"fault,omitempty"`
	request json.RawMessage
	down    bool // its cell
	hidden  bool // from listings
}

func flavor(name string, vcpus, gib, disk int, specs object) object {
	return object{"id": "id-" + name, "name": name, "original_name": name, "vcpus": vcpus, "ram": gib << 10, "disk": disk, "extra_specs": specs}
}

// clearVariables keeps the tests from any real cloud's credentials.
func clearVariables(t *testing.T) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("OS_CLIENT_CONFIG_FILE", t.TempDir()+"/clouds.yaml")
}

func setVariables(t *testing.T, pairs string) {
	t.Helper()
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func newMock(t *testing.T) *mock {
	t.Helper()
	m := &mock{
		t: t, mux: http.NewServeMux(),
		images:   []object{{"id": "image-1", "name": "debian", "status": "active", "visibility": "public"}},
		networks: []object{{"id": "net-1", "name": "private", "project_id": "p"}, {"id": "net-2", "name": "public", "router:external": true}},
		flavors:  []object{flavor("small", 1, 2, 20, nil), flavor("large", 4, 8, 20, nil), flavor("huge", 64, 64, 20, nil)},
		limits:   object{"maxTotalInstances": 10, "maxTotalCores": 22, "maxTotalRAMSize": -1},
		ports:    object{"limit": -1, "used": 0, "reserved": 0},
		volumes:  object{"maxTotalVolumes": -1, "maxTotalVolumeGigabytes": 100},
	}
	m.route()
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	clearVariables(t)
	setVariables(t, "OS_AUTH_URL="+m.url+"/v3 OS_USERNAME=me OS_PASSWORD=secret OS_PROJECT_NAME=batch")
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.fault != nil && m.fault(w, r):
	case r.URL.Path != "/v3/auth/tokens" && r.Header.Get("X-Auth-Token") != fmt.Sprint(m.token):
		refuse(w, http.StatusUnauthorized, "The request you have made requires authentication.")
	default:
		m.mux.ServeHTTP(w, r)
	}
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, code int, message string) {
	reply(w, code, object{"error": object{"code": code, "message": message}})
}

func (m *mock) route() {
	for path, body := range map[string]func() object{
		"/image/v2/images":                    func() object { return object{"images": m.images} },
		"/network/v2.0/networks":              func() object { return object{"networks": m.networks} },
		"/network/v2.0/quotas/p/details.json": func() object { return object{"quota": object{"port": m.ports}} },
		"/volume/v3/limits":                   func() object { return object{"limits": object{"absolute": m.volumes}} },
		"/compute/v2.1/limits":                func() object { return object{"limits": object{"absolute": m.limits}} },
		"/compute/v2.1/flavors/detail":        func() object { return object{"flavors": m.flavors} },
	} {
		m.mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, body()) })
	}
	m.mux.HandleFunc("POST /v3/auth/tokens", m.logIn)
	m.mux.HandleFunc(createCall, m.create)
	m.mux.HandleFunc(listCall, m.list)
	m.mux.HandleFunc("GET /compute/v2.1/servers", m.listUnfiltered)
	m.mux.HandleFunc("/compute/v2.1/servers/{id}", m.serveOne)
	m.mux.HandleFunc("POST /compute/v2.1/servers/{id}/action", m.serveOne)
}

const (
	createCall = "POST /compute/v2.1/servers"
	listCall   = "GET /compute/v2.1/servers/detail"
	lookCall   = "GET /compute/v2.1/servers/s"
)

func (m *mock) logIn(w http.ResponseWriter, r *http.Request) {
	_ = json.NewDecoder(r.Body).Decode(&m.login)
	var catalog []object
	for kind, path := range map[string]string{"compute": "/compute/v2.1", "network": "/network/v2.0", "image": "/image/v2", "volumev3": "/volume/v3"} {
		catalog = append(catalog, object{"type": kind, "endpoints": []object{{"interface": "public", "region": "One", "url": m.url + path}}})
	}
	w.Header().Set("X-Subject-Token", fmt.Sprint(m.token))
	reply(w, http.StatusCreated, object{"token": object{"catalog": catalog, "project": object{"id": "p", "name": "batch"}}})
}

func (m *mock) create(w http.ResponseWriter, r *http.Request) {
	var body struct{ Server json.RawMessage }
	var asked struct {
		Tags                []string
		FlavorRef, ImageRef string
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || json.Unmarshal(body.Server, &asked) != nil {
		m.t.Error("a create is not JSON")
	}
	if asked.ImageRef != "" && !slices.ContainsFunc(m.images, func(i object) bool { return i["id"] == asked.ImageRef }) {
		refuse(w, http.StatusBadRequest, "Can not find requested image")
		return
	}
	s := m.add(asked.Tags...)
	s.request, s.Flavor = body.Server, m.flavors[slices.IndexFunc(m.flavors, func(f object) bool { return f["id"] == asked.FlavorRef })]
	if asked.FlavorRef == "id-huge" {
		s.Status, s.Fault = "ERROR", object{"code": 500, "message": "No valid host was found. "}
	}
	reply(w, http.StatusAccepted, object{"server": object{"id": s.ID}})
}

func (m *mock) add(tags ...string) *mockServer {
	m.creates++
	s := &mockServer{ID: fmt.Sprintf("s%03d", m.creates), Status: "ACTIVE", Tags: append([]string{}, tags...), Flavor: m.flavors[0]}
	m.servers = append(m.servers, s)
	return s
}

func (m *mock) list(w http.ResponseWriter, r *http.Request) {
	page, links := []mockServer{}, []object{}
	for _, s := range m.servers {
		if s.ID > r.URL.Query().Get("marker") && !s.down && !s.hidden && len(page) < 2 {
			page = append(page, *s)
			page[len(page)-1].Fault = nil
		}
	}
	if len(page) == 2 {
		links = append(links, object{"rel": "next", "href": m.url + r.URL.Path + "?marker=" + page[1].ID})
	}
	reply(w, http.StatusOK, object{"servers": page, "servers_links": links})
}

func (m *mock) listUnfiltered(w http.ResponseWriter, _ *http.Request) {
	page := []object{}
	for _, s := range m.servers {
		if page = append(page, object{"id": s.ID}); s.down {
			page[len(page)-1]["status"] = "UNKNOWN"
		}
	}
	reply(w, http.StatusOK, object{"servers": page})
}

func (m *mock) serveOne(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(m.servers, func(s *mockServer) bool { return s.ID == r.PathValue("id") })
	if i < 0 {
		refuse(w, http.StatusNotFound, "Instance could not be found.")
		return
	}
	action, _ := io.ReadAll(r.Body)
	switch s := m.servers[i]; {
	case s.down:
		reply(w, http.StatusOK, object{"server": object{"id": s.ID, "status": "UNKNOWN"}})
	case r.Method == http.MethodDelete:
		s.Task = "deleting"
		w.WriteHeader(http.StatusNoContent)
	case bytes.Contains(action, []byte("os-getConsoleOutput")):
		reply(w, http.StatusOK, object{"output": "booting"})
	case bytes.Contains(action, []byte("forceDelete")):
		m.servers = slices.Delete(m.servers, i, i+1)
		w.WriteHeader(http.StatusAccepted)
	default: // a server that is being deleted is seen once more
		reply(w, http.StatusOK, object{"server": s})
		if s.Task == "deleting" && m.softDelete {
			s.Status, s.Task = "SOFT_DELETED", ""
		} else if s.Task == "deleting" {
			m.servers = slices.Delete(m.servers, i, i+1)
		}
	}
}

// do changes or reads the mock between calls.
func (m *mock) do(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// intercept answers the next calls that begin with call in place of the mock.
func (m *mock) intercept(call string, times int, answer http.HandlerFunc) {
	m.do(func() {
		m.fault = func(w http.ResponseWriter, r *http.Request) bool {
			if times == 0 || !strings.HasPrefix(r.Method+" "+r.URL.RequestURI(), call) {
				return false
			}
			times--
			answer(w, r)
			return true
		}
	})
}

func (m *mock) refuse(call string, times, code int, message string) {
	m.intercept(call, times, func(w http.ResponseWriter, _ *http.Request) { refuse(w, code, message) })
}

func (m *mock) expectServers(ids ...string) {
	m.t.Helper()
	got := map[string]bool{}
	m.do(func() {
		for _, s := range m.servers {
			got[s.ID] = true
		}
	})
	if have := slices.Sorted(maps.Keys(got)); !slices.Equal(have, ids) {
		m.t.Errorf("the cloud has %v, want %v", have, ids)
	}
}

var ours = openstack.Owner{Installation: "ours", Pool: "lab"}

func open(settings openstack.Settings) *openstack.Provider {
	p := openstack.New(settings, ours)
	p.SetSettleTime(200 * time.Millisecond)
	return p
}

func small(name string) providers.Request {
	return providers.Request{Name: name, Type: providers.Type{Name: "small"}}
}
