package worker

import (
	"slices"
	"sync"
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

func (s session) members() []int { return slices.DeleteFunc(slices.Clone(sessions()[s]), isZombie) }

var census struct {
	sync.Mutex
	began    time.Time
	sessions map[session][]int
}

// sessions lists the machine's processes, as of no earlier than the call. Callers that wait
// together share one listing, so ending many tasks does not take a listing for each.
func sessions() map[session][]int {
	asked := time.Now()
	census.Lock()
	defer census.Unlock()
	if !census.began.After(asked) {
		census.began, census.sessions = time.Now(), map[session][]int{}
		for _, pid := range allProcesses() {
			if id, err := unix.Getsid(pid); err == nil {
				census.sessions[session(id)] = append(census.sessions[session(id)], pid)
			}
		}
	}
	return census.sessions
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
