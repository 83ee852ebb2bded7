package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	addressFile = "service.json"
	addressLock = "address.lock"
)

// ErrNotRunning means that no service is using a state directory.
var ErrNotRunning = errors.New("no service is running")

// An Address says where a service is and how to be let in.
type Address struct {
	Server string `json:"server"`
	Token  string `json:"token"`
}

// StateDir returns the state directory of a service that was given none: $SPILLWAY_STATE, or else
// spillway in $XDG_STATE_HOME or ~/.local/state.
func StateDir() (string, error) {
	if dir := os.Getenv("SPILLWAY_STATE"); dir != "" {
		return dir, nil
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "spillway"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default state directory, since %w: set SPILLWAY_STATE", err)
	}
	return filepath.Join(home, ".local", "state", "spillway"), nil
}

// Announce leaves a service's address in its state directory, where only its own user can read it.
// Clients believe it until it is withdrawn or this process ends, so none of them offers its token
// to a stranger who has since taken the port.
func Announce(state string, a Address) (withdraw func() error, err error) {
	text, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(state, addressFile)
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o600); err != nil {
		return nil, err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return nil, err
	}
	alive := flock.New(filepath.Join(state, addressLock))
	return alive.Close, alive.Lock()
}

// LastAnnounced returns the address last left in a state directory, whether or not it still stands.
func LastAnnounced(state string) (a Address, err error) {
	path := filepath.Join(state, addressFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return a, err
	}
	if err := json.Unmarshal(text, &a); err != nil {
		return a, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

// announced returns the address of the service that is using a state directory.
func announced(state string) (Address, error) {
	probe := flock.New(filepath.Join(state, addressLock), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	switch free, err := probe.TryRLock(); {
	case free || errors.Is(err, fs.ErrNotExist):
		return Address{}, fmt.Errorf("%w in %s: start one with `spillway serve`, or set SPILLWAY_SERVER and SPILLWAY_TOKEN",
			ErrNotRunning, state)
	case err != nil:
		return Address{}, fmt.Errorf("%w: to reach another user's service, set SPILLWAY_SERVER and SPILLWAY_TOKEN", err)
	}
	return LastAnnounced(state)
}

// FromEnvironment returns a client of the service that is using the given state directory. If that
// is "", it is of the service at $SPILLWAY_SERVER, or else of the one in StateDir.
// $SPILLWAY_TOKEN, if it is set and not meant for another server, replaces a local service's own token.
func FromEnvironment(state string) (*Client, error) {
	server, token := os.Getenv("SPILLWAY_SERVER"), os.Getenv("SPILLWAY_TOKEN")
	var err error
	switch {
	case server != "" && state == "":
		return New(server, token)
	case server != "":
		token = ""
	case state == "":
		state, err = StateDir()
	}
	return newClient(func() (Address, error) {
		a, err := announced(state)
		a.Token = cmp.Or(token, a.Token)
		return a, err
	}), err
}

// parse returns the API's base URL, and the secret and pin that the token is made of.
func (a Address) parse() (base, secret, pin string, err error) {
	server := strings.TrimSpace(a.Server)
	bare := !strings.Contains(server, "://")
	if bare {
		server = "https://" + server
	}
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", "", Errorf(BadInput, "%q is not a service's address: write it like https://host:port", a.Server)
	}
	if local := isLoopback(u.Hostname()); local && bare {
		u.Scheme = "http"
	} else if !local && u.Scheme == "http" {
		return "", "", "", fmt.Errorf("%s: %w", u.Redacted(), ErrClearText)
	}
	secret, pin, _ = strings.Cut(strings.TrimSpace(a.Token), ".")
	if secret == "" {
		return "", "", "", Errorf(Unauthorized, "the service needs a token: set SPILLWAY_TOKEN to one from `spillway token create`")
	}
	return u.Scheme + "://" + u.Host + strings.TrimSuffix(strings.TrimRight(u.Path, "/"), Prefix) + Prefix, secret, pin, nil
}
