package store

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strconv"
	"time"
)

// A JobID names a job from its fresh start to its finish.
type JobID int64

// A Run is one stretch of work on a job: its first, or one that resumes it.
type Run struct {
	ID    int32 // never used twice
	Job   JobID
	Spent float64 // by the job's earlier runs
	Logs  string  // the folder for what its tasks print, which may not exist yet
}

// Source names a job by its file. The name holds when the file and the state directory move together.
func (s *Store) Source(jobFile string) (string, error) {
	folder, err := realPath(filepath.Dir(jobFile))
	if err != nil {
		return "", err
	}
	return filepath.Rel(s.dir, filepath.Join(folder, filepath.Base(jobFile)))
}

// BeginRun resumes the unfinished job from a source. If there is none, or fresh is set, it begins a new one.
func (s *Store) BeginRun(source string, fresh bool) (run Run, err error) {
	err = s.Commit(func(t *tx) error {
		if err := t.exec("DELETE FROM jobs WHERE ? AND source = ? AND finished IS NULL", fresh, source); err != nil {
			return err
		}
		err := t.QueryRow("SELECT id, spent FROM jobs WHERE source = ? AND finished IS NULL", source).Scan(&run.Job, &run.Spent)
		if errors.Is(err, sql.ErrNoRows) {
			err = t.QueryRow("INSERT INTO jobs (source) VALUES (?) RETURNING id", source).Scan(&run.Job)
		}
		if err != nil {
			return err
		}
		return s.addRun(t, &run)
	})
	return run, err
}

func (s *Store) addRun(t *tx, run *Run) error {
	err := t.QueryRow("INSERT INTO runs (job, started) VALUES (?, ?) RETURNING id", run.Job, time.Now().UnixNano()).Scan(&run.ID)
	run.Logs = s.Logs(run.ID)
	return err
}

// Logs returns the folder for what a run's tasks print.
func (s *Store) Logs(run int32) string {
	return filepath.Join(s.dir, "logs", "run-"+strconv.Itoa(int(run)))
}

// Charge records a change in what a job has spent or committed. It is not a total, since the VMs of
// one run may be settled while the next is under way.
func Charge(job JobID, amount float64) Change {
	return func(t *tx) error {
		return t.exec("UPDATE jobs SET spent = max(0, round(spent + ?, 12)) WHERE id = ?", amount, job)
	}
}

// Finish marks a job finished, and forgets the earlier jobs from its source.
func Finish(job JobID, tasks int, at time.Time) Change {
	return func(t *tx) error {
		return errors.Join(
			t.exec("UPDATE jobs SET finished = ?, tasks = ? WHERE id = ?", at.UnixNano(), tasks, job),
			t.exec("DELETE FROM jobs WHERE id < ?1 AND source = (SELECT source FROM jobs WHERE id = ?1)", job))
	}
}

// A FinishedJob is a job that has nothing left to do.
type FinishedJob struct {
	ID                JobID
	Tasks             int
	Started, Finished time.Time
}

// LastFinished returns the latest finished job from a source, or nil.
func (s *Store) LastFinished(source string) (job *FinishedJob, err error) {
	err = s.each(func(row *sql.Rows) error {
		job = new(FinishedJob)
		return row.Scan(&job.ID, &job.Tasks, (*moment)(&job.Started), (*moment)(&job.Finished))
	}, `SELECT id, tasks, (SELECT min(started) FROM runs WHERE job = jobs.id), finished
	    FROM jobs WHERE source = ? AND finished IS NOT NULL ORDER BY id DESC LIMIT 1`, source)
	return job, err
}
