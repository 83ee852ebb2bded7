//go:build linux

// Package guest runs a VM's user-data as a VM would, for clouds that boot nothing.
//
// A guest has namespaces of its own for users, processes, mounts and the network. Its root is an
// id that owns nothing on this machine, so it can neither change that nor power it off. It sees
// this machine's /usr, read-only, and has no network but its own loopback, on which it finds a mock
// metadata service and a relay to the controller.
package guest

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// MetadataHost takes the place of a cloud's metadata address.
const MetadataHost = "127.0.0.254"

const (
	poweredOff = 42      // the exit status of a guest that has run poweroff
	firstID    = 1 << 30 // this machine's id for the guest's root
	usualIDs   = 1 << 16
	lastID     = 1<<32 - 2
)

//go:embed init.sh
var initScript string

// A Guest is one VM.
type Guest struct {
	init  *exec.Cmd
	ended chan struct{}

	mu      sync.Mutex
	console bytes.Buffer
}

// Boot starts a guest whose controller is on loopback. Only root can.
func Boot(userData []byte, metadata http.Handler) (*Guest, error) {
	controller, err := controllerOf(userData)
	if err != nil {
		return nil, err
	}
	return boot(userData, Site{}, func(g *Guest) error { return g.connect(controller, metadata) })
}

func boot(userData []byte, site Site, connect func(*Guest) error) (*Guest, error) {
	g := &Guest{ended: make(chan struct{})}
	plug, err := g.start(userData, site)
	if err != nil {
		return nil, err
	}
	if err = connect(g); err == nil {
		_, err = io.WriteString(plug, "go\n")
	}
	if err != nil {
		g.Destroy()
		return nil, err
	}
	return g, nil
}

// start returns when the machine is built. A line on plug lets it boot.
func (g *Guest) start(userData []byte, site Site) (plug io.Writer, err error) {
	// What this process was left open by its own parent would be a way out.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, err
	}
	ids := append(site.ids(), syscall.SysProcIDMap{ContainerID: lastID, HostID: firstID + usualIDs, Size: 1})
	g.init = exec.Command("/bin/sh", "-c", initScript)
	g.init.Dir, g.init.Stdout, g.init.Stderr = "/", g, g
	g.init.Env = []string{
		"PATH=/usr/local/sbin:/usr/sbin:/usr/bin", "POWERED_OFF=" + strconv.Itoa(poweredOff),
		"SPILLWAY_METADATA_ADDRESS=" + MetadataHost, "AWS_EC2_METADATA_DISABLED=true", "SHARED=" + site.Shared,
	}
	g.init.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Credential: &syscall.Credential{}, Setsid: true,
	}
	script, toScript, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() { _, _ = toScript.Write(userData); _ = toScript.Close() }() // the guest says if it is cut short
	ready, toReady, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, script.Close())
	}
	defer ready.Close()
	g.init.ExtraFiles = []*os.File{script, toReady}
	if plug, err = g.init.StdinPipe(); err == nil {
		err = g.init.Start()
	}
	if err := errors.Join(err, script.Close(), toReady.Close()); err != nil {
		return nil, fmt.Errorf("making a guest's namespaces: %w", err)
	}
	go func() { _ = g.init.Wait(); close(g.ended) }()
	if !bufio.NewScanner(ready).Scan() {
		g.Destroy()
		return nil, fmt.Errorf("building a guest: %s", g.Console())
	}
	return plug, nil
}

// Write adds to the console.
func (g *Guest) Write(text []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.console.Write(text)
}

// Console returns all that the guest has printed there.
func (g *Guest) Console() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.console.String()
}

// Ended is closed when none of the guest's processes is left.
func (g *Guest) Ended() <-chan struct{} { return g.ended }

// PoweredOff reports whether the guest has ended by its own doing.
func (g *Guest) PoweredOff() bool {
	select {
	case <-g.ended:
		return g.init.ProcessState.ExitCode() == poweredOff
	default:
		return false
	}
}

// Destroy ends the guest, if it has not ended.
func (g *Guest) Destroy() {
	_ = g.init.Process.Kill()
	<-g.ended
}
