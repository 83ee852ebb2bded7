// Package gpu shares out a machine's GPUs, so that no two holders get the same one.
package gpu

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Variable names the environment variable that tells a process which GPUs are its own.
const Variable = "CUDA_VISIBLE_DEVICES"

// A Set is the GPUs of one machine. It is safe for concurrent use.
type Set struct {
	names []string
	mu    sync.Mutex
	taken map[int]bool
}

// NewSet returns the GPUs that visible, a value of Variable, lists. If it is empty they are 0, 1, 2...
func NewSet(visible string) *Set {
	names := strings.FieldsFunc(visible, func(r rune) bool { return r == ',' || r == ' ' })
	return &Set{names: names, taken: map[int]bool{}}
}

// Take returns n free GPUs as a value for Variable, and the function that frees them.
// If the Set has too few, it returns false.
func (s *Set) Take(n int) (visible string, free func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.names) > 0 && len(s.taken)+n > len(s.names) {
		return "", nil, false
	}
	var mine []int
	var names []string
	for i := 0; len(mine) < n; i++ {
		if !s.taken[i] {
			s.taken[i] = true
			mine, names = append(mine, i), append(names, s.name(i))
		}
	}
	return strings.Join(names, ","), func() { s.free(mine) }, true
}

// Hold marks as taken the GPUs that an earlier process's Take gave out, and returns the function that frees them.
func (s *Set) Hold(visible string) (free func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var held []int
	for name := range strings.SplitSeq(visible, ",") {
		i := slices.Index(s.names, name)
		if number, err := strconv.Atoi(name); len(s.names) == 0 && err == nil {
			i = number
		}
		if i >= 0 {
			s.taken[i], held = true, append(held, i)
		}
	}
	return func() { s.free(held) }
}

func (s *Set) name(i int) string {
	if len(s.names) == 0 {
		return strconv.Itoa(i)
	}
	return s.names[i]
}

func (s *Set) free(devices []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range devices {
		delete(s.taken, i)
	}
}
