package store

import (
	"database/sql"

	"github.com/spillway/spillway/sla"
)

// Lessons returns what has been learned about the runtimes of the jobs with a name.
func (s *Store) Lessons(jobName string) (lessons []sla.Lesson, err error) {
	err = s.each(func(row *sql.Rows) error {
		var l sla.Lesson
		err := row.Scan(&l.Kind, &l.Stated, &l.Samples, &l.Mean, &l.Spread)
		lessons = append(lessons, l)
		return err
	}, "SELECT kind, stated, samples, mean, spread FROM lessons WHERE job_name = ? ORDER BY kind, stated", jobName)
	return lessons, err
}

// SetLessons replaces the lessons about the same kinds of task, and keeps the others.
func SetLessons(jobName string, lessons []sla.Lesson) Change {
	return func(t *tx) error {
		for _, l := range lessons {
			// A lesson that is not a number is ignored, rather than failing the results committed with it.
			err := t.exec(`INSERT OR IGNORE INTO lessons (job_name, kind, stated, samples, mean, spread) VALUES (?, ?, ?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET samples = excluded.samples, mean = excluded.mean, spread = excluded.spread`,
				jobName, l.Kind, l.Stated, l.Samples, l.Mean, l.Spread)
			if err != nil {
				return err
			}
		}
		return nil
	}
}
