package mutate

import "slices"

// MaxTokenLen is AFL's limit on the length of a token.
const MaxTokenLen = 128

// Tokens is a bounded set of automatic tokens that workers share. Reading takes no lock.
type Tokens struct{ shelf *shelf[[]byte] }

// NewTokens returns an empty set that keeps the latest limit tokens.
func NewTokens(limit int) *Tokens { return &Tokens{newShelf[[]byte](limit)} }

// Add copies token into the set, unless it is empty or longer than MaxTokenLen.
func (t *Tokens) Add(token []byte) {
	if len(token) > 0 && len(token) <= MaxTokenLen {
		t.shelf.add(string(token), slices.Clone(token))
	}
}

// List returns the tokens, oldest first. The caller must not change them.
func (t *Tokens) List() [][]byte { return t.shelf.list() }
