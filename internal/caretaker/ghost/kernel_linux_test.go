package ghost_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/internal/caretaker/ghost"
	"github.com/spillway/spillway/providers"
)

const isolated = "SPILLWAY_TEST_IN_NAMESPACE"

// isolate runs the test again in namespaces of its own, and reports whether this is that run.
func isolate(t *testing.T) bool {
	if os.Getenv(isolated) != "" {
		return true
	}
	if _, err := exec.LookPath("ip"); err != nil {
		t.Skip(err)
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), isolated+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := child.CombinedOutput()
	switch {
	case child.ProcessState == nil, strings.Contains(string(out), "--- SKIP"):
		t.Skipf("this machine cannot make the test's network: %v\n%s", err, out)
	case err != nil:
		t.Errorf("%v\n%s", err, out)
	default:
		t.Logf("%s", out)
	}
	return false
}

func ip(commands string) (string, error) {
	command := exec.Command("ip", "-batch", "-")
	command.Stdin = strings.NewReader(commands)
	out, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return string(out), nil
}

var (
	routedPost = providers.Post{
		Fixed: netip.MustParseAddr("10.0.0.9"), Prefix: netip.MustParsePrefix("10.0.0.0/20"), Gateway: netip.MustParseAddr("10.0.0.1"),
		Ghost: providers.GhostPort{ID: "port", MAC: "fa:16:3e:00:00:01"},
	}
	campus = netip.MustParseAddr("198.51.100.7")
)

// wire plugs the ghost's port, as this machine's second, into a world with a router, the VM and a
// caller. What leaves by the first port is lost. The calling goroutine is that world from then on.
func wire(t *testing.T) {
	machine, err := os.Open("/proc/self/ns/net")
	must(t, err)
	defer machine.Close()
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Skip(err)
	}
	_, err = ip(fmt.Sprintf(`link add router type veth peer name eth1 address %s netns /proc/%d/fd/%d
		address add 10.0.0.1/20 dev router
		address add 10.0.0.9/20 dev router
		address add %s dev lo
		link set lo up
		link set router up`, routedPost.Ghost.MAC, os.Getpid(), machine.Fd(), campus))
	if err != nil {
		t.Skip(err)
	}
	onMachine(func() {
		_, err = ip(`link add eth0 type veth peer name nowhere
			link set lo up
			link set nowhere up
			link set eth0 up
			link set eth1 up
			address add 10.1.0.5/24 dev eth0
			address add 10.0.0.5/20 dev eth1
			route add default via 10.1.0.1`)
		err = errors.Join(err, os.WriteFile("/proc/sys/net/ipv4/conf/all/rp_filter", []byte("1"), 0))
	})
	must(t, err)
}

// onMachine runs f outside the caller's thread, and so in the ghost's network.
func onMachine(f func()) {
	done := make(chan struct{})
	go func() { defer close(done); f() }()
	<-done
}

func TestOnARealNetworkBesideSSHD(t *testing.T) {
	if !isolate(t) {
		return
	}
	wire(t)
	s, b, ctx := newSite(t), newBoard(routedPost, allow(campus, 1, 65535)), t.Context()
	var g *ghost.Ghost
	var err error
	onMachine(func() {
		var sshd net.Listener
		if sshd, err = net.Listen("tcp4", ":22"); err == nil {
			greet(t, sshd)
			g = s.open(s.options(b))
			err = g.Take(ctx, "vm", "server")
		}
	})
	if err != nil && strings.Contains(err.Error(), "nft_tproxy") {
		t.Skip(err)
	}
	must(t, err)
	standIn := netip.AddrPortFrom(b.route(), 22)
	expectRead(t, dial(t, routedPost.Gateway, netip.MustParseAddrPort("10.0.0.5:22")), "hello 10.0.0.1")
	expectCut(t, dial(t, routedPost.Gateway, standIn))

	g.Close()
	if conn, err := net.DialTimeout("tcp4", standIn.String(), 200*time.Millisecond); !isTimeout(err) {
		t.Fatalf("with no ghost, the stand-in address gave %v, %v; want silence", conn, err)
	}
	onMachine(func() { // as after a reboot
		var firewall nftables.Conn
		firewall.FlushRuleset()
		_, err = ip("link set eth1 down\naddress delete " + standIn.Addr().String() + "/32 dev eth1\nlink set eth1 up")
		err = errors.Join(err, firewall.Flush())
		g = s.open(s.options(b))
	})
	must(t, err)

	conn := dial(t, campus, standIn)
	if why := receive(t, s.wakes); !strings.HasSuffix(why, "198.51.100.7 connected to 127.20.0.9:22") {
		t.Error("woken by", why)
	}
	guest, err := net.Listen("tcp4", "10.0.0.9:22")
	must(t, err)
	greet(t, guest)
	done := returning(t, g, "server")
	expectRead(t, conn, fmt.Sprintln("hello", standIn.Addr()))
	conn.Close()
	must(t, receive(t, done))

	var tables []*nftables.Table
	var state string
	onMachine(func() {
		if state, err = ip("address\nrule\nroute show table all"); err == nil {
			tables, err = new(nftables.Conn).ListTables()
		}
	})
	if left := standIn.Addr().String(); err != nil || len(tables) > 0 || strings.Contains(state, left) || strings.Contains(state, "onlink") {
		t.Errorf("left behind: %v, %v\n%s", tables, err, state)
	}
}

func TestAThousandSleepersCostLittleMemory(t *testing.T) {
	if !isolate(t) {
		return
	}
	wire(t)
	s := newSite(t)
	b := newBoard(routedPost, allow(campus, 22, 22))
	o, post := s.options(b), routedPost
	var empty, full runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&empty)
	post.StandIn = netip.MustParseAddr("10.0.1.0")
	for i := range 1000 {
		post.StandIn, post.Groups = post.StandIn.Next(), []string{fmt.Sprintf("%036d", i)}
		for _, id := range []*string{&post.FloatingID, &post.Project, &post.Network, &post.Subnet, &post.Port} {
			*id = fmt.Sprintf("%036d", i)
		}
		o.Records = append(o.Records, ghost.Record{VM: fmt.Sprint(i), Posts: []providers.Post{post}})
	}
	var err error
	began := time.Now()
	onMachine(func() { err = s.open(o).Fit(t.Context(), "server") })
	if err != nil {
		t.Skip(err)
	}
	t.Log("opened in", time.Since(began))
	dial(t, campus, netip.AddrPortFrom(post.StandIn, 22))
	if why := receive(t, s.wakes); !strings.HasPrefix(why, "999:") {
		t.Error("woken by", why)
	}
	runtime.GC()
	runtime.ReadMemStats(&full)
	used := int64(full.HeapAlloc+full.StackInuse) - int64(empty.HeapAlloc+empty.StackInuse)
	if t.Log(used, "bytes"); used > 3<<20 {
		t.Error("that is too much")
	}
}

func TestAPortOfAnotherMachineIsUnfit(t *testing.T) {
	if !isolate(t) {
		return
	}
	s := newSite(t)
	err := s.open(s.options(newBoard(routedPost))).Take(t.Context(), "vm", "server")
	if !errors.Is(err, providers.ErrUnhauntable) || !strings.Contains(err.Error(), "attach the port") || len(s.records) > 0 {
		t.Errorf("Take returned %v, and saved %d records", err, len(s.records))
	}
}
