//go:build clouds && linux

package endtoend

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

var (
	bedAddress = regexp.MustCompile(`http://127\.0\.0\.1:1[0-9]{4}`)
	anID       = regexp.MustCompile(`[0-9a-f-]{32,36}`)
	// admin may read a server's user-data.
	admin = sync.OnceValues(func() (*openstack.Connection, error) {
		return openstack.Connect(context.Background(), "testbed-operator", "")
	})
)

// A nova stands between a site and the OpenStack bed. It has a proxy for each of the bed's
// services, and puts those in the place of the addresses that the bed gives out.
type nova struct {
	site    *site
	t       *testing.T
	compute *gophercloud.ServiceClient
	hosts   sync.WaitGroup

	mu      sync.Mutex
	proxies map[string]*httptest.Server
	made    map[string]bool // by id: the server has not been asked to go
	// screen, if set, sees each call first. With a status other than 0 the bed hears nothing of it,
	// and a 403 is for a lack of quota.
	screen atomic.Pointer[func(r *http.Request, body []byte) (status int)]
}

// A server is what the bed's admin sees of one.
type server struct {
	Status   string `json:"status"`
	UserData []byte `json:"OS-EXT-SRV-ATTR:user_data"`
}

func (s *site) openNova(t *testing.T) {
	t.Helper()
	c, err := admin()
	must(t, err)
	n := &nova{site: s, t: t, compute: c.Compute, proxies: map[string]*httptest.Server{}, made: map[string]bool{}}
	s.nova = n
	for _, pair := range os.Environ() {
		if strings.HasPrefix(pair, "OS_") && !strings.HasPrefix(pair, "OS_CL") { // clouds.yaml would lead past the proxy
			s.env = append(s.env, string(n.redirect([]byte(pair))))
		}
	}
	t.Cleanup(func() {
		for _, proxy := range n.proxies {
			proxy.Close()
		}
		n.hosts.Wait()
		for id := range n.made {
			_ = servers.Delete(context.Background(), n.compute, id) // most are gone
		}
	})
}

func (n *nova) redirect(text []byte) []byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	return bedAddress.ReplaceAllFunc(text, func(found []byte) []byte {
		service := string(found)
		if n.proxies[service] == nil {
			n.proxies[service] = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { n.relay(service, w, r) }))
		}
		return []byte(n.proxies[service].URL)
	})
}

// relay sees a call through even if its caller dies.
func (n *nova) relay(service string, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	if screen := n.screen.Load(); screen != nil {
		if status := (*screen)(r, body); status != 0 {
			http.Error(w, `{"forbidden": {"message": "Quota exceeded for cores"}}`, status)
			return
		}
	}
	creates, deletes := r.Method == http.MethodPost && path.Base(r.URL.Path) == "servers", r.Method == http.MethodDelete
	c := call{"openstack", r.Method + " " + service[len(service)-5:] + anID.ReplaceAllString(r.URL.Path, "ID"), creates || deletes, false}
	n.site.intercept(c)
	status, header, answer, err := send(r, service, body)
	if n.site.note(err); err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	var created struct{ Server struct{ ID string } }
	if creates && json.Unmarshal(answer, &created) == nil && created.Server.ID != "" && bytes.Contains(body, []byte("spillway-vm=")) { // a worker, not a person's VM
		n.mark(created.Server.ID, true)
		n.hosts.Go(func() { n.boot(created.Server.ID) })
	} else if deletes {
		n.mark(path.Base(r.URL.Path), false)
	}
	c.done = true
	n.site.intercept(c)
	maps.Copy(w.Header(), header)
	w.Header().Del("Content-Length")
	w.WriteHeader(status)
	_, _ = w.Write(n.redirect(answer)) // the caller may be gone
}

func send(r *http.Request, service string, body []byte) (status int, header http.Header, answer []byte, err error) {
	request, err := http.NewRequestWithContext(context.Background(), r.Method, service+r.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, nil, err
	}
	request.Header, request.Close = r.Header.Clone(), true
	request.Header.Del("Accept-Encoding")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, response.Header, answer, err
}

func (n *nova) mark(id string, wanted bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.made[id] = wanted
}

func (n *nova) isWanted(id string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.made[id]
}

func (n *nova) get(id string) (s server) {
	err := servers.Get(context.Background(), n.compute, id).ExtractInto(&s)
	if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return server{Status: "DELETED"}
	}
	n.site.note(err)
	return s
}

// boot reads a server's user-data back from the cloud, if that gives it a host.
func (n *nova) boot(id string) {
	ctx, s := n.t.Context(), server{Status: "BUILD"}
	for s.Status == "BUILD" && ctx.Err() == nil {
		time.Sleep(2 * time.Second)
		s = n.get(id)
	}
	if s.Status == "ACTIVE" {
		powerOff := func() { _ = servers.Stop(ctx, n.compute, id) } // it may have been deleted just now
		n.site.host(ctx, n.t, id, s.UserData, func() bool { return n.isWanted(id) }, powerOff)
	}
}

// servers returns the status, by id, of each server that the site has made and that still exists.
func (n *nova) servers() map[string]string {
	n.mu.Lock()
	ids := slices.Collect(maps.Keys(n.made))
	n.mu.Unlock()
	left := map[string]string{}
	for _, id := range ids {
		if s := n.get(id); s.Status != "DELETED" {
			left[id] = s.Status
		}
	}
	return left
}

// addStranger gives another installation a server in the same project, which has to outlast the test.
func addStranger(t *testing.T) {
	t.Helper()
	const name = "spillway-stranger-1-1"
	stranger := openstack.New(openstack.Settings{}, openstack.Owner{Installation: "stranger-" + rand.Text()[:8], Pool: "lab"})
	t.Cleanup(func() {
		if listed, err := stranger.List(context.Background()); err != nil || len(listed) != 1 || listed[0].Err != nil {
			t.Errorf("the stranger's servers are now %v, %v", listed, err)
		}
		must(t, stranger.Stop(context.Background(), name))
	})
	must(t, stranger.Start(t.Context(), providers.Request{Name: name, Type: providers.Type{Name: "m1.small"}}))
}
