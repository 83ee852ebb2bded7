package providers

import (
	"context"
	"errors"
	"net/netip"
	"slices"
)

// A Switchboard moves floating IPs between people's VMs and the ghost, which answers for a VM while
// it is recycled. It keeps no state, and repeating a change is harmless.
type Switchboard interface {
	// Posts returns one for each floating IP that points at the server, with no StandIn.
	Posts(ctx context.Context, server string) ([]Post, error)
	// Choose returns an address for the post's StandIn that seems free and is not to be avoided.
	Choose(ctx context.Context, p Post, avoid map[netip.Addr]bool) (netip.Addr, error)
	// Claim adds the StandIn to the ghost's port, or returns ErrAddressTaken. Unclaim undoes it.
	Claim(ctx context.Context, p Post) error
	Unclaim(ctx context.Context, p Post) error
	// Divert moves the floating IP to the StandIn. Restore moves it on to the server or, given
	// none, to nowhere. Both leave it alone if somebody has pointed it elsewhere.
	Divert(ctx context.Context, p Post) error
	Restore(ctx context.Context, p Post, server string) error
	// Rules returns who may now open TCP connections to the VM.
	Rules(ctx context.Context, p Post) (Rules, error)
	// Admit lets the StandIn, and nothing else, past the server's own rules. Dismiss undoes it.
	Admit(ctx context.Context, p Post, server string) error
	Dismiss(ctx context.Context, p Post) error
	// Check looks at the ghost's ports, and changes nothing.
	Check(ctx context.Context) ([]GhostPort, []Finding)
}

var (
	// ErrUnhauntable means that callers could not reach the VM through the ghost, so it must keep running.
	ErrUnhauntable = errors.New("the ghost cannot stand in for this VM")
	// ErrAddressTaken means that another port has the address.
	ErrAddressTaken = errors.New("the address is taken")
)

// A GhostPort is where the ghost's machine is plugged into one network.
type GhostPort struct {
	ID  string `json:"id"`
	MAC string `json:"mac"`
}

// A Post is one floating IP that the ghost answers on.
type Post struct {
	FloatingID string     `json:"floating_id"`
	Floating   netip.Addr `json:"floating"`
	// Fixed is the VM's own address, and StandIn the one beside it on the ghost's port.
	Fixed   netip.Addr `json:"fixed"`
	StandIn netip.Addr `json:"stand_in"`
	Ghost   GhostPort  `json:"ghost"`

	Project string       `json:"project"`
	Network string       `json:"network"`
	Subnet  string       `json:"subnet"`
	Prefix  netip.Prefix `json:"prefix"`
	Gateway netip.Addr   `json:"gateway"`
	// Port, Groups and Unfiltered are as the VM had them. They serve while it has no port.
	Port       string   `json:"port"`
	Groups     []string `json:"groups"`
	Unfiltered bool     `json:"unfiltered,omitempty"`
}

// A Rule admits TCP connections from some addresses to a range of ports.
type Rule struct {
	First, Last uint16
	From        []netip.Prefix
}

// Rules admit what any one of them does.
type Rules []Rule

// Admit reports whether a caller may connect to the port.
func (rules Rules) Admit(caller netip.Addr, port uint16) bool {
	return rules.Cover(netip.PrefixFrom(caller, caller.BitLen()), port, port)
}

// Cover reports whether one rule admits all of these callers to all of these ports.
func (rules Rules) Cover(callers netip.Prefix, first, last uint16) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool {
		return r.First <= first && last <= r.Last && slices.ContainsFunc(r.From, func(p netip.Prefix) bool {
			return p.Bits() <= callers.Bits() && p.Contains(callers.Addr())
		})
	})
}
