package worker

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxrssUnit is the bytes in which rusage counts memory.
const maxrssUnit = 1024

// ownSession also covers the moment before the guard knows of a new task.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func forbidTracing() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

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

// openFiles lists the plain files that the session has open for writing.
func (s session) openFiles() (files []fileID) {
	for _, pid := range s.members() {
		links, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*") // only a malformed pattern fails
		for _, link := range links {
			opened, err := os.Lstat(link) // the link's mode is that in which the file was opened
			if file, _ := os.Stat(link); err == nil && opened.Mode()&0o200 != 0 && file != nil && file.Mode().IsRegular() {
				files = append(files, identify(link))
			}
		}
	}
	return files
}
