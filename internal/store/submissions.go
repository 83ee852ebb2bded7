package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/spillway/spillway/client"
)

// A Submission is a job that was sent to the service.
type Submission struct {
	Run               Run
	Admin, BestEffort bool
	Key, Digest       string
	// View is the job as of the last change of its state or terms.
	View client.Job
}

// ReserveJob makes the id of a job that is about to be submitted, so that its inputs can be recorded first.
func (s *Store) ReserveJob() (job JobID, err error) {
	err = s.Commit(func(t *tx) error { return t.QueryRow("INSERT INTO jobs (source) VALUES ('') RETURNING id").Scan(&job) })
	return job, err
}

// AddDocument records the text of a job.
func AddDocument(job JobID, text []byte) Change {
	return func(t *tx) error { return t.exec("INSERT INTO documents VALUES (?, ?)", job, text) }
}

// AddRun records a submission with a new run, and fills in its Run.
func (s *Store) AddRun(sub *Submission) Change {
	return func(t *tx) error {
		if err := s.addRun(t, &sub.Run); err != nil {
			return err
		}
		return errors.Join(
			t.exec(`INSERT INTO submissions (job, run, owner, admin, best_effort, key, digest, state, view)
				VALUES (?, ?, ?, ?, ?, ?, ?, '', '') ON CONFLICT (job) DO UPDATE SET run = excluded.run, admin = excluded.admin`,
				sub.Run.Job, sub.Run.ID, sub.View.Owner, sub.Admin, sub.BestEffort, sub.Key, sub.Digest),
			SetView(sub.Run.Job, sub.View)(t))
	}
}

// SetView records a change of a job's state or terms.
func SetView(job JobID, view client.Job) Change {
	return func(t *tx) error {
		text, err := json.Marshal(view)
		if err != nil {
			return err
		}
		ended := sql.NullInt64{Int64: view.Finish.UnixNano(), Valid: view.State.Ended()}
		return t.exec("UPDATE submissions SET state = ?, ended = ?, view = ? WHERE job = ?", string(view.State), ended, string(text), job)
	}
}

// A SubmissionFilter selects submissions. Its zero fields select everything.
type SubmissionFilter struct {
	Job, Before JobID
	Owner, Key  string
	State       client.JobState
	Live        bool
	EndedBefore time.Time
	Limit       int
}

// Submissions returns those that match a filter, newest first.
func (s *Store) Submissions(f SubmissionFilter) (list []Submission, err error) {
	var where conditions
	where.add(f.Job > 0, "job = ?", f.Job)
	where.add(f.Before > 0, "job < ?", f.Before)
	where.add(f.Owner != "", "owner = ?", f.Owner)
	where.add(f.Key != "", "key != '' AND key = ?", f.Key)
	where.add(f.State != "", "state = ?", string(f.State))
	where.add(f.Live, "ended IS NULL")
	where.add(!f.EndedBefore.IsZero(), "ended < ?", f.EndedBefore.UnixNano())
	err = s.each(func(row *sql.Rows) error {
		var sub Submission
		var view []byte
		if err := row.Scan(&sub.Run.Job, &sub.Run.ID, &sub.Run.Spent, &sub.Admin, &sub.BestEffort, &sub.Key, &sub.Digest, &view); err != nil {
			return err
		}
		err := json.Unmarshal(view, &sub.View)
		sub.Run.Logs = s.Logs(sub.Run.ID)
		list = append(list, sub)
		return err
	}, `SELECT job, run, spent, admin, best_effort, key, digest, view FROM submissions JOIN jobs ON id = job
	    WHERE true`+where.text+" ORDER BY job DESC LIMIT coalesce(nullif(?, 0), -1)", append(where.args, f.Limit)...)
	return list, err
}

// Document returns the text of a submitted job.
func (s *Store) Document(job JobID) (text []byte, err error) {
	err = s.db.QueryRow("SELECT text FROM documents WHERE job = ?", job).Scan(&text)
	return text, err
}

// CountJobs counts an owner's submissions by state or, with no owner, everyone's.
func (s *Store) CountJobs(owner string) (map[client.JobState]int, error) {
	counts := map[client.JobState]int{}
	return counts, s.each(func(row *sql.Rows) error {
		var state client.JobState
		var count int
		err := row.Scan(&state, &count)
		counts[state] = count
		return err
	}, "SELECT state, count(*) FROM submissions WHERE ? IN ('', owner) GROUP BY state", owner)
}

// Spending sums the bills of the jobs and leases that have ended since a time: an owner's or, with no owner,
// everyone's, but for one job. Promised is the most that the live ones may cost.
func (s *Store) Spending(owner string, since time.Time, except JobID) (spent, promised float64, err error) {
	err = s.db.QueryRow(`SELECT total(spent), total(promised) FROM (
			SELECT owner, ended, iif(ended IS NULL, 0, spent) AS spent, iif(ended IS NULL, max(spent, coalesce(view ->> 'budget', 0)), 0) AS promised
			FROM submissions JOIN jobs ON id = job WHERE job != ?3
			UNION ALL SELECT owner, ended, spent, 0 FROM bills
			UNION ALL SELECT owner, ended, spent, promised FROM lease_bills
		) WHERE ?1 IN ('', owner) AND (ended IS NULL OR ended >= ?2)`, owner, since.UnixNano(), except).Scan(&spent, &promised)
	return spent, promised, err
}
