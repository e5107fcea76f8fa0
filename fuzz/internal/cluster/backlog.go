package cluster

import (
	"slices"
	"sync"
)

// pending is a message that the server has not confirmed yet.
type pending struct {
	Message
	id key
}

// cost is about the memory that a pending message takes.
func (p *pending) cost() int { return len(p.Data) + len(p.Name) + len(p.Detail) + 200 }

// backlog holds one lane's messages in order, within a bound on their size.
type backlog struct {
	limit int
	wake  chan struct{} // has a value after an add

	mu       sync.Mutex
	messages []*pending
	size     int
}

func newBacklog(limit int) *backlog { return &backlog{limit: limit, wake: make(chan struct{}, 1)} }

// add appends a message and returns the oldest ones, if they had to make room for it.
func (b *backlog) add(p *pending) (dropped []*pending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.messages = append(b.messages, p)
	for b.size += p.cost(); b.size > b.limit && len(b.messages) > 1; {
		dropped = append(dropped, b.pop())
	}
	select {
	case b.wake <- struct{}{}:
	default:
	}
	return dropped
}

func (b *backlog) pop() *pending {
	p := b.messages[0]
	b.messages[0], b.messages = nil, b.messages[1:]
	b.size -= p.cost()
	return p
}

// first returns up to count of the oldest messages, which stay until done is called.
func (b *backlog) first(count int) []*pending {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.messages[:min(count, len(b.messages))])
}

// done removes what first returned, unless add has dropped it meanwhile.
func (b *backlog) done(sent []*pending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range sent {
		if len(b.messages) > 0 && b.messages[0] == p {
			b.pop()
		}
	}
}

func (b *backlog) len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.messages)
}
