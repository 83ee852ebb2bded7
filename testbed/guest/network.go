//go:build linux

package guest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// controllerOf reads from user-data the address that it dials.
func controllerOf(userData []byte) (string, error) {
	found := regexp.MustCompile(`(?m)^controller='(.*)'$`).FindSubmatch(userData)
	if found == nil {
		return "", errors.New("the user-data names no controller")
	}
	address, err := netip.ParseAddrPort(string(found[1]))
	if err != nil || !address.Addr().IsLoopback() {
		return "", fmt.Errorf("the controller at %s is not on loopback", found[1])
	}
	return address.String(), nil
}

// connect gives the guest its two peers, until it ends.
func (g *Guest) connect(controller string, metadata http.Handler) error {
	relay, err := g.listen(controller)
	if err != nil {
		return err
	}
	mock, err := g.listen(MetadataHost + ":80")
	if err != nil {
		return errors.Join(err, relay.Close())
	}
	server := &http.Server{Handler: metadata, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(mock) }() // until it is closed
	go func() { <-g.ended; _ = errors.Join(relay.Close(), server.Close()) }()
	go func() {
		for inside, err := relay.Accept(); err == nil; inside, err = relay.Accept() {
			go forward(inside, controller)
		}
	}()
	return nil
}

// listen makes a socket in the guest's network, on a thread that ends with that.
func (g *Guest) listen(address string) (listener net.Listener, err error) {
	network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", g.init.Process.Pid))
	if err != nil {
		return nil, err
	}
	defer network.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err == nil {
			listener, err = net.Listen("tcp", address)
		}
	}()
	<-done
	return listener, err
}

func forward(inside net.Conn, address string) {
	defer inside.Close()
	outside, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(outside, inside); _ = outside.Close() }()
	_, _ = io.Copy(inside, outside) // however it ends, both ends are closed
}
