package symbolize

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"fgo/internal/crashlog"
)

type module struct {
	symbols spans[string]
	units   spans[*unit]
	cache   map[uint64][]Frame
}

// span gives the addresses from low up to, but not including, high a value.
type span[T any] struct {
	low, high uint64
	value     T
}

// spans are searched after sorting. They overlap only by being equal.
type spans[T any] []span[T]

func (s spans[T]) sort() {
	slices.SortStableFunc(s, func(a, b span[T]) int { return cmp.Compare(a.low, b.low) })
}

// find returns the value of the last span that holds an address.
func (s spans[T]) find(address uint64) (value T, ok bool) {
	i := sort.Search(len(s), func(i int) bool { return s[i].low > address }) - 1
	if i < 0 || address >= s[i].high {
		return value, false
	}
	return s[i].value, true
}

// discarded reports whether an address is a linker's mark for code that it
// left out. Such code would otherwise seem to cover the start of the module.
func discarded(address uint64) bool { return address <= 1 || int64(address) < 0 }

// loadModule returns an empty module for a file that it cannot read.
func loadModule(path string) *module {
	m := &module{cache: map[uint64][]Frame{}}
	file, err := elf.Open(path)
	if err != nil {
		return m
	}
	defer func() { _ = file.Close() }() // it was only read
	dynamic, _ := file.DynamicSymbols() // a static program has none
	m.addSymbols(dynamic)
	m.addDebugInfo(file, filepath.Dir(path))
	if len(m.units) == 0 {
		if linked := openDebugLink(file, path); linked != nil {
			m.addDebugInfo(linked, filepath.Dir(path))
		}
	}
	// Of several names for one function, the one that users write sorts last.
	slices.SortStableFunc(m.symbols, func(a, b span[string]) int {
		return cmp.Or(cmp.Compare(a.low, b.low), len(b.value)-len(a.value), strings.Compare(b.value, a.value))
	})
	m.units.sort()
	return m
}

func (m *module) addSymbols(symbols []elf.Symbol) {
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && s.Size > 0 {
			m.symbols = append(m.symbols, span[string]{s.Value, s.Value + s.Size, s.Name})
		}
	}
}

func (m *module) addDebugInfo(file *elf.File, folder string) {
	symbols, _ := file.Symbols() // a stripped file has none
	m.addSymbols(symbols)
	if file.Section(".debug_line") == nil {
		return
	}
	data, err := file.DWARF()
	if err != nil {
		return
	}
	addresses := sectionData(file, ".debug_addr")
	info := sync.OnceValue(func() []byte { return sectionData(file, ".debug_info") })
	for reader := data.Reader(); ; reader.SkipChildren() {
		root, err := reader.Next()
		if err != nil || root == nil {
			return
		}
		if root.Tag != dwarf.TagCompileUnit && root.Tag != dwarf.TagSkeletonUnit {
			continue
		}
		u := &unit{data: data, root: root, addresses: addresses, folder: folder}
		if root.Tag == dwarf.TagSkeletonUnit {
			u.info = info()
		}
		ranges, _ := data.Ranges(root) // a damaged unit covers nothing
		for _, r := range ranges {
			if !discarded(r[0]) && r[0] < r[1] {
				m.units = append(m.units, span[*unit]{r[0], r[1], u})
			}
		}
	}
}

// openDebugLink returns the file into which objcopy moved a module's debug
// information, if it lies beside the module and belongs to this build.
func openDebugLink(file *elf.File, path string) *elf.File {
	link := sectionData(file, ".gnu_debuglink")
	name, _, ok := bytes.Cut(link, []byte{0})
	if !ok || len(link) < len(name)+4 {
		return nil
	}
	for _, folder := range []string{".", ".debug"} {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(path), folder, filepath.Base(string(name))))
		if err != nil || crc32.ChecksumIEEE(content) != file.ByteOrder.Uint32(link[len(link)-4:]) {
			continue
		}
		if linked, err := elf.NewFile(bytes.NewReader(content)); err == nil {
			return linked
		}
	}
	return nil
}

// sectionData returns nil for a section that is absent or damaged.
func sectionData(file *elf.File, name string) []byte {
	section := file.Section(name)
	if section == nil {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return nil
	}
	return data
}

func (m *module) lookup(offset uint64) []Frame {
	var frames []Frame
	if u, ok := m.units.find(offset); ok {
		frames = u.lookup(offset)
	}
	symbol, ok := m.symbols.find(offset)
	if !ok {
		return frames
	}
	if len(frames) == 0 {
		return []Frame{{Function: readable(symbol)}}
	}
	// Bare line tables name a function without its class, or not at all.
	if outer := &frames[len(frames)-1]; outer.Function == "" || crashlog.IsMangled(symbol) && !strings.Contains(outer.Function, "::") {
		outer.Function = readable(symbol)
	}
	return frames
}
