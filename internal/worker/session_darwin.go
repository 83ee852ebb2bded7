package worker

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// maxrssUnit is the bytes in which rusage counts memory.
const maxrssUnit = 1

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func forbidTracing() error { return unix.PtraceDenyAttach() }

func allProcesses() (pids []int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // without it, signals still reach the first group
	for i := range processes {
		pids = append(pids, int(processes[i].Proc.P_pid))
	}
	return pids
}

// isZombie tells a process that has ended, and that nothing has reaped, from a live one.
func isZombie(pid int) bool {
	const zombie = 5 // SZOMB in sys/proc.h
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || process.Proc.P_stat == zombie
}

// openFiles finds none, since macOS tells of other processes' files only through its C library.
func (session) openFiles() []fileID { return nil }
