package target

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"fgo/internal/crashlog"
)

// function resolves an entry that names a function, in any of the files if it
// names a file too.
func (r *resolver) function(e *Entry, files []*file) Target {
	functions := r.named(e.Function, func(fn *function) bool { return e.File == "" || slices.Contains(files, fn.file) })
	var found []Target
	var specs []string
	for _, fn := range functions {
		if t := r.start(fn); len(t.Blocks) > 0 {
			found = append(found, t)
			specs = append(specs, fn.spec())
		}
	}
	if len(found) == 0 {
		t := unresolved(e, NoFunction, "")
		if len(functions) > 0 {
			t.note("it was optimised away")
		}
		t.Suggestions = r.similarFunctions(e.Function)
		return t
	}
	t := merge(found, "functions have that name; give its file, its class or its parameters", func(i int) string { return specs[i] })
	if want := parameters(e.Function); len(want) > len("()") && !slices.ContainsFunc(functions, takes(want)) && crashlog.IsMangled(functions[0].symbol()) {
		t.note("no function of that name has exactly those parameters")
	}
	return t
}

// start returns the target for entering a function.
func (r *resolver) start(fn *function) Target {
	t := Target{Resolution: Exact, Function: fn.name, Line: fn.line, Blocks: r.starts(fn), regions: []region{r.body(fn)}}
	if fn.file != nil {
		t.File = fn.file.path
	}
	return t
}

// named returns the eligible functions that a name fits best. A symbol beats a
// full name, which beats the end of one; parameters choose among overloads.
func (x *index) named(name string, eligible func(*function) bool) []*function {
	found := keep(x.bySymbol[name], eligible)
	if len(found) > 0 && crashlog.IsMangled(name) {
		return found
	}
	bare := crashlog.BareName(name)
	candidates := keep(x.byName[lastName(bare)], eligible)
	for _, fn := range candidates {
		if fn.name == bare && !slices.Contains(found, fn) {
			found = append(found, fn)
		}
	}
	if len(found) == 0 {
		found = keep(candidates, func(fn *function) bool { return strings.HasSuffix(fn.name, "::"+bare) })
	}
	if want := parameters(name); want != "" && len(found) > 1 {
		found = prefer(found, takes(want))
		// f() and f() const may both exist.
		found = prefer(found, func(fn *function) bool { return parameters(fn.symbol()) == want })
	}
	return found
}

func keep[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !wanted(item) })
}

// prefer returns the wanted items or, if there are none, all.
func prefer[T any](list []T, wanted func(T) bool) []T {
	if some := keep(list, wanted); len(some) > 0 {
		return some
	}
	return list
}

// takes matches functions by their parameters, and by as many qualifiers as are given.
func takes(want string) func(*function) bool {
	return func(fn *function) bool {
		return slices.ContainsFunc(fn.symbols, func(symbol string) bool { return strings.HasPrefix(parameters(symbol), want) })
	}
}

// parameters returns a name's parameter list in a form that does not depend on
// blanks or on where const stands within a parameter, or "" if it has none.
func parameters(name string) string {
	list := parameterList(name)
	if list == "" {
		return ""
	}
	end := strings.LastIndexByte(list, ')')
	parts := strings.Split(strings.TrimPrefix(list[:end]+",", "(void,"), ",")
	for i, part := range parts {
		parts[i] = strings.Trim(strings.ReplaceAll(part, "const", ""), " (") + strings.Repeat("const", strings.Count(part, "const"))
	}
	return strings.ReplaceAll("("+strings.TrimSuffix(strings.Join(parts, ","), ",")+list[end:], " ", "")
}

// parameterList returns the last parentheses of a name, demangled, with what follows them.
func parameterList(name string) string {
	const maxLengthLog2 = 14 // the demangler's output can grow exponentially
	name = demangle.Filter(name, demangle.NoClones, demangle.MaxLength(maxLengthLog2))
	depth := 0
	for i := strings.LastIndexByte(name, ')'); i >= 0; i-- {
		switch name[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth > 0 {
				continue
			}
			if strings.HasSuffix(name[:i], "operator") || strings.Contains(name[strings.LastIndexByte(name, ')'):], "::") {
				return ""
			}
			return name[i:]
		}
	}
	return ""
}

func (fn *function) symbol() string {
	if len(fn.symbols) == 0 {
		return ""
	}
	return fn.symbols[0]
}

// spec returns a spec that tells fn from others of its name.
func (fn *function) spec() string {
	name := fn.name + parameterList(fn.symbol())
	if fn.file == nil {
		return name
	}
	return fn.file.path + ":" + name
}
