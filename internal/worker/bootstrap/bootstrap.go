// Package bootstrap turns a stock Linux cloud image into a worker. It writes the user-data that a
// VM runs when it first boots, and answers what that script asks of the controller.
package bootstrap

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/providers"
)

// ShortestFuse is the least time that a VM can be told to wait for word from its controller.
const ShortestFuse = 10 * time.Second

// Program is where a VM keeps Spillway's.
const Program = "/opt/spillway/spillway"

//go:embed boot.sh
var script string

// A Ticket is the line of JSON that the script gives the worker.
type Ticket struct {
	Join providers.Join
	// Pulse is how often to listen for the controller, and postpone the self-destruct.
	Pulse time.Duration
	// Spot has the worker watch for EC2's notice that the VM will be taken back.
	Spot bool
	// Node makes the VM a node of a Slurm cluster.
	Node bool
}

// A Recipe is how one pool's VMs boot.
type Recipe struct {
	Controller string // the host and port at which they reach the Handler and the hub
	Pin        string // of the certificate there
	// SelfDestruct is how long a VM runs on after it last heard from the controller.
	SelfDestruct time.Duration
	Setup        string // a script to run as root
	Programs     *Programs
	Node         bool // see Ticket
}

// Check refuses a recipe that no VM could follow, or whose user-data would be over a cloud's limit.
func (r *Recipe) Check(limit int) error {
	const roomForSettings = 1200
	switch room := limit - len(script) - roomForSettings; {
	case r.SelfDestruct < ShortestFuse:
		return fmt.Errorf("self_destruct must be %s at least, or VMs would power off while the controller is well", ShortestFuse)
	case strings.ContainsRune(r.Setup, 0):
		return errors.New("the setup script has a NUL character in it")
	case len(Quote(r.Setup)) > room:
		return fmt.Errorf("the setup script is too long: user-data has room for %d bytes of it; have it fetch the rest, or put that in the image", room)
	}
	return nil
}

// UserData returns the script for one VM. The only secret in it is the one with which that VM joins.
func (r *Recipe) UserData(secret string, spot bool) ([]byte, error) {
	const pulsesPerFuse = 5
	pulse := min(r.SelfDestruct/pulsesPerFuse, protocol.PingEvery).Truncate(time.Second)
	ticket, err := json.Marshal(Ticket{providers.Join{URL: "wss://" + r.Controller + protocol.Path, Secret: secret, Pin: r.Pin}, pulse, spot, r.Node})
	if err != nil {
		return nil, err
	}
	key, err := base64.RawURLEncoding.DecodeString(r.Pin)
	if err != nil {
		return nil, fmt.Errorf("the pin: %w", err)
	}
	text := []byte("#!/bin/sh\n# Makes this VM one of Spillway's workers.\n")
	set := func(name, value string) { text = fmt.Appendf(text, "%s=%s\n", name, Quote(value)) }
	set("controller", r.Controller)
	set("pin", base64.StdEncoding.EncodeToString(key))
	set("secret", secret)
	set("ticket", string(ticket))
	set("patience", strconv.Itoa(int(r.SelfDestruct.Seconds())))
	set("pulse", strconv.Itoa(int(pulse.Seconds())))
	for _, arch := range architectures {
		sum, err := r.Programs.checksum(arch)
		if err != nil {
			return nil, err
		}
		set(string(arch), sum)
	}
	set("node", strconv.FormatBool(r.Node))
	set("setup", r.Setup)
	return append(text, script...), nil
}

// Quote makes any text one word for the shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// A Provider gives each of a cloud's VMs its user-data.
type Provider struct {
	providers.Remote
	Recipe Recipe
}

// Start implements providers.Provider.
func (p *Provider) Start(ctx context.Context, r providers.Request) (err error) {
	if r.UserData, err = p.Recipe.UserData(r.Join.Secret, r.Spot); err != nil {
		return fmt.Errorf("%w: %w", providers.ErrConfig, err)
	}
	return p.Remote.Start(ctx, r)
}
