package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// A Callback is where a pool's VMs reach the controller. What is not stated is "".
type Callback struct{ Host, Port string }

func parseCallback(text string) (Callback, error) {
	const nameLetters = "abcdefghijklmnopqrstuvwxyz0123456789.-_"
	text = strings.ToLower(strings.TrimSpace(text))
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
	}
	address, err := netip.ParseAddr(host)
	isHost := err == nil && !address.IsUnspecified() || err != nil && host != "" && strings.Trim(host, nameLetters) == ""
	if !isHost || port != "" && (!isPort(port) || port == "0") {
		return Callback{}, fmt.Errorf("%q is not a host, or a host and port, such as head.example.org:7078", text)
	}
	return Callback{host, port}, nil
}

// ParseListen checks the form of an address to listen on.
func ParseListen(text string) (string, error) {
	if _, port, err := net.SplitHostPort(text); err != nil || !isPort(port) {
		return "", errors.New("expected host:port, or :port for every interface")
	}
	return text, nil
}

// parseWorkerListen takes a port alone too, since workers are on other machines.
func parseWorkerListen(text string) (string, error) {
	if text = strings.TrimSpace(text); isPort(text) {
		text = ":" + text
	}
	return ParseListen(text)
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// parseWebAddress leaves the text out of its error, since a URL may hold a secret.
func parseWebAddress(text string) (string, error) {
	if u, err := url.Parse(text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", errors.New("expected a URL that starts with https:// or http://")
	}
	return text, nil
}
