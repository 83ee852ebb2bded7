//go:build !linux

package ghost

import (
	"errors"
	"net"
	"syscall"

	"github.com/spillway/spillway/providers"
)

var errNotLinux = errors.New("the ghost needs Linux")

type kernelDoor struct{}

func (*kernelDoor) open(posts []providers.Post, _ func(net.Listener)) error {
	if len(posts) > 0 {
		return errNotLinux
	}
	return nil
}

func (*kernelDoor) close()                              {}
func checkKernel() error                                { return errNotLinux }
func checkInterface(providers.GhostPort) error          { return errNotLinux }
func transparent(string, string, syscall.RawConn) error { return errNotLinux }
