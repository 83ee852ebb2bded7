package hub

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/providers"
)

type conn = protocol.Conn[protocol.Report, protocol.Order]

// A link is the hub's view of one VM. It outlasts that VM's connections.
type link struct {
	name               string
	secret, credential digest // under the Hub's lock
	listener           engines.Listener
	enrolled           atomic.Bool

	mu        sync.Mutex
	conn      *conn // nil while the worker is away
	dismissed bool
	// attempts are those that the worker should hold. The task is nil once its result is in.
	attempts map[autoscaler.Attempt]*engines.Task
	// stranger is set from an adoption until the worker says what it holds. Those attempts are
	// then unclaimed until they are run or dropped, and their results wait here.
	stranger  bool
	unclaimed map[autoscaler.Attempt]*engines.Result
}

func newLink(name string, listener engines.Listener) *link {
	return &link{
		name: name, listener: listener,
		attempts: map[autoscaler.Attempt]*engines.Task{}, unclaimed: map[autoscaler.Attempt]*engines.Result{},
	}
}

// enroll has the worker's badge kept before it is given any work.
func (l *link) enroll() error {
	if l.enrolled.Load() {
		return nil
	}
	err := l.listener.Enroll(l.credential[:])
	l.enrolled.Store(err == nil)
	return err
}

func (l *link) run(t *engines.Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attempts[t.Attempt] = t
	result, found := l.unclaimed[t.Attempt]
	delete(l.unclaimed, t.Attempt)
	switch {
	case result != nil:
		l.deliver(result)
	case !found && l.conn != nil:
		l.conn.Send(protocol.Order{Run: t})
	}
}

func (l *link) drop(a autoscaler.Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.attempts, a)
	delete(l.unclaimed, a)
	if l.conn != nil {
		l.conn.Send(protocol.Order{Drop: &a})
	}
}

func (l *link) rate(cores int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.Send(protocol.Order{Rate: cores})
	}
}

func (l *link) receive(from *conn, report protocol.Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch result := report.Ended; {
	case l.dismissed:
		go from.Close()
	case report.Reclaimed:
		l.listener.Failed(fmt.Errorf("%w: the cloud has given notice", providers.ErrReclaimed), "")
	case report.Hello != nil:
		l.attach(from, report.Hello.Holding)
	case result != nil:
		l.deliver(result)
	case report.MIPS > 0:
		l.listener.Rated(report.MIPS)
	}
}

func (l *link) deliver(result *engines.Result) {
	if _, waits := l.unclaimed[result.Attempt]; waits {
		l.unclaimed[result.Attempt] = result
	} else if l.attempts[result.Attempt] != nil {
		l.attempts[result.Attempt] = nil
		l.listener.Ended(result)
	}
}

// attach makes c the VM's connection, and repeats the orders that the worker has missed.
func (l *link) attach(c *conn, holding []engines.Held) {
	l.detach()
	l.conn = c
	held := make(map[autoscaler.Attempt]bool, len(holding))
	for _, h := range holding {
		held[h.Attempt] = true
		_, wanted := l.attempts[h.Attempt]
		if _, waits := l.unclaimed[h.Attempt]; l.stranger {
			l.unclaimed[h.Attempt] = nil
		} else if !wanted && !waits {
			c.Send(protocol.Order{Drop: &h.Attempt})
		}
	}
	if l.stranger {
		l.stranger = false
		l.listener.Found(holding)
	}
	for a, task := range l.attempts {
		if task != nil && !held[a] {
			c.Send(protocol.Order{Run: task})
		}
	}
	l.listener.Reachable(true)
}

func (l *link) detach() {
	if l.conn != nil {
		go l.conn.Close() // which may wait, and the lock is held
		l.conn = nil
	}
}

func (l *link) hangUp(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == c {
		l.conn = nil
		l.listener.Reachable(false)
	}
}

func (l *link) dismiss() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dismissed = true
	l.detach()
}
