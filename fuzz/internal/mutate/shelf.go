package mutate

import (
	"sync"
	"sync/atomic"
)

// shelf keeps the latest items of a kind, each once, for workers to share. Reading takes no lock.
type shelf[T any] struct {
	items atomic.Pointer[[]T]

	mu    sync.Mutex
	keys  []string // of the items
	known map[string]bool
	limit int
}

func newShelf[T any](limit int) *shelf[T] { return &shelf[T]{known: map[string]bool{}, limit: limit} }

// add does nothing if the key is known.
func (s *shelf[T]) add(key string, item T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit <= 0 || s.known[key] {
		return
	}
	items := s.list()
	if len(items) == s.limit {
		delete(s.known, s.keys[0])
		items, s.keys = items[1:], s.keys[1:]
	}
	items, s.keys, s.known[key] = append(items, item), append(s.keys, key), true
	s.items.Store(&items)
}

// list returns the items, oldest first. The caller must not change them.
func (s *shelf[T]) list() []T {
	if items := s.items.Load(); items != nil {
		return *items
	}
	return nil
}
