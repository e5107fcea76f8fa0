package target

import (
	"debug/elf"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"fgo/internal/crashlog"
	"fgo/internal/csource"
)

// This file decides whether a changed file that the graph does not name can affect the program.

var (
	unitFile   = regexp.MustCompile(`(?i)\.(?:c|cc|cpp|cxx|c\+\+)$`)
	headerFile = regexp.MustCompile(`(?i)\.(?:h|hh|[hit]pp|[ht]xx|h\+\+|tcc|inl)$`)
	// document matches prose, pictures and the settings of tools that build nothing.
	document = regexp.MustCompile(`(?i)\.(?:md|markdown|rst|adoc|texi|texinfo|tex|dox|pod|html?|css|pdf|png|jpe?g|gif|svg|ico|log|man|[1-9])$` +
		`|(?:^|/)(?:(?:readme|news|changes|changelog|history|release[-_]?notes|notes|todo|authors|thanks|credits|contributors|contributing` +
		`|maintainers|codeowners|copying|copyright|licen[cs]e|notice)(?:\.txt)?|docs?/.*\.txt|\.(?:gitignore|mailmap|editorconfig|clang-format|clang-tidy))$`)
	// generator matches the customary names of programs that write source during a build.
	generator = regexp.MustCompile(`(?i)^(?:mk|make)|gen`)
	embedding = regexp.MustCompile(`#\s*(?:include|embed)\b|(?i:incbin)`)
)

// isDocument reports whether a file is of a kind that no build reads, and no source takes it in.
func (t *sourceTree) isDocument(name string) bool {
	if !document.MatchString(name) || path.Base(name) == "CMakeLists.txt" || strings.Contains(name, ".so.") {
		return false
	}
	for _, f := range t.naming(name) {
		for line := range strings.Lines(f.text) {
			if strings.Contains(line, path.Base(name)) && embedding.MatchString(line) {
				return false
			}
		}
	}
	return true
}

// naming returns the sources whose text has a file's base name.
func (t *sourceTree) naming(name string) (files []*treeFile) {
	base := path.Base(name)
	for word := range csource.Words(base) {
		return keep(t.mentioning(word), func(f *treeFile) bool { return strings.Contains(f.text, base) })
	}
	return nil
}

// doubtAbout says how a C or C++ file that fgo-cc did not compile into the program
// may still be part of it. It returns "" if the file belongs to another program.
func (a *patchAim) doubtAbout(name string, externals []string) string {
	base, linked := path.Base(name), a.linked()
	isProgram := slices.ContainsFunc(externals, isEntry)
	if i := slices.IndexFunc(externals, func(name string) bool { return linked.names[name] && name != "main" }); i >= 0 {
		return fmt.Sprintf("the program has a %s that fgo-cc did not compile", externals[i])
	}
	naming := slices.DeleteFunc(a.tree.naming(name), func(f *treeFile) bool { return path.Base(f.path) == base })
	unread := slices.IndexFunc(a.tree.files, func(f *treeFile) bool { return !f.readable && !isSystem(f.path) })
	switch {
	case linked.names[base]:
		return "a file of that name is linked in, but fgo-cc did not compile it"
	case len(naming) > 0:
		return naming[0].path + " names it"
	case unread >= 0:
		return a.tree.files[unread].path + " may include it, and cannot be read"
	case isProgram && generator.MatchString(base):
		return "it may generate source"
	case !isProgram && linked.stripped:
		return "it may be linked in, and the program has no symbol table to tell"
	case !isProgram && slices.ContainsFunc(a.tree.mentioning("dlopen"), func(f *treeFile) bool { return !isSystem(f.path) }):
		return "it may be part of a library that the program opens"
	}
	return ""
}

// linkedCode is what a program and its libraries hold that is not in its graph.
type linkedCode struct {
	names    map[string]bool // of functions, variables and source files
	stripped bool            // some may be missing
}

func (x *index) readLinked() linkedCode {
	l := linkedCode{names: map[string]bool{}}
	binaries := slices.DeleteFunc(slices.Clone(x.program.Outside), isSystem)
	for _, m := range x.program.Modules {
		binaries = append(binaries, m.Path)
	}
	units := map[string]int{}
	for _, unit := range x.program.Units {
		units[path.Base(unit)]++
	}
	for _, binary := range binaries {
		symbols, err := readSymbols(binary)
		l.stripped = l.stripped || err != nil
		for _, s := range symbols {
			switch name := path.Base(s.Name); {
			case elf.ST_TYPE(s.Info) == elf.STT_FILE:
				units[name]--
				l.names[name] = units[name] < 0
			case s.Section != elf.SHN_UNDEF && x.bySymbol[s.Name] == nil:
				l.names[lastName(crashlog.BareName(s.Name))] = true
			}
		}
	}
	return l
}

func readSymbols(binary string) ([]elf.Symbol, error) {
	f, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return f.Symbols()
}
