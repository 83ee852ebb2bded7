package client

import (
	"context"
	"iter"
	"strconv"
	"time"
)

const (
	pollEvery   = 250 * time.Millisecond
	slowestPoll = 5 * time.Second
)

// LogOptions say which logs to read.
type LogOptions struct {
	// Task is "" for every attempt of every task.
	Task string
	// Attempt is which of the Task's attempts to read. With 0 it is the latest, and any that follow.
	Attempt int
	// Follow reads on until the attempt, task or job has ended.
	Follow bool
}

// Logs hands what tasks have printed to take, in parts. Each attempt's parts come in order.
func (c *Client) Logs(ctx context.Context, id string, o LogOptions, take func(Log) error) error {
	r := logReader{client: c, job: id, take: take, offsets: map[attemptKey]int64{}}
	if o.Task == "" {
		return r.readJob(ctx, o.Follow)
	}
	return r.readTask(ctx, o)
}

type attemptKey struct {
	task   string
	number int
}

type logReader struct {
	client  *Client
	job     string
	take    func(Log) error
	offsets map[attemptKey]int64 // of the attempts that are partly read
	cursor  string               // after the ended attempts that have been read
}

// drain reads what an attempt has printed since the last time, and returns the last part.
func (r *logReader) drain(ctx context.Context, key attemptKey) (Log, error) {
	for {
		log, err := r.client.Log(ctx, r.job, LogQuery{Task: key.task, Attempt: key.number, Offset: r.offsets[key]})
		if err == nil && (len(log.Data) > 0 || log.Complete) {
			err = r.take(log)
		}
		if err != nil {
			return log, err
		}
		key.number = log.Attempt
		if r.offsets[key] += int64(len(log.Data)); len(log.Data) == 0 || r.offsets[key] >= log.Size {
			return log, nil
		}
	}
}

func (r *logReader) readTask(ctx context.Context, o LogOptions) error {
	log, err := r.drain(ctx, attemptKey{o.Task, o.Attempt})
	for number := log.Attempt; err == nil && o.Follow; {
		if number > 0 && !log.Complete {
			err = r.follow(ctx, attemptKey{o.Task, number})
		}
		if err != nil || o.Attempt != 0 {
			break
		}
		number, log.Complete = number+1, false
		o.Follow, err = r.starts(ctx, attemptKey{o.Task, number})
	}
	return err
}

// follow reads an attempt to its end.
func (r *logReader) follow(ctx context.Context, key attemptKey) error {
	for over := false; ; {
		log, err := r.drain(ctx, key)
		if err != nil || log.Complete || over {
			return err
		}
		if over, err = r.pause(ctx); err != nil {
			return err
		}
	}
}

// starts waits until an attempt has started, or never will.
func (r *logReader) starts(ctx context.Context, key attemptKey) (bool, error) {
	for over := false; ; {
		task, err := r.task(ctx, key.task)
		started := task.Attempts >= key.number
		if err != nil || started || over || task.State != TaskWaiting && task.State != TaskRunning {
			return started, err
		}
		if over, err = r.pause(ctx); err != nil {
			return false, err
		}
	}
}

// pause waits a moment, and reports whether the job has ended.
func (r *logReader) pause(ctx context.Context) (bool, error) {
	job, err := r.client.await(ctx, r.job, pollEvery)
	return job.State.Ended(), err
}

func (r *logReader) task(ctx context.Context, id string) (Task, error) {
	for task, err := range r.tasks(ctx, TaskQuery{Prefix: id}) {
		if err != nil || task.ID == id {
			return task, err
		}
	}
	return Task{}, Errorf(NotFound, "job %s has no task %q", r.job, id)
}

func (r *logReader) tasks(ctx context.Context, q TaskQuery) iter.Seq2[Task, error] {
	return Each("", func(p Paging) (Page[Task], error) {
		q.Paging = p
		return r.client.Tasks(ctx, r.job, q)
	})
}

func (r *logReader) readJob(ctx context.Context, follow bool) error {
	for span := time.Duration(0); ; {
		job, err := r.client.await(ctx, r.job, span)
		if err != nil {
			return err
		}
		began := time.Now()
		if err := r.readEnded(ctx); err != nil || job.State.Ended() {
			return err
		}
		if err := r.readRunning(ctx); err != nil || !follow {
			return err
		}
		span = min(max(pollEvery, 4*time.Since(began)), slowestPoll) // a large job costs the service more to look through
	}
}

func (r *logReader) readEnded(ctx context.Context) error {
	for a, err := range Each(r.cursor, func(p Paging) (Page[Attempt], error) {
		return r.client.Attempts(ctx, r.job, AttemptQuery{Paging: p})
	}) {
		key := attemptKey{a.Task, a.Number}
		if err == nil && (a.LogBytes > 0 || r.offsets[key] > 0) {
			_, err = r.drain(ctx, key)
		}
		if err != nil {
			return err
		}
		delete(r.offsets, key)
		r.cursor = strconv.FormatInt(a.Seq, 10)
	}
	return nil
}

func (r *logReader) readRunning(ctx context.Context) error {
	for task, err := range r.tasks(ctx, TaskQuery{State: TaskRunning}) {
		if err == nil {
			_, err = r.drain(ctx, attemptKey{task.ID, task.Attempts})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
