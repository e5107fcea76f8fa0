package analysis

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fgo/internal/summary"
	"fgo/internal/textfile"
)

// An object is an ELF file that the dynamic linker would load.
type object struct {
	path    string
	info    fs.FileInfo
	summary *summary.Module // nil if fgo-cc did not build it
	opened  bool            // loaded for dlopen
	parent  *object         // the object that first needed it

	needed         []string
	rpath, runpath []string
	// dynamic holds its dynamic symbols: true for those it defines.
	dynamic map[string]bool
}

// A loader finds a program's libraries in the order that ld.so(8) does.
type loader struct {
	objects     []*object
	names       map[string]bool // the library names that are satisfied
	libraryPath []string
	system      []string
}

func newLoader(folders []string) *loader {
	l := &loader{names: map[string]bool{}, libraryPath: slices.Clone(folders)}
	if env := os.Getenv("LD_LIBRARY_PATH"); env != "" {
		l.libraryPath = append(l.libraryPath, strings.Split(strings.ReplaceAll(env, ";", ":"), ":")...)
	}
	l.system = append(configuredFolders("/etc/ld.so.conf", map[string]bool{}),
		"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib")
	return l
}

// configuredFolders reads the list from which ldconfig makes ld.so's cache.
func configuredFolders(path string, seen map[string]bool) (folders []string) {
	text, err := os.ReadFile(path)
	if err != nil || seen[path] {
		return nil
	}
	seen[path] = true
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 || words[0] != "include" {
			folders = append(folders, words...)
			continue
		}
		for _, pattern := range words[1:] {
			if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(filepath.Dir(path), pattern)
			}
			files, _ := filepath.Glob(pattern) // ldconfig too skips a bad pattern
			for _, file := range files {
				folders = append(folders, configuredFolders(file, seen)...)
			}
		}
	}
	return folders
}

// load adds an instrumented file and, breadth first, the libraries that it needs.
func (l *loader) load(path string, opened bool) error {
	next := len(l.objects)
	var parent *object
	if opened {
		parent = l.objects[0]
	}
	o, err := l.open(path, parent)
	if err != nil {
		return err
	}
	if o.summary == nil {
		return ErrNotInstrumented
	}
	for ; next < len(l.objects); next++ {
		o := l.objects[next]
		o.opened = opened
		for _, name := range o.needed {
			if err := l.need(name, o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) need(name string, by *object) error {
	if l.names[name] {
		return nil
	}
	for _, path := range l.candidates(name, by) {
		if !isLoadable(path) {
			continue
		}
		path, err := filepath.Abs(path)
		if err == nil {
			_, err = l.open(path, by)
		}
		if err != nil {
			return fmt.Errorf("its library %s: %w", textfile.Printable(path), err)
		}
		l.names[name] = true
		return nil
	}
	return fmt.Errorf("the library %s, which %s needs, was not found; add its folder to LD_LIBRARY_PATH",
		textfile.Printable(name), textfile.Printable(filepath.Base(by.path)))
}

func (l *loader) candidates(name string, by *object) []string {
	if strings.Contains(name, "/") {
		return []string{by.expand(name)}
	}
	var paths []string
	search := func(owner *object, folders []string) {
		for _, folder := range folders {
			paths = append(paths, filepath.Join(realPath(owner.expand(folder)), name))
		}
	}
	for o := by; o != nil && by.runpath == nil; o = o.parent {
		if o.runpath == nil {
			search(o, o.rpath)
		}
	}
	search(l.objects[0], l.libraryPath)
	search(by, by.runpath)
	search(by, l.system)
	return paths
}

// expand replaces ld.so's dynamic string tokens.
func (o *object) expand(folder string) string {
	if !strings.Contains(folder, "$") {
		return folder
	}
	path := o.path
	if o.parent == nil { // the kernel resolves links in the executable's name
		path = realPath(path)
	}
	origin := filepath.Dir(path)
	return strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin,
		"$PLATFORM", "x86_64", "${PLATFORM}", "x86_64").Replace(folder)
}

// isLoadable is false for what ld.so passes over: no file, or one for another machine.
func isLoadable(path string) bool {
	f, _, err := openRegular(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	var head [20]byte
	if _, err := io.ReadFull(f, head[:]); err != nil || !bytes.HasPrefix(head[:], []byte(elf.ELFMAG)) {
		return true
	}
	return elf.Class(head[elf.EI_CLASS]) == elf.ELFCLASS64 && elf.Machine(head[18]) == elf.EM_X86_64
}

// open reads a file, unless it is loaded already under some name.
func (l *loader) open(path string, parent *object) (*object, error) {
	f, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	for _, o := range l.objects {
		if os.SameFile(o.info, info) {
			return o, nil
		}
	}
	file, err := summary.OpenELF(f, info.Size())
	if err != nil {
		return nil, err
	}
	o := &object{path: path, info: info, parent: parent}
	if o.summary, err = summary.Read(file); err != nil && !errors.Is(err, ErrNotInstrumented) {
		return nil, err
	}
	if err := l.readDynamic(o, file); err != nil {
		return nil, fmt.Errorf("its dynamic section is damaged (%w); build it again", err)
	}
	l.objects = append(l.objects, o)
	return o, nil
}

func (l *loader) readDynamic(o *object, file *elf.File) error {
	strs := map[elf.DynTag][]string{}
	for _, tag := range []elf.DynTag{elf.DT_NEEDED, elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH} {
		var err error
		if strs[tag], err = file.DynString(tag); err != nil {
			return err
		}
	}
	o.needed = strs[elf.DT_NEEDED]
	for _, name := range strs[elf.DT_SONAME] {
		l.names[name] = true
	}
	for _, list := range strs[elf.DT_RPATH] {
		o.rpath = append(o.rpath, strings.Split(list, ":")...)
	}
	for _, list := range strs[elf.DT_RUNPATH] {
		o.runpath = append(o.runpath, strings.Split(list, ":")...)
	}
	// A loader that is not the system's has its default libraries beside it.
	if s := file.Section(".interp"); s != nil && o.parent == nil {
		if name, err := s.Data(); err == nil {
			l.system = append(l.system, filepath.Dir(strings.TrimRight(string(name), "\x00")))
		}
	}
	symbols, err := file.DynamicSymbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return err
	}
	o.dynamic = make(map[string]bool, len(symbols))
	for _, s := range symbols {
		o.dynamic[s.Name] = o.dynamic[s.Name] || s.Section != elf.SHN_UNDEF
	}
	return nil
}
