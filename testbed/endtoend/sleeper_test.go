//go:build clouds && linux

package endtoend

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/portsecurity"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/groups"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/security/rules"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"github.com/spillway/spillway/client"
)

// The bed's addresses are all on loopback. A sleeper's rules admit the friend alone.
const friend, stranger = "127.31.0.1", "127.32.0.1"

// A sleeper is a person's VM with a floating IP, and the site of the service that has it in scope.
type sleeper struct {
	*site
	campus             *campus
	name, float, ghost string
	port               int // on which the VM greets callers
	before             looks
	deleted            []string // as an inventory has them
}

// looks is what must be the same after a wake.
type looks struct {
	Status, Flavor, MAC string
	Metadata            map[string]string
	Tags, Groups        []string
	Locked, HasFloat    bool
	Addresses, Ghost    []ports.IP
}

func newSleeper(t *testing.T, c *campus, name, method string) *sleeper {
	t.Helper()
	return &sleeper{campus: c, name: name, site: newStewardedSite(t, labPool+smallLab,
		fmt.Sprintf("  tags: [%s]\n  ghost: {ports: [ghost-%[1]s]}\n  recycling: {method: %s}\n", name, method))}
}

func (s *sleeper) boot(t *testing.T) {
	t.Helper()
	c := s.campus
	s.ghost = got(ports.Create(c.ctx, c.Network, portsecurity.PortCreateOptsExt{
		CreateOptsBuilder: ports.CreateOpts{NetworkID: c.ids["private"], Name: "ghost-" + s.name}, PortSecurityEnabled: new(false),
	}).Extract())(t).ID
	group := got(groups.Create(c.ctx, c.Network, groups.CreateOpts{Name: s.name}).Extract())(t).ID
	id := c.boot(t, "m1.small", servers.CreateOpts{
		Name: s.name, SecurityGroups: []string{group}, Tags: []string{s.name, "thesis"}, Metadata: map[string]string{"keeper": "Zoë"},
	}).ID
	plug := s.plug(t, id)
	s.float = got(floatingips.Create(c.ctx, c.Network, floatingips.CreateOpts{FloatingNetworkID: c.ids["public"], PortID: plug.ID}).Extract())(t).ID
	listener := got(net.Listen("tcp4", plug.FixedIPs[0].IPAddress+":0"))(t)
	s.port = listener.Addr().(*net.TCPAddr).Port
	must(t, rules.Create(c.ctx, c.Network, rules.CreateOpts{
		SecGroupID: group, Direction: rules.DirIngress, EtherType: rules.EtherType4, Protocol: "tcp",
		PortRangeMin: s.port, PortRangeMax: s.port, RemoteIPPrefix: friend + "/32",
	}).Err)
	s.before = s.looks(t)
	go func() {
		defer context.AfterFunc(s.nova.t.Context(), func() { listener.Close() })()
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintln(conn, s.name)
			conn.Close()
		}
	}()
}

func (s *sleeper) plug(t *testing.T, server string) ports.Port {
	t.Helper()
	pages := got(ports.List(s.campus.Network, ports.ListOpts{DeviceID: server}).AllPages(s.campus.ctx))(t)
	return got(ports.ExtractPorts(pages))(t)[0]
}

// server is the one that has the VM's name, if there is any.
func (s *sleeper) server(t *testing.T) *servers.Server {
	t.Helper()
	ids := s.campus.named(t, s.name+"$")
	if len(ids) != 1 {
		return &servers.Server{Status: fmt.Sprint(len(ids), " servers")}
	}
	return s.campus.server(t, ids[0])
}

func (s *sleeper) floating(t *testing.T) *floatingips.FloatingIP {
	t.Helper()
	return got(floatingips.Get(s.campus.ctx, s.campus.Network, s.float).Extract())(t)
}

func (s *sleeper) looks(t *testing.T) looks {
	t.Helper()
	now := s.server(t)
	if now.Status != "ACTIVE" {
		return looks{Status: now.Status}
	}
	plug, ghost := s.plug(t, now.ID), got(ports.Get(s.campus.ctx, s.campus.Network, s.ghost).Extract())(t)
	return looks{
		now.Status, fmt.Sprint(now.Flavor["original_name"]), plug.MACAddress, now.Metadata, slices.Sorted(slices.Values(*now.Tags)), plug.SecurityGroups,
		*now.Locked, s.floating(t).PortID == plug.ID, plug.FixedIPs, ghost.FixedIPs,
	}
}

func (s *sleeper) awaitAsBefore(t *testing.T) {
	t.Helper()
	s.awaitState(t, s.name, client.GuestActive)
	var now looks
	defer func() {
		if t.Failed() {
			t.Logf("the VM was %+v, and is %+v", s.before, now)
		}
	}()
	await(t, "the VM to be as before", func() bool { now = s.looks(t); return reflect.DeepEqual(now, s.before) })
}

func (s *sleeper) awaitAsleep(t *testing.T) {
	t.Helper()
	s.awaitState(t, s.name, client.GuestAsleep)
	if status := s.server(t).Status; status != "SHELVED_OFFLOADED" && status != "0 servers" || s.floating(t).PortID != s.ghost {
		t.Fatalf("asleep, its status is %s, and its floating IP is %+v", status, s.floating(t))
	}
}

// call plays the router too, and reports whether the VM has answered.
func (s *sleeper) call(t *testing.T, from string) bool {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	conn, err := dialer.Dial("tcp4", net.JoinHostPort(s.floating(t).FixedIP, fmt.Sprint(s.port)))
	if err != nil {
		return false
	}
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	greeting, _ := bufio.NewReader(conn).ReadString('\n')
	if greeting != "" && s.server(t).Status != "ACTIVE" {
		t.Error("a caller was passed on to a VM that was not running")
	}
	return greeting == s.name+"\n"
}

// returnsByConnectionAndByTimer sleeps through a restart of the service each time.
func (s *sleeper) returnsByConnectionAndByTimer(t *testing.T) {
	service := s.serve(t)
	s.do(t, "vm", "recycle", s.name, "--wait")
	s.stop(t, service)
	service = s.serve(t)
	if s.awaitAsleep(t); s.call(t, stranger) {
		t.Error("a stranger got through")
	}
	if s.awaitAsleep(t); !s.call(t, friend) {
		t.Error("a friend's connection was not passed on")
	}
	s.awaitAsBefore(t)

	s.do(t, "vm", "recycle", s.name, "--wait")
	s.awaitAsleep(t)
	wakeup := answerTo[client.Wakeup](t, s.site, "wakeup", "add", "@every 1m", s.name, "--zone", "Europe/Paris", "--ahead", "50s", "--stay", "1s")
	s.stop(t, service)
	service = s.serve(t)
	s.awaitEvent(t, client.EventVMWoken, "wakeup "+wakeup.ID+" is due")
	s.awaitAsBefore(t)
	s.do(t, "wakeup", "remove", wakeup.ID)
	s.stop(t, service)
	s.staysOffAndIsDeleted(t)
}

// staysOffAndIsDeleted has its owner stop the VM, so that the ghost must not answer for it.
func (s *sleeper) staysOffAndIsDeleted(t *testing.T) {
	t.Helper()
	id := s.server(t).ID
	port := s.plug(t, id).ID
	must(t, servers.Stop(s.campus.ctx, s.campus.Compute, id).Err)
	s.campus.awaitStatus(t, id, "SHUTOFF")
	service := s.serve(t)
	if said := s.do(t, "vm", "recycle", s.name, "--wait"); !strings.Contains(said, "no connection wakes it") || s.floating(t).PortID != port {
		t.Errorf("its floating IP is %+v, and the program said:\n%s", s.floating(t), said)
	}
	s.do(t, "vm", "delete", s.name, "--yes")
	await(t, "its port to go", func() bool { return s.floating(t).PortID == "" })
	s.stop(t, service)
	s.deleted = []string{"servers " + s.name + " ", "ports  " + port}
}

// outlastsAKillAtEachStep has the service killed twice at each call that changes anything: first
// the call is lost, and then it takes effect unanswered.
func (s *sleeper) outlastsAKillAtEachStep(t *testing.T) {
	var mu sync.Mutex
	service, tries, kills := s.serve(t), map[string]int{}, 0
	s.nova.screen.Store(new(func(r *http.Request, body []byte) (status int) {
		if r.Method == http.MethodGet || strings.HasSuffix(r.URL.Path, "/auth/tokens") {
			return 0
		}
		mu.Lock()
		defer mu.Unlock()
		call := r.Method + " " + r.URL.Path + " " + string(body)
		if tries[call]++; tries[call] > 2 {
			return 0
		}
		if service.kill(); tries[call] == 1 {
			status = http.StatusBadGateway
		}
		t.Logf("killed at %.150s", call)
		kills++
		service = s.startService(t)
		return status
	}))
	await(t, "the order to be taken", func() bool { // its answer may be lost to the first kill
		_, answered := ask(t, s.site, func(ctx context.Context, c *client.Client) (client.Guest, error) { return c.Recycle(ctx, s.name) })
		return answered
	})
	s.awaitAsleep(t)
	await(t, "a caller to be passed on", func() bool { return s.call(t, friend) })
	s.awaitAsBefore(t)
	s.nova.screen.Store(nil)
	mu.Lock()
	defer mu.Unlock()
	if t.Logf("killed %d times, at %d calls", kills, len(tries)); len(tries) < 8 {
		t.Error("there are more steps than that")
	}
}
