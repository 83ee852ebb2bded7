package main

import (
	"errors"

	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/sla"
)

// readLessons makes no state directory where there is none.
func readLessons(dir, job string) ([]sla.Lesson, error) {
	if !store.Exists(dir) {
		return nil, nil
	}
	state, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	lessons, err := state.Lessons(job)
	return lessons, errors.Join(err, state.Close())
}

func writeLessons(dir, job string, lessons []sla.Lesson) error {
	state, err := store.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(state.Commit(store.SetLessons(job, lessons)), state.Close())
}
