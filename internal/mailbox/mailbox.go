// Package mailbox is a queue whose senders never wait and whose receiver takes everything at
// once, so that work which piles up is done in batches.
package mailbox

import "sync"

// A Mailbox has any number of senders and one receiver.
type Mailbox[T any] struct {
	ready chan struct{}
	mu    sync.Mutex
	items []T
}

// New returns an empty Mailbox.
func New[T any]() *Mailbox[T] { return &Mailbox[T]{ready: make(chan struct{}, 1)} }

// Put adds an item.
func (m *Mailbox[T]) Put(item T) {
	m.mu.Lock()
	m.items = append(m.items, item)
	m.mu.Unlock()
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// Ready receives when there may be something to take.
func (m *Mailbox[T]) Ready() <-chan struct{} { return m.ready }

// Take removes and returns the items, oldest first.
func (m *Mailbox[T]) Take() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.items
	m.items = nil
	return items
}
