package csource

import (
	"path"
	"slices"
	"strings"
)

// Name is something that source declares and other source may use.
type Name struct {
	Text string
	Kind Kind
	// From and To are, for a local name, the range of the tokens that can use it.
	From, To int
}

// Kind says where and how a name can be used.
type Kind uint8

// The kinds.
const (
	Macro    Kind = iota
	Member        // of a struct, a class or a union
	Local         // declared in a function
	Internal      // a type, an enumerator, or something static
	External      // a variable or a function that other units can link to
	Fragment      // a file, which is used by an #include in a function or a declaration
)

// Declared returns the names whose meaning depends on token i: the macro that it
// helps to define, or what its declaration declares. For an enumerator those that
// count on from it are included. With gap it is about the place just before token i.
func (f *File) Declared(i int, gap bool) []Name {
	if from, to := f.directive(i); (!gap || from < i) && to-from > 3 && (f.Tokens[from+1].Text == "define" || f.Tokens[from+1].Text == "undef") {
		return []Name{{Text: f.Tokens[from+2].Text, Kind: Macro}}
	}
	path := f.around(i, gap)
	if len(path) == 0 || path[len(path)-1].isBetweenMembers(f.position(i)) {
		return nil
	}
	n, kind := *path[len(path)-1], Internal
	switch inFunction := fromFunction(path); {
	case inFunction != nil:
		if n.kind != simple || !f.startsDeclaration(n.from) {
			return nil
		}
		n, _ = f.declaration(n.from, n.to, maxDepth)
		return f.locals(f.declaredAt(n, f.position(i)), n, inFunction)
	case len(path) > 1 && n.kind != enumeration:
		kind = Member
	case n.kind != enumeration && !f.hasWord(n, "static", "typedef", "using") && f.parameterList(n) < 0:
		kind = External
	}
	var names []Name
	for _, text := range f.declaredAt(n, f.position(i)) {
		names = append(names, Name{Text: text, Kind: kind})
	}
	return names
}

func (n *node) isBetweenMembers(at int) bool {
	return n.kind == declaration && len(n.children) > 0 && at > n.body && at <= n.children[len(n.children)-1].to
}

func (f *File) locals(texts []string, n node, path []*node) (names []Name) {
	scope := path[len(path)-2]
	for _, text := range texts {
		names = append(names, Name{text, Local, f.code[n.to-1] + 1, f.code[scope.to-1] + 1})
	}
	return names
}

// startsDeclaration tells a declaration from an expression by its first two words.
func (f *File) startsDeclaration(at int) bool {
	for f.isWord(at) && f.is(at+1, "::") {
		at += 2
	}
	return f.isWord(at) && !f.is(at, "delete", "asm", "__asm__") && (f.isWord(at+1) || f.is(at+1, "*", "&", "<") || f.isTagKeyword(at))
}

func (f *File) hasWord(n node, words ...string) bool {
	for at := n.from; at < n.body; at = f.after(at) {
		if f.is(at, words...) {
			return true
		}
	}
	return false
}

func (f *File) declaredAt(n node, at int) []string {
	if n.kind == enumeration && at > n.body && at <= f.partner[n.body] {
		return f.enumerators(n, at)
	}
	return f.introduced(n)
}

// introduced returns a declaration's declarators, and the tag of the type that it defines.
func (f *File) introduced(n node) []string {
	if tag := f.tag(n); tag >= 0 {
		return append(f.declarators(n), f.text(tag))
	}
	return f.declarators(n)
}

// tag returns the position of the name of the struct, class, union or enum that a declaration defines, or -1.
func (f *File) tag(n node) int {
	tag, named := -1, false
	for at := n.from; n.body < n.to && at < n.body && !f.is(at, ":"); at = f.after(at) {
		if f.isTagKeyword(at) {
			tag, named = -1, true
		} else if named && f.isWord(at) && !f.is(at, "final") && !f.is(at+1, "(") {
			tag = at
		}
	}
	return tag
}

// enumerators returns those on the line of a position, and those that count on from them.
func (f *File) enumerators(n node, changed int) (names []string) {
	for at := n.body + 1; at < f.partner[n.body]; at = f.after(at) {
		switch {
		case !f.is(at-1, "{", ",") || !f.isWord(at):
		case at <= changed:
			names = []string{f.text(at)}
		case f.is(at+1, "=") && f.lineOf(at) != f.lineOf(changed):
			return names
		default:
			names = append(names, f.text(at))
		}
	}
	return names
}

// declarators returns the last word of each declarator before its brackets or its initialiser.
func (f *File) declarators(n node) (names []string) {
	name, closed := -1, false
	for at := n.from; at <= n.to; at = f.after(at) {
		switch {
		case at == n.to || f.is(at, ",", ";"):
			if name > n.from {
				names = append(names, f.text(name))
			}
			name, closed = -1, false
		case closed:
		case f.isAttribute(at):
			at++
		case at == n.body:
			name = -1
		case f.is(at, "(") && (f.is(at+1, "*", "&") || f.isWord(at+1) && f.is(at+2, "*") && f.is(f.after(at), "(")):
			for inner := at + 1; inner < f.partner[at]; inner = f.after(inner) {
				if f.isWord(inner) {
					name = inner
				}
			}
			closed = true
		case f.is(at, "=", "[", "(", "{"), f.is(at, ":") && n.body == n.to:
			closed = name > n.from
		case f.isWord(at):
			name = at
		}
	}
	return names
}

// Types returns the names of the structs, classes, unions and enums whose definitions hold token i.
func (f *File) Types(i int) (names []Name) {
	for _, n := range f.around(i, false) {
		if n.kind == function {
			return nil
		}
		if n.body == n.to {
			continue
		}
		for _, text := range f.introduced(*n) {
			names = append(names, Name{Text: text, Kind: Internal})
		}
	}
	return names
}

// Externals returns the functions and variables that the file defines for other units.
func (f *File) Externals() (names []string) {
	for _, n := range f.nodes {
		switch list := f.parameterList(n); {
		case f.hasWord(n, "static", "typedef", "using"):
		case n.kind == function && list >= 0:
			names = append(names, f.text(list-1))
		case n.kind != function && (f.hasWord(n, "=") || list < 0 && !f.hasWord(n, "extern")):
			names = append(names, f.declarators(n)...)
		}
	}
	return names
}

// IsBareDeclaration reports whether token i is in a local declaration that gives no value.
func (f *File) IsBareDeclaration(i int) bool {
	path := fromFunction(f.around(i, false))
	if path == nil {
		return false
	}
	n := *path[len(path)-1]
	return n.kind == simple && f.startsDeclaration(n.from) && !f.hasWord(n, "=", "(", "{")
}

// Uses returns the tokens that may use a name. They leave out the name in a
// directive that defines it, in a function's own heading, and all of a prototype.
func (f *File) Uses(name Name) (uses []int) {
	from, to := 0, len(f.Tokens)
	if name.Kind == Local {
		from, to = name.From, name.To
	}
	for i := from; i < to; i++ {
		if name.Kind == Fragment && f.includes(i, name.Text) || name.Kind != Fragment && f.Tokens[i].Text == name.Text && f.isUse(i, name) {
			uses = append(uses, i)
		}
	}
	return uses
}

func (f *File) includes(i int, file string) bool {
	return i > 0 && f.Tokens[i].role == inDirective && isInclude(f.Tokens[i-1].Text) &&
		path.Base(strings.Trim(f.Tokens[i].Text, `"<>`)) == file && f.around(i, false) != nil
}

func (f *File) isUse(i int, name Name) bool {
	before := ""
	if i > 0 {
		before = f.Tokens[i-1].Text
	}
	switch selected := before == "." || before == "->"; {
	case f.Tokens[i].role == inCondition:
		return name.Kind == Macro && !f.guardsItself(i)
	case name.Kind == Member && !selected && !f.isCXX, name.Kind != Member && name.Kind != Macro && selected && !f.isCXX:
		return false
	case f.Tokens[i].role == inDirective:
		return before != "define" && before != "undef"
	}
	path := f.around(i, false)
	if len(path) == 0 {
		return false
	}
	n, at := *path[len(path)-1], f.position(i)
	if n.kind == function {
		return name.Kind == Macro || at != f.parameterList(n)-1
	}
	isPrototype := n.kind == declaration && f.parameterList(n) > n.from+1 && !f.hasWord(n, "=", "typedef")
	return !isPrototype && (n.kind != declaration && n.kind != enumeration || !f.declares(n, at))
}

// declares reports whether a declaration introduces the name at a position.
func (f *File) declares(n node, at int) bool {
	if n.kind == enumeration && at > n.body && at < f.partner[n.body] {
		return f.is(at-1, "{", ",")
	}
	return at == f.tag(n) || !f.isTagKeyword(at-1) && slices.Contains(f.declarators(n), f.text(at))
}

// guardsItself recognises "#ifndef X" before "#define X", which asks only whether X is defined yet.
func (f *File) guardsItself(i int) bool {
	_, end := f.directive(i)
	return end+2 < len(f.Tokens) && f.Tokens[end+1].Text == "define" && f.Tokens[end+2].Text == f.Tokens[i].Text
}

// IsCall reports whether token i is followed by a bracket.
func (f *File) IsCall(i int) bool {
	return i+1 < len(f.Tokens) && (f.Tokens[i+1].Text == "(" || f.isCXX && f.Tokens[i+1].Text == "<")
}
