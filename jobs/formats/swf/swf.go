// Package swf reads logs in the Standard Workload Format of the Parallel Workloads Archive, as
// tasks with arrival times. A log has no commands, so it serves for planning and simulation.
package swf

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/source"
)

var (
	neverRan       = imported.Repair{Noun: "cancelled job", Remedy: "with no runtime read as 0 s"}
	unknownRuntime = imported.Repair{Noun: "unknown runtime", Remedy: "left to be estimated"}
	unknownCores   = imported.Repair{Noun: "unknown processor count", Remedy: "read as 1"}
	unknownSubmit  = imported.Repair{Noun: "unknown submit time", Remedy: "taken from the record before"}
	repeatedNumber = imported.Repair{Noun: "repeated job number", Remedy: "given a suffix"}
	summedUp       = imported.Repair{Noun: "partial execution", Remedy: "left to the job's summary record"}
	absentJob      = imported.Repair{Noun: "preceding job", Remedy: "not in the log left out"}
)

// Recognise reports whether f is named *.swf or starts with a record.
func Recognise(f *source.File) bool {
	if f.Ext() == ".swf" {
		return true
	}
	const longestHeader = 1 << 20
	for _, line := range dataLines(string(f.Text[:min(len(f.Text), longestHeader)])) {
		_, err := parseRecord(line)
		return err == nil
	}
	return false
}

// Read makes a task of each job in the log. Arrivals count from the first.
func Read(f *source.File) (*jobs.Job, error) {
	text, count := f.UnixText(), 0
	for n, line := range dataLines(text) {
		if count++; len(line) < shortestRecord {
			_, err := parseRecord(line)
			return nil, f.Line(n).Errorf("%w", err)
		}
	}
	if count == 0 {
		return nil, f.Errorf("the log has no records")
	}
	l := log{tasks: make([]jobs.Task, 0, count), seen: make(map[float64]sighting, count), lastSubmit: -1}
	for n, line := range dataLines(text) {
		r, err := parseRecord(line)
		if err != nil {
			return nil, f.Line(n).Errorf("%w", err)
		}
		if err := l.add(&r, f.Line(n)); err != nil {
			return nil, err
		}
	}
	l.startAtZero()
	return &jobs.Job{
		Tasks:     l.tasks,
		Obstacles: []*jobs.Error{f.Errorf("a Standard Workload Format log has no commands")},
		Warnings:  l.repairs.Warnings(f.Path),
	}, nil
}

type log struct {
	tasks      []jobs.Task
	seen       map[float64]sighting // by job number
	lastSubmit float64
	repairs    imported.Repairs
}

type sighting struct {
	latest, count int  // the job's last task, and how many it has
	summarised    bool // one of them covers the whole job
}

func (l *log) add(r *record, at jobs.Position) error {
	job := l.seen[r[number]]
	if r.partial() && job.summarised {
		l.repairs.Count(summedUp)
		return nil
	}
	t := jobs.Task{ID: format(r[number]), Kind: r.kind(), At: at}
	if job.count > 0 {
		l.repairs.Count(repeatedNumber)
		t.ID += "-" + strconv.Itoa(job.count+1)
	}
	l.setResources(&t, r)
	l.setNeeds(&t, r)
	if err := cmp.Or(l.setArrival(&t, r), l.setRuntime(&t, r)); err != nil {
		return err
	}
	l.seen[r[number]] = sighting{len(l.tasks), job.count + 1, job.summarised || !r.partial()}
	l.tasks = append(l.tasks, t)
	return nil
}

func (l *log) setResources(t *jobs.Task, r *record) {
	cores := r.firstKnown(processors, requestedProcessors)
	if cores == 0 {
		l.repairs.Count(unknownCores)
	}
	t.CPUs = imported.Cores(cores)
	t.Memory = imported.Times(r.firstKnown(requestedMemory, usedMemory), 1024*int64(t.CPUs))
}

func (l *log) setNeeds(t *jobs.Task, r *record) {
	if r[preceding] < 0 {
		return
	}
	if before, ok := l.seen[r[preceding]]; ok {
		t.Needs = []string{l.tasks[before.latest].ID}
	} else if r[preceding] > 0 {
		l.repairs.Count(absentJob)
	}
}

func (l *log) setArrival(t *jobs.Task, r *record) error {
	switch {
	case r[submit] > imported.MaxSeconds:
		return t.At.Errorf("a submit time of %g seconds is more than 100 years", r[submit])
	case r[submit] < 0:
		l.repairs.Count(unknownSubmit)
	default:
		l.lastSubmit = r[submit]
	}
	t.Arrival = imported.Seconds(l.lastSubmit)
	return nil
}

func (l *log) setRuntime(t *jobs.Task, r *record) error {
	switch {
	case r[runtime] >= 0:
		return l.repairs.SetRuntime(t, r[runtime])
	case r[status] == cancelled:
		l.repairs.Count(neverRan)
		t.HasRuntime = true
	default:
		l.repairs.Count(unknownRuntime)
	}
	return nil
}

// startAtZero moves the earliest arrival to zero, along with the unknown ones that lead the log.
func (l *log) startAtZero() {
	known := slices.IndexFunc(l.tasks, func(t jobs.Task) bool { return t.Arrival >= 0 })
	first := l.tasks[max(known, 0)].Arrival
	for i := known + 1; i < len(l.tasks); i++ {
		first = min(first, l.tasks[i].Arrival)
	}
	for i := range l.tasks {
		l.tasks[i].Arrival = max(l.tasks[i].Arrival-first, 0)
	}
}
