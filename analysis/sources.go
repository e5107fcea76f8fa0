package analysis

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"fgo/internal/crashlog"
	"fgo/internal/summary"
)

// sources merges the units' files and scopes into the program's, on first use,
// so that the program lists only those with code that was linked.
type sources struct {
	p      *Program
	files  map[string]int32
	scopes map[Scope]int32 // keyed by the name before demangling
}

func (s *sources) line(u *unit, l summary.Line) Line {
	return Line{File: s.file(u, l.File), Line: int32(l.Line), Column: int32(l.Column), Scope: s.scope(u, l.Scope)}
}

func (s *sources) file(u *unit, i uint32) int32 {
	if u.files[i] < 0 {
		id, ok := s.files[u.Files[i]]
		if !ok {
			id = int32(len(s.p.Files))
			s.files[u.Files[i]] = id
			s.p.Files = append(s.p.Files, u.Files[i])
		}
		u.files[i] = id
	}
	return u.files[i]
}

func (s *sources) scope(u *unit, i uint32) int32 {
	if u.scopes[i] >= 0 {
		return u.scopes[i]
	}
	from := u.Scopes[i]
	scope := Scope{Name: from.Name, Linkage: cmp.Or(from.Linkage, from.Name), File: s.file(u, from.File), Line: int32(from.Line)}
	id, ok := s.scopes[scope]
	if !ok {
		id = int32(len(s.p.Scopes))
		s.scopes[scope] = id
		if name := demangled(scope.Linkage, demangle.NoParams); name != scope.Linkage || scope.Name == "" {
			scope.Name = name
		}
		s.p.Scopes = append(s.p.Scopes, scope)
	}
	u.scopes[i] = id
	return id
}

func (s *sources) funcScope(u *unit, f *summary.Func) int32 {
	if f.Scope < 0 {
		return -1
	}
	// Line tables alone carry no mangled names, but the symbol is one.
	if scope := &u.Scopes[f.Scope]; scope.Linkage == "" && crashlog.IsMangled(f.Symbol.Name) {
		scope.Linkage, u.scopes[f.Scope] = f.Symbol.Name, -1
	}
	return s.scope(u, uint32(f.Scope))
}

// mainFile returns a unit's main source file as its debug information has it or,
// if the file has no code, as the compiler's command line did.
func mainFile(u *summary.Unit) string {
	given := path.Clean(u.Source)
	tail := given
	for strings.HasPrefix(tail, "../") {
		tail = tail[len("../"):]
	}
	if i := slices.IndexFunc(u.Files, func(file string) bool { return strings.HasSuffix(file, "/"+tail) }); i >= 0 {
		return u.Files[i]
	}
	return given
}

// maxNameBits limits a demangled name to 64 KB: nested templates can expand exponentially.
const maxNameBits = 16

// demangled spells a C++ name as the sanitizers' reports do.
func demangled(symbol string, options ...demangle.Option) string {
	if !crashlog.IsMangled(symbol) {
		return symbol
	}
	return demangle.Filter(symbol, append(options, demangle.LLVMStyle, demangle.MaxLength(maxNameBits))...)
}

// OwnFiles returns the paths of the program, of its instrumented libraries and of their sources.
func (p *Program) OwnFiles() []string {
	files := slices.Concat(p.Files, p.Units)
	for _, m := range p.Modules {
		files = append(files, m.Path)
	}
	return files
}
