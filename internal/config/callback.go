package config

import (
	"fmt"
	"net"
	"net/netip"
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

func parseListen(text string) (string, error) {
	text = strings.TrimSpace(text)
	if isPort(text) {
		return ":" + text, nil
	}
	if _, port, err := net.SplitHostPort(text); err != nil || !isPort(port) {
		return "", fmt.Errorf("%q is not a port, or an address and port, such as 10.0.0.5:7078", text)
	}
	return text, nil
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}
