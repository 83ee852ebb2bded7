package lab

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Process is one that has not ended.
type Process struct {
	PID     int
	Command string
}

// Processes lists all but the test and its init. It needs Linux.
func Processes() (all []Process) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if text, _ := os.ReadFile(file); len(text) > 0 && pid != 1 && pid != os.Getpid() {
			all = append(all, Process{pid, strings.TrimSpace(strings.ReplaceAll(string(text), "\x00", " "))})
		}
	}
	return all
}
