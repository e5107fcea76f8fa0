package target

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fgo/internal/textfile"
)

// splitPath returns the components that say something about a file's place:
// no root, no "." and no leading "..".
func splitPath(file string) []string {
	parts := strings.Split(path.Clean(strings.ReplaceAll(file, `\`, "/")), "/")
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "." || part == ".." })
}

// commonSuffix counts the components that two paths end with alike.
func commonSuffix(a, b []string) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// match is the program's files that share the longest suffix with a path.
type match struct {
	files  []*file
	shared int  // components in that suffix
	whole  bool // the suffix is all of one of the two paths, so no folder disagrees
}

// unescaped reads \xe9 in a path as one byte, which is how fgo shows and stores
// a byte that is not UTF-8. A Windows path such as arch\x86\a.c looks the same, so
// the program's files decide which is meant.
func (x *index) unescaped(name string) string {
	if raw := textfile.Unescape(name); raw != name && x.matchBytes(raw).shared > x.matchBytes(name).shared {
		return raw
	}
	return x.recased(name)
}

// recased spells a Windows path's last component as the program does. Tools there
// may print it in small letters.
func (x *index) recased(name string) string {
	start := strings.LastIndexByte(name, '\\') + 1
	if start == 0 || x.byBase[name[start:]] != nil {
		return name
	}
	if x.byFoldedBase == nil {
		x.byFoldedBase = map[string]string{}
		for base := range x.byBase {
			x.byFoldedBase[strings.ToLower(base)] = max(base, x.byFoldedBase[strings.ToLower(base)])
		}
	}
	return name[:start] + cmp.Or(x.byFoldedBase[strings.ToLower(name[start:])], name[start:])
}

func (x *index) match(name string) match { return x.matchBytes(x.unescaped(name)) }

func (x *index) matchBytes(name string) match {
	m, ok := x.matches[name]
	if ok {
		return m
	}
	if parts := splitPath(name); len(parts) > 0 {
		for _, f := range x.byBase[parts[len(parts)-1]] {
			shared := commonSuffix(parts, f.parts)
			if shared > m.shared {
				m = match{shared: shared}
			}
			if shared == m.shared {
				m.files = append(m.files, f)
				m.whole = m.whole || shared == len(parts) || shared == len(f.parts)
			}
		}
	}
	if i := slices.IndexFunc(m.files, func(f *file) bool { return f.path == path.Clean(name) }); i >= 0 && path.IsAbs(name) {
		m.files = m.files[i : i+1]
	}
	// The start of a pasted line, as in "in parse parse.c:120", is not part of the path.
	if i := strings.LastIndexAny(name, " \t"); m.files == nil && i >= 0 {
		m = x.matchBytes(name[i+1:])
	}
	x.matches[name] = m
	return m
}

// filesOf narrows the match of an entry's path by what else is known. A file
// of the same name in another folder may be the program's own in a tree that
// was moved, or belong to another program.
func (r *resolver) filesOf(e *Entry) match {
	key := pathKey{e.input, e.File}
	m, ok := r.narrowed[key]
	if ok {
		return m
	}
	m = r.match(e.File)
	m.files = slices.DeleteFunc(slices.Clone(m.files), func(f *file) bool {
		if !m.whole && r.bestShared[pathKey{e.input, f.path}] > m.shared && e.form != formSpec {
			return true // another path in the same input names this file better
		}
		return (!m.whole || e.form == formDiff && isBelowHere(f.path)) && !path.IsAbs(e.File) && differOnDisk(textfile.Unescape(e.File), f.path)
	})
	// A diff's paths start at the root of the tree, which holds all the other matches.
	if e.form == formDiff && m.whole && len(m.files) > 1 {
		top := slices.MinFunc(m.files, func(a, b *file) int { return len(a.parts) - len(b.parts) })
		root := top.parts[:len(top.parts)-m.shared]
		if !slices.ContainsFunc(m.files, func(f *file) bool { return !slices.Equal(f.parts[:len(root)], root) }) {
			m.files = []*file{top}
		}
	}
	r.narrowed[key] = m
	return m
}

// pathKey is a path as one input has it.
type pathKey struct{ input, path string }

func isBelowHere(file string) bool {
	here, err := os.Getwd()
	return err == nil && strings.HasPrefix(file, here+string(filepath.Separator))
}

// differOnDisk reports whether both paths are regular files with different contents.
func differOnDisk(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil || !infoA.Mode().IsRegular() || !infoB.Mode().IsRegular() || os.SameFile(infoA, infoB) {
		return false
	}
	if infoA.Size() != infoB.Size() {
		return true
	}
	dataA, errA := os.ReadFile(a)
	dataB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && !bytes.Equal(dataA, dataB)
}
