package symbolize

import (
	"debug/dwarf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fgo/internal/crashlog"
)

// unit is a compilation unit, read when the first address falls into it.
type unit struct {
	data      *dwarf.Data
	root      *dwarf.Entry
	addresses []byte // the module's .debug_addr, which a split unit refers to
	info      []byte // the module's .debug_info, if this is a skeleton
	folder    string // the module's folder

	loaded    bool
	files     []string
	lines     spans[position]
	entries   *dwarf.Data // where the scopes come from: data, or a split unit
	functions spans[*scope]
}

type position struct {
	file         string
	line, column int
}

// scope is the code of a function, or of one inlined call of it.
type scope struct {
	entry   dwarf.Offset
	ranges  [][2]uint64
	call    position // where it was inlined
	inlined []*scope
}

func (s *scope) holds(address uint64) bool {
	return slices.ContainsFunc(s.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
}

func (u *unit) lookup(address uint64) []Frame {
	if !u.loaded {
		u.loaded = true
		u.readLines()
		if !u.readSplitScopes() {
			u.readScopes(u.data, u.root.Offset, u.data.Ranges)
		}
	}
	at, known := u.lines.find(address)
	function, ok := u.functions.find(address)
	if !ok {
		if !known {
			return nil
		}
		return []Frame{{File: at.file, Line: at.line, Column: at.column}}
	}
	chain := []*scope{function}
	for {
		inlined := chain[len(chain)-1].inlined
		i := slices.IndexFunc(inlined, func(s *scope) bool { return s.holds(address) })
		if i < 0 {
			break
		}
		chain = append(chain, inlined[i])
	}
	var frames []Frame
	for _, s := range slices.Backward(chain) {
		frames = append(frames, Frame{u.name(s.entry), at.file, at.line, at.column})
		at = s.call
	}
	return frames
}

// absolute completes a path that is relative to where the compiler ran.
func (u *unit) absolute(path string) string {
	folder, _ := u.root.Val(dwarf.AttrCompDir).(string)
	source, _ := u.root.Val(dwarf.AttrName).(string)
	if filepath.IsAbs(folder) && !filepath.IsAbs(path) {
		return filepath.Join(folder, path)
	}
	// In DWARF 5, debug/dwarf joins even an absolute name to the folder. A
	// skeleton does not name its source, so there only the disk can tell.
	if rest, ok := strings.CutPrefix(path, folder); ok && filepath.IsAbs(rest) {
		if rest == filepath.Clean(source) || source == "" && !exists(path) && exists(rest) {
			return rest
		}
	}
	return filepath.Clean(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (u *unit) readLines() {
	reader, err := u.data.LineReader(u.root)
	if err != nil || reader == nil {
		return
	}
	names := map[*dwarf.LineFile]string{}
	for _, file := range reader.Files() {
		if file != nil {
			names[file] = u.absolute(file.Name)
		}
		u.files = append(u.files, names[file])
	}
	previous := dwarf.LineEntry{EndSequence: true}
	var row dwarf.LineEntry
	for skip := false; reader.Next(&row) == nil; previous = row {
		if previous.EndSequence {
			skip = discarded(row.Address)
		} else if !skip && previous.Address < row.Address {
			at := position{names[previous.File], previous.Line, previous.Column}
			u.lines = append(u.lines, span[position]{previous.Address, row.Address, at})
		}
	}
	u.lines.sort()
}

// readScopes reads the tree of functions and inlined calls below a unit's root.
func (u *unit) readScopes(data *dwarf.Data, root dwarf.Offset, ranges func(*dwarf.Entry) ([][2]uint64, error)) {
	u.entries = data
	defer func() { u.functions.sort() }()
	reader := data.Reader()
	reader.Seek(root)
	if entry, err := reader.Next(); err != nil || entry == nil || !entry.Children {
		return
	}
	for open := []*scope{nil}; len(open) > 0; { // the innermost scope at each depth
		entry, err := reader.Next()
		if err != nil || entry == nil {
			return
		}
		current := open[len(open)-1]
		switch entry.Tag {
		case 0:
			open = open[:len(open)-1]
		case dwarf.TagSubprogram:
			current = &scope{entry: entry.Offset}
			current.ranges, _ = ranges(entry) // a damaged entry covers nothing
			for _, r := range current.ranges {
				if !discarded(r[0]) && r[0] < r[1] {
					u.functions = append(u.functions, span[*scope]{r[0], r[1], current})
				}
			}
		case dwarf.TagInlinedSubroutine:
			call := &scope{entry: entry.Offset, call: u.callSite(entry)}
			call.ranges, _ = ranges(entry)
			if current != nil {
				current.inlined = append(current.inlined, call)
			}
			current = call
		}
		if entry.Children {
			open = append(open, current)
		}
	}
}

func (u *unit) callSite(entry *dwarf.Entry) position {
	line, _ := entry.Val(dwarf.AttrCallLine).(int64)
	column, _ := entry.Val(dwarf.AttrCallColumn).(int64)
	at := position{line: int(line), column: int(column)}
	if file, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && file >= 0 && file < int64(len(u.files)) {
		at.file = u.files[file]
	}
	return at
}

// name follows an entry to the declaration that names it.
func (u *unit) name(offset dwarf.Offset) string {
	const maxHops = 4 // an inlined call, its function, a declaration, and one to spare
	var plain string
	reader := u.entries.Reader()
	for range maxHops {
		reader.Seek(offset)
		entry, err := reader.Next()
		if err != nil || entry == nil {
			break
		}
		if symbol, _ := entry.Val(dwarf.AttrLinkageName).(string); crashlog.IsMangled(symbol) {
			return readable(symbol)
		}
		if plain == "" {
			plain, _ = entry.Val(dwarf.AttrName).(string)
		}
		var ok bool
		if offset, ok = entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); !ok {
			if offset, ok = entry.Val(dwarf.AttrSpecification).(dwarf.Offset); !ok {
				break
			}
		}
	}
	return plain
}
