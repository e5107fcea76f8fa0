package mutate

import (
	"slices"
	"sync"
	"sync/atomic"
)

// MaxTokenLen is AFL's limit on the length of a token.
const MaxTokenLen = 128

// Tokens is a bounded set of automatic tokens that workers share. Reading takes no lock.
type Tokens struct {
	list atomic.Pointer[[][]byte]

	mu    sync.Mutex
	known map[string]bool
	limit int
}

// NewTokens returns an empty set that keeps the latest limit tokens.
func NewTokens(limit int) *Tokens {
	return &Tokens{known: map[string]bool{}, limit: limit}
}

// Add copies token into the set and reports whether it was new. A token that is
// empty or longer than MaxTokenLen is left out.
func (t *Tokens) Add(token []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(token) == 0 || len(token) > MaxTokenLen || t.limit <= 0 || t.known[string(token)] {
		return false
	}
	list := t.List()
	if len(list) == t.limit {
		delete(t.known, string(list[0]))
		list = list[1:]
	}
	list = append(list, slices.Clone(token))
	t.known[string(token)] = true
	t.list.Store(&list)
	return true
}

// List returns the tokens, oldest first. The caller must not change them.
func (t *Tokens) List() [][]byte {
	if list := t.list.Load(); list != nil {
		return *list
	}
	return nil
}
