//go:build clouds && linux

package guest_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/spillway/spillway/testbed/guest"
)

func TestAGuestHasNothingOfThisMachine(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make a guest")
	}
	g, err := guest.Boot([]byte(`#!/bin/sh
controller='127.0.0.1:1'
awk '$1 == 0 { print "root is", $2 }' /proc/self/uid_map
echo links: $(ip -brief link | cut -d' ' -f1)
echo users: $(cut -d: -f1 /etc/passwd)
echo in /etc: $(ls /etc)
echo poweroff: $(command -v poweroff)
test -w /usr/bin || echo /usr is read-only
poweroff -f
`), http.NotFoundHandler())
	if err != nil {
		t.Fatal(err)
	}
	<-g.Ended()
	want := []string{
		"root is 1073741824", "links: lo", "users: root", "in /etc: alternatives group login.defs passwd",
		"poweroff: /usr/local/sbin/poweroff", "/usr is read-only", "",
	}
	if got := g.Console(); got != strings.Join(want, "\n") || !g.PoweredOff() {
		t.Errorf("it printed:\n%s", got)
	}
}
