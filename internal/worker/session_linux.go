package worker

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// ownSession also covers the moment before the guard knows of a new task.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func allProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without it, signals still reach the first group
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// isZombie tells a process that has ended, and that nothing has reaped, from a live one.
func isZombie(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err != nil || bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}
