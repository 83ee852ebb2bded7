package worker

import (
	"time"

	"golang.org/x/sys/unix"
)

// killGrace is the time between asking a task to end and making it.
const killGrace = 3 * time.Second

// A session is every process of one attempt, named by the id of the first. It is wider than that
// one's process group, which programs such as timeout and mpirun leave.
type session int

// groupLives is a cheap look at the session's first process group.
func (s session) groupLives() bool { return unix.Kill(-int(s), 0) == nil }

func (s session) members() (pids []int) {
	for _, pid := range allProcesses() {
		if id, err := unix.Getsid(pid); err == nil && session(id) == s && !isZombie(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// signal ignores errors, which mean that the process has gone or is beyond reach.
func (s session) signal(signal unix.Signal) {
	others := s.members()
	_ = unix.Kill(-int(s), signal)
	for _, pid := range others {
		if group, err := unix.Getpgid(pid); err == nil && session(group) != s {
			_ = unix.Kill(-group, signal)
		}
	}
}

// awaitEnd reports whether the session ended within the limit.
func (s session) awaitEnd(limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; len(s.members()) > 0; pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func (s session) end() {
	for _, signal := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		s.signal(signal)
		if s.awaitEnd(killGrace) {
			return
		}
	}
}
