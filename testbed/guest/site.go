//go:build linux

package guest

import (
	"fmt"
	"net/netip"
	"os/exec"
	"strconv"
	"syscall"
)

// A Site is a network that a test bed has made, and a folder that its machines share.
type Site struct {
	Bridge, Shared string
	// Accounts users and groups, from the id FirstAccount up, are the same in a guest as outside it.
	FirstAccount, Accounts int
}

func (s Site) ids() []syscall.SysProcIDMap {
	if s.Accounts == 0 {
		return []syscall.SysProcIDMap{{HostID: firstID, Size: usualIDs}}
	}
	above := s.FirstAccount + s.Accounts
	return []syscall.SysProcIDMap{
		{HostID: firstID, Size: s.FirstAccount},
		{ContainerID: s.FirstAccount, HostID: s.FirstAccount, Size: s.Accounts},
		{ContainerID: above, HostID: firstID + above, Size: usualIDs - above},
	}
}

// Boot starts a guest with an address on the site's bridge, and no metadata service.
func (s Site) Boot(userData []byte, address netip.Prefix) (*Guest, error) {
	const script = `ip link add "guest$1" master "$2" up type veth peer name eth0 netns "$1" &&
		nsenter --target "$1" --net --uts sh -c 'hostname "$1" && ip address add "$0" dev eth0 && ip link set eth0 up' "$3" "guest$1"`
	return boot(userData, s, func(g *Guest) error {
		out, err := exec.Command("/bin/sh", "-c", script, "sh", strconv.Itoa(g.init.Process.Pid), s.Bridge, address.String()).CombinedOutput()
		if err != nil {
			return fmt.Errorf("plugging a guest in: %w: %s", err, out)
		}
		return nil
	})
}
