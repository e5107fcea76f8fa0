// Package symbolize turns an address in an ELF file into source positions.
//
// A module is an executable or a shared library. An offset is an address as the
// module's own headers count it, which is what sanitizers print after the plus
// sign. Nothing is guessed: what a module does not record stays empty.
package symbolize

import (
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"
)

// Frame is one function's part in an address.
type Frame struct {
	Function     string // demangled and qualified, without parameters
	File         string
	Line, Column int
}

// Symbolizer reads each module once, and of its debug information only the
// compilation units that are asked about. The zero value is ready, and safe for
// concurrent use.
type Symbolizer struct {
	mu      sync.Mutex
	modules map[string]*module
}

// Lookup returns the frames at an offset: the innermost inlined function first,
// the function that holds the machine code last. It returns none if the module
// is unreadable or says nothing about the offset. The caller must not change them.
func (s *Symbolizer) Lookup(path string, offset uint64) []Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.module(path)
	frames, ok := m.cache[offset]
	if !ok {
		frames = m.lookup(offset)
		m.cache[offset] = frames
	}
	return frames
}

// HasLines reports whether a module has line tables, in itself or in the file
// that its .gnu_debuglink names.
func (s *Symbolizer) HasLines(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.module(path).units) > 0
}

func (s *Symbolizer) module(path string) *module {
	if s.modules == nil {
		s.modules = map[string]*module{}
	}
	if s.modules[path] == nil {
		s.modules[path] = loadModule(path)
	}
	return s.modules[path]
}

// readable demangles a symbol and drops suffixes such as .cold, which mark a
// part or a copy of a function.
func readable(symbol string) string {
	if name, _, _ := strings.Cut(symbol, "."); name != "" {
		symbol = name
	}
	const maxNameBits = 16 // nested templates can expand exponentially
	return demangle.Filter(symbol, demangle.NoParams, demangle.MaxLength(maxNameBits))
}
