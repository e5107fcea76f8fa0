package explain

import (
	"os"
	"strings"
	"time"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
	"fgo/internal/textfile"
)

const (
	maxSourceSize = 32 << 20  // SQLite's amalgamation has 9 MB
	maxCached     = 128 << 20 // bytes of source held at once
	maxLineBytes  = 240       // generated tables have lines of megabytes
)

// sources reads source files, each once.
type sources struct {
	built  time.Time // when the newest module was linked; zero if unknown
	files  map[string]*source
	cached int
}

type source struct {
	lines  []string // nil if the file cannot be read
	edited bool     // it is newer than the program
}

func newSources(p *analysis.Program) *sources {
	s := &sources{files: map[string]*source{}}
	for _, m := range p.Modules {
		if info, err := os.Stat(m.Path); err == nil && info.ModTime().After(s.built) {
			s.built = info.ModTime()
		}
	}
	return s
}

func (s *sources) file(path string) *source {
	if f, ok := s.files[path]; ok {
		return f
	}
	if s.cached > maxCached {
		clear(s.files)
		s.cached = 0
	}
	f := &source{}
	s.files[path] = f
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // code can be compiled from /dev/stdin
		return f
	}
	text, err := textfile.ReadFile(path, maxSourceSize)
	if err != nil || textfile.IsBinary(text) {
		return f
	}
	f.lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	f.edited = !s.built.IsZero() && info.ModTime().After(s.built)
	s.cached += len(text)
	return f
}

// line returns the text of a line, shortened if need be, or "" if there is none.
func (f *source) line(n int) string {
	if n < 1 || n > len(f.lines) {
		return ""
	}
	text := strings.TrimRight(f.lines[n-1], " \t")
	if len(text) > maxLineBytes {
		return strings.ToValidUTF8(text[:maxLineBytes], "") + "…"
	}
	return text
}

func (s *sources) place(function, path string, line int) *status.Place {
	f := s.file(path)
	text := strings.ReplaceAll(strings.TrimSpace(f.line(line)), "\t", " ")
	return &status.Place{Function: function, File: path, Line: line, Text: text, Edited: f.edited}
}
