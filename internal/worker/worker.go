// Package worker is the program on each VM. It dials the controller's hub, runs the attempts that
// it is given, and keeps each result until it is told to drop it.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/internal/worker/benchmark"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/pause"
)

const (
	firstRedial = 20 * time.Millisecond
	lastRedial  = 2 * time.Second
	// idlePatience is how long a worker with nothing to hand in waits for a controller that has gone.
	idlePatience = time.Minute
)

// Config is what a worker needs.
type Config struct {
	Join providers.Join
	// Credential, if set, is the one to use. Otherwise the worker makes one up.
	Credential string
	// Environ is the environment that tasks start from.
	Environ []string
	// Sweeper is a command that calls Sweep with its standard input. It is run if the worker dies.
	Sweeper []string
	// Patience is how long the worker carries on with no controller. Zero is for ever.
	Patience time.Duration
	// Heard, if set, is called when the controller takes a connection, and each Pulse while it answers.
	Heard func()
	Pulse time.Duration
	// Reclaimed is closed when the cloud gives notice that it will take the VM back.
	Reclaimed <-chan struct{}
}

type worker struct {
	runner  *runner
	running sync.WaitGroup

	mu    sync.Mutex
	conn  *protocol.Conn[protocol.Order, protocol.Report] // the latest
	held  map[autoscaler.Attempt]*attempt
	dying []*attempt // dropped while they ran
}

type attempt struct {
	began  time.Time
	kill   context.CancelFunc
	ended  chan struct{}
	result *engines.Result
}

// Run works until ctx ends, the hub refuses it or its patience runs out. Tasks carry on while the
// hub is out of reach, and are all gone when Run returns.
func Run(ctx context.Context, config Config) error {
	pass := protocol.NewPass(config.Join)
	pass.Credential = cmp.Or(config.Credential, pass.Credential)
	r, err := newRunner(config, pass.Client)
	if err != nil {
		return err
	}
	defer r.close()
	w := &worker{runner: r, held: map[autoscaler.Attempt]*attempt{}}
	defer w.running.Wait()
	ctx, killAll := context.WithCancel(ctx)
	defer killAll()

	heard := time.Now()
	for delay := firstRedial; ; delay = min(2*delay, lastRedial) {
		conn, err := protocol.Dial(ctx, pass)
		if errors.Is(err, protocol.ErrRefused) {
			return fmt.Errorf("joining %s: %w", config.Join.URL, err)
		}
		if err == nil {
			w.converse(ctx, conn, &config)
			delay, heard = firstRedial, time.Now()
		} else if limit := w.patience(config.Patience); limit > 0 && time.Since(heard) > limit {
			return fmt.Errorf("giving up after %s with no controller: %w", limit, err)
		}
		if !pause.For(ctx, pause.Jittered(delay)) {
			return nil
		}
	}
}

// converse returns when the connection has broken, whatever broke it.
func (w *worker) converse(ctx context.Context, conn *protocol.Conn[protocol.Order, protocol.Report], config *Config) {
	if conn.Pulse, conn.Heard = config.Pulse, config.Heard; conn.Heard != nil {
		conn.Heard()
	}
	w.greet(conn)
	over := make(chan struct{})
	defer close(over)
	go func() {
		select {
		case <-config.Reclaimed:
			conn.Send(protocol.Report{Reclaimed: true})
		case <-over:
		}
	}()
	_ = conn.Serve(ctx, func(order protocol.Order) { w.obey(ctx, order) })
}

func (w *worker) patience(limit time.Duration) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.held) == 0 {
		return min(limit, idlePatience)
	}
	return limit
}

func (w *worker) greet(conn *protocol.Conn[protocol.Order, protocol.Report]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conn = conn
	hello, now := new(protocol.Hello), time.Now()
	for id, a := range w.held {
		hello.Holding = append(hello.Holding, engines.Held{Attempt: id, Age: now.Sub(a.began)})
	}
	slices.SortFunc(hello.Holding, func(a, b engines.Held) int { return cmp.Compare(b.Age, a.Age) }) // parents first
	conn.Send(protocol.Report{Hello: hello})
	for _, h := range hello.Holding {
		if result := w.held[h.Attempt].result; result != nil {
			conn.Send(protocol.Report{Ended: result})
		}
	}
}

func (w *worker) obey(ctx context.Context, order protocol.Order) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case order.Run != nil:
		w.start(ctx, order.Run)
	case order.Drop != nil:
		w.drop(*order.Drop)
	case order.Rate > 0:
		conn := w.conn
		go func() { conn.Send(protocol.Report{MIPS: benchmark.MIPS(order.Rate)}) }()
	}
}

func (w *worker) start(ctx context.Context, task *engines.Task) {
	ctx, kill := context.WithCancel(ctx)
	a := &attempt{began: time.Now(), kill: kill, ended: make(chan struct{})}
	w.held[task.Attempt] = a
	// The controller counts a killed task's cores and GPUs as free at once. They are not.
	inTheWay := slices.Clone(w.dying)
	w.running.Go(func() {
		defer kill()
		for _, other := range inTheWay {
			<-other.ended
		}
		result := w.runner.run(ctx, task)
		w.mu.Lock()
		defer w.mu.Unlock()
		close(a.ended)
		w.dying = slices.DeleteFunc(w.dying, func(other *attempt) bool { return other == a })
		if ctx.Err() == nil { // being killed is not the task's failure
			a.result = result
			w.conn.Send(protocol.Report{Ended: result})
		}
	})
}

func (w *worker) drop(id autoscaler.Attempt) {
	if a := w.held[id]; a != nil {
		delete(w.held, id)
		if a.result == nil {
			a.kill()
			w.dying = append(w.dying, a)
		}
	}
}
