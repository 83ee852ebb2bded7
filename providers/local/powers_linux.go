package local

import (
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// startPowerless keeps from a worker, and so from its tasks, the capability that a service has for its
// ghost. A child inherits the ambient set of the thread that forks, which loses no power of its own.
func startPowerless(worker *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_LOWER, unix.CAP_NET_ADMIN, 0, 0) // it fails only where there is no such set
	return worker.Start()
}
