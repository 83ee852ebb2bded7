package hub

import (
	"sync"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/protocol"
)

type conn = protocol.Conn[protocol.Report, protocol.Order]

// A link is the hub's view of one VM. It outlasts that VM's connections.
type link struct {
	secret   secretHash
	listener engines.Listener

	mu        sync.Mutex
	conn      *conn // nil while the worker is away
	dismissed bool
	// attempts are those that the worker should hold. The task is nil once its result is in.
	attempts map[autoscaler.Attempt]*engines.Task
}

func (l *link) run(t *engines.Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attempts[t.Attempt] = t
	if l.conn != nil {
		l.conn.Send(protocol.Order{Run: t})
	}
}

func (l *link) drop(a autoscaler.Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.attempts, a)
	if l.conn != nil {
		l.conn.Send(protocol.Order{Drop: &a})
	}
}

func (l *link) receive(from *conn, report protocol.Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch result := report.Ended; {
	case l.dismissed:
		go from.Close()
	case report.Hello != nil:
		l.attach(from, report.Hello.Holding)
	case result != nil && l.attempts[result.Attempt] != nil:
		l.attempts[result.Attempt] = nil
		l.listener.Ended(result)
	}
}

// attach makes c the VM's connection, and repeats the orders that the worker has missed.
func (l *link) attach(c *conn, holding []autoscaler.Attempt) {
	l.detach()
	l.conn = c
	held := make(map[autoscaler.Attempt]bool, len(holding))
	for _, a := range holding {
		held[a] = true
		if _, wanted := l.attempts[a]; !wanted {
			c.Send(protocol.Order{Drop: &a})
		}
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
