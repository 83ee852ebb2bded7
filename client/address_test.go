package client

import (
	"errors"
	"testing"
)

func TestAddresses(t *testing.T) {
	for server, want := range map[string]string{
		"lab.example:7077":                    "https://lab.example:7077/api/v1",
		"HTTPS://lab.example/":                "https://lab.example/api/v1",
		"https://lab.example/spillway/api/v1": "https://lab.example/spillway/api/v1",
		"localhost:7077":                      "http://localhost:7077/api/v1",
		"http://[::1]:7077":                   "http://[::1]:7077/api/v1",
		"https://127.0.0.1:7077":              "https://127.0.0.1:7077/api/v1",
		"http://lab.example":                  "",
		"http://localhost.lab.example":        "",
		"http://localhost@lab.example":        "",
		"ftp://lab.example":                   "",
		"https://":                            "",
	} {
		base, secret, pin, err := Address{" " + server + "\r\n", "spw_A.pin\n"}.parse()
		if base != want || (err == nil) != (want != "") || err == nil && (secret != "spw_A" || pin != "pin") {
			t.Errorf("%q gives %q, %q, %q, %v", server, base, secret, pin, err)
		}
	}
}

func TestClearTextGoesOnlyToLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.1:80": true, "[::1]:80": true, "192.0.2.1:80": false, "[2001:db8::1]:80": false} {
		if err := onlyLoopback("tcp", address, nil); errors.Is(err, ErrClearText) == allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestATokenStaysWithItsServer(t *testing.T) {
	state, local := t.TempDir(), Address{"http://127.0.0.1:1", "local"}
	withdraw, err := Announce(state, local)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = withdraw() }()
	t.Setenv("SPILLWAY_STATE", state)
	for _, c := range []struct {
		flag, server, token string
		want                Address
	}{
		{want: local},
		{token: "mine", want: Address{local.Server, "mine"}},
		{server: "lab.example", token: "remote", want: Address{"lab.example", "remote"}},
		{flag: state, server: "lab.example", token: "remote", want: local},
		{server: "lab.example"},
	} {
		t.Setenv("SPILLWAY_SERVER", c.server)
		t.Setenv("SPILLWAY_TOKEN", c.token)
		var got Address
		found, err := FromEnvironment(c.flag)
		if err == nil {
			got, err = found.locate()
		}
		if got != c.want {
			t.Errorf("%+v gives %+v, %v", c, got, err)
		}
	}
}
