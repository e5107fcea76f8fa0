package target

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"fgo/internal/csource"
	"fgo/internal/textfile"
)

// sourceTree is the files that a program was built from, as they are on disk: those
// that its graph names, and what they include. The compiler's search path is not
// known, so a header is looked for around all of them.
type sourceTree struct {
	files   []*treeFile
	byPath  map[string]*treeFile
	folders []string               // the working folder, then those that hold sources or lie above them
	headers map[string][]*treeFile // by the name in an #include
	words   map[string][]*treeFile // nil until mentioning needs it
}

type treeFile struct {
	path     string
	name     string // in the diff, if it is there
	code     *file  // nil if it has no code in the program
	text     string
	readable bool
	included bool
	includes []*treeFile
	tokens   *csource.File // nil until parsed
}

func (f *treeFile) parsed() *csource.File {
	if f.tokens == nil {
		f.tokens = csource.Parse(f.text)
	}
	return f.tokens
}

// isSystem reports whether a file comes with the compiler or with a package.
func isSystem(file string) bool {
	return strings.HasPrefix(file, "/usr/include/") || strings.HasPrefix(file, "/usr/lib/") || strings.HasPrefix(file, "/lib/")
}

// newSourceTree reads the sources. The folders of the changed files are searched for headers too.
func newSourceTree(x *index, changed []string) *sourceTree {
	t := &sourceTree{byPath: map[string]*treeFile{}, headers: map[string][]*treeFile{}}
	here, _ := os.Getwd() // without it, relative paths stay relative
	t.folders = []string{here}
	t.addFolders(slices.Concat(x.program.Files, x.program.Units))
	for _, base := range slices.Sorted(maps.Keys(x.byBase)) {
		for _, f := range x.byBase[base] {
			t.add(f.path).code = f
		}
	}
	for _, unit := range x.program.Units {
		if found := t.find(unit); t.byPath[unit] == nil && found != "" {
			unit = found
		}
		t.add(unit)
	}
	var found []string
	for _, name := range changed {
		found = append(found, t.find(name))
	}
	t.addFolders(found)
	for i := 0; i < len(t.files); i++ {
		t.followIncludes(t.files[i])
	}
	return t
}

func (t *sourceTree) addFolders(files []string) {
	known := map[string]bool{}
	for _, file := range files {
		for dir := path.Dir(file); path.IsAbs(dir) && dir != "/" && !known[dir] && !isSystem(file); dir = path.Dir(dir) {
			known[dir] = true
		}
	}
	for _, dir := range t.folders {
		delete(known, dir)
	}
	t.folders = append(t.folders, slices.Sorted(maps.Keys(known))...)
}

func (t *sourceTree) add(file string) *treeFile {
	if f := t.byPath[file]; f != nil {
		return f
	}
	text, at := readBuilt(file)
	f := &treeFile{path: file, text: text, readable: at != ""}
	if t.files, t.byPath[file] = append(t.files, f), f; f.readable {
		t.byPath[at] = f
	}
	return f
}

// find returns the file on disk that a path means from the working folder or
// from a root of the sources, or "".
func (t *sourceTree) find(name string) string {
	if path.IsAbs(name) && isRegular(name) {
		return path.Clean(name)
	}
	for _, dir := range t.folders {
		if file := path.Join(dir, name); isRegular(file) {
			return file
		}
	}
	return ""
}

var includeLine = regexp.MustCompile(`^#\s*(?:include|include_next|import)\s*["<]([^">]+)`)

func (t *sourceTree) followIncludes(f *treeFile) {
	if isSystem(f.path) {
		return
	}
	for line := range strings.Lines(textfile.WithLF(strings.TrimPrefix(f.text, "\ufeff"))) {
		if line = strings.TrimLeft(line, " \t"); !strings.HasPrefix(line, "#") {
			continue
		}
		if m := includeLine.FindStringSubmatch(line); m != nil {
			for _, header := range t.header(m[1], path.Dir(f.path)) {
				header.included, f.includes = true, append(f.includes, header)
			}
		}
	}
}

// header returns the files that an #include in a folder may mean.
func (t *sourceTree) header(name, folder string) []*treeFile {
	if beside := path.Join(folder, name); isRegular(beside) {
		return []*treeFile{t.add(beside)}
	}
	found, ok := t.headers[name]
	if ok {
		return found
	}
	for _, dir := range t.folders {
		for _, file := range []string{path.Join(dir, name), path.Join(dir, "include", name)} {
			if (t.byPath[file] != nil || !isSystem(file)) && isRegular(file) {
				found = append(found, t.add(file))
			}
		}
	}
	t.headers[name] = found
	return found
}

// named returns the files that share the longest suffix with a path.
func (t *sourceTree) named(name string) (files []*treeFile) {
	parts, most := splitPath(name), 1
	if len(parts) == 0 {
		return nil
	}
	for _, f := range t.files {
		if !strings.HasSuffix(f.path, parts[len(parts)-1]) {
			continue
		}
		if shared := commonSuffix(parts, splitPath(f.path)); shared > most {
			files, most = []*treeFile{f}, shared
		} else if shared == most {
			files = append(files, f)
		}
	}
	return files
}

// mentioning returns the files whose text has a word. No text may change after the first call.
func (t *sourceTree) mentioning(word string) []*treeFile {
	if t.words == nil {
		t.words = map[string][]*treeFile{}
		for _, f := range t.files {
			for w := range csource.Words(f.text) {
				if files := t.words[w]; len(files) == 0 || files[len(files)-1] != f {
					t.words[w] = append(files, f)
				}
			}
		}
	}
	return t.words[word]
}

// withIncludes returns a file and all that it includes.
func (f *treeFile) withIncludes() map[*treeFile]bool {
	seen := map[*treeFile]bool{f: true}
	for work := []*treeFile{f}; len(work) > 0; work = work[1:] {
		for _, header := range work[0].includes {
			if !seen[header] {
				seen[header], work = true, append(work, header)
			}
		}
	}
	return seen
}
