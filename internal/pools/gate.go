package pools

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/worker/bootstrap"
)

// Unless told otherwise, the gate takes the first of these ports that is free.
const firstPort, lastPort = 7078, 7087

// A gate is the door for clouds' VMs, or the reason why there is none.
type gate struct {
	address *net.TCPAddr
	err     error
}

func (s *Set) openGate() (g gate) {
	if !HasCloud(s.options.Config) {
		return g
	}
	if s.programs, g.err = bootstrap.OpenPrograms(s.self); g.err != nil {
		return g
	}
	s.mux.Handle(bootstrap.Prefix, bootstrap.Handler(s.programs, s.hub.Expected))
	if g.address, g.err = s.listen("gate.address", gateAddresses(s.options.Config)...); g.err != nil {
		g.err = fmt.Errorf("listening for its VMs: %w; free that port, or set worker_listen", g.err)
	}
	return g
}

func gateAddresses(cfg *config.Config) (addresses []string) {
	if cfg.WorkerListen != "" {
		return []string{cfg.WorkerListen}
	}
	for _, backend := range cfg.Backends {
		if port := backend.Callback.Port; port != "" {
			return []string{":" + port}
		}
	}
	for port := firstPort; port <= lastPort; port++ {
		addresses = append(addresses, ":"+strconv.Itoa(port))
	}
	return addresses
}

// callback returns the host and port that a pool's VMs are to dial.
func (g gate) callback(backend *config.Backend) (string, error) {
	host := backend.Callback.Host
	if host == "" {
		own, err := g.ownAddresses()
		if err == nil {
			host, err = choose(own, backend.Provider)
		}
		if err != nil {
			return "", fmt.Errorf("%w: set the pool's callback to the name or address by which its VMs reach this machine, on port %d", err, g.address.Port)
		}
	}
	return net.JoinHostPort(host, cmp.Or(backend.Callback.Port, strconv.Itoa(g.address.Port))), nil
}

func (g gate) ownAddresses() (own []net.IP, err error) {
	if !g.address.IP.IsUnspecified() {
		return []net.IP{g.address.IP}, nil
	}
	all, err := net.InterfaceAddrs()
	for _, address := range all {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil {
			own = append(own, network.IP)
		}
	}
	return own, err
}

// choose takes a private address only for OpenStack and Slurm, which are mostly on the same network
// as their users. On EC2 a wrong guess is paid for.
func choose(own []net.IP, provider config.Provider) (string, error) {
	own = slices.DeleteFunc(own, func(ip net.IP) bool { return !ip.IsGlobalUnicast() })
	if len(own) == 0 {
		return "", errors.New("this machine listens on no address that a VM could reach")
	}
	if provider != config.EC2 {
		return own[0].String(), nil
	}
	if public := slices.IndexFunc(own, func(ip net.IP) bool { return !ip.IsPrivate() }); public >= 0 {
		return own[public].String(), nil
	}
	return "", fmt.Errorf("this machine has only private addresses, such as %s, which EC2 may not reach", own[0])
}
