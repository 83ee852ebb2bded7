package store

import (
	"database/sql"

	"github.com/spillway/spillway/sla"
)

const lessonColumns = "kind, stated, samples, mean, spread, tasks, seconds, busy, variance, memory, io"

// Lessons returns what has been learned about the tasks of the jobs with a name.
func (s *Store) Lessons(jobName string) (lessons []sla.Lesson, err error) {
	err = s.each(func(row *sql.Rows) error {
		var l sla.Lesson
		p := &l.Profile
		err := row.Scan(&l.Kind, &l.Stated, &l.Samples, &l.Mean, &l.Spread, &p.Tasks, &p.Seconds, &p.Busy, &p.Variance, &p.Memory, &p.IO)
		lessons = append(lessons, l)
		return err
	}, "SELECT "+lessonColumns+" FROM lessons WHERE job_name = ? ORDER BY kind, stated", jobName)
	return lessons, err
}

// SetLessons replaces the lessons about the same kinds of task, and keeps the others.
func SetLessons(jobName string, lessons []sla.Lesson) Change {
	return func(t *tx) error {
		for _, l := range lessons {
			p := l.Profile
			// A lesson that is not a number is ignored, rather than failing the results committed with it.
			err := t.exec(`INSERT OR IGNORE INTO lessons (job_name, `+lessonColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET samples = excluded.samples, mean = excluded.mean, spread = excluded.spread, tasks = excluded.tasks,
				seconds = excluded.seconds, busy = excluded.busy, variance = excluded.variance, memory = excluded.memory, io = excluded.io`,
				jobName, l.Kind, l.Stated, l.Samples, l.Mean, l.Spread, p.Tasks, p.Seconds, p.Busy, p.Variance, p.Memory, p.IO)
			if err != nil {
				return err
			}
		}
		return nil
	}
}
