package local_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/local"
)

func TestAWorkerDoesNotInheritTheGhostsCapability(t *testing.T) {
	runtime.LockOSThread() // for good, so that the changed thread ends with the test
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	_ = unix.Capget(&header, &sets[0]) // if either fails, so does what follows
	sets[0].Inheritable |= 1 << unix.CAP_NET_ADMIN
	_ = unix.Capset(&header, &sets[0])
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_NET_ADMIN, 0, 0); err != nil {
		t.Skip("this needs CAP_NET_ADMIN: ", err)
	}
	seen := filepath.Join(t.TempDir(), "seen")
	pool := &local.Provider{Dir: t.TempDir(), Worker: []string{"sh", "-c", `grep CapAmb /proc/self/status >"$0"; exec cat`, seen}}
	if err := pool.Start(t.Context(), providers.Request{Name: "vm"}); err != nil {
		t.Fatal(err)
	}
	var text []byte
	for ; len(text) == 0; time.Sleep(time.Millisecond) {
		text, _ = os.ReadFile(seen) // until it is there
	}
	if err := pool.Stop(t.Context(), "vm"); err != nil || !strings.HasSuffix(string(text), "0000\n") {
		t.Errorf("a task would have %s(%v)", text, err)
	}
}
