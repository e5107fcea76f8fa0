package symbolize

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"path/filepath"
)

// The lengths of headers in 32-bit DWARF 5, and where a skeleton or a split
// unit's header has the id that pairs the two.
const (
	stringOffsetsHeader = 8
	rangeListsHeader    = 12
	splitUnitHeader     = 20
	splitIDLength       = 8
)

// readSplitScopes reads a unit's scopes from its .dwo file and reports whether
// it could. The split format of DWARF 4 and .dwp packages are not read; their
// lines are still right, but inlined calls are missing.
func (u *unit) readSplitScopes() bool {
	name, _ := u.root.Val(dwarf.AttrDwoName).(string)
	base, _ := u.root.Val(dwarf.AttrAddrBase).(int64)
	if name == "" || base < 0 || base > int64(len(u.addresses)) {
		return false
	}
	for _, path := range []string{u.absolute(name), filepath.Join(u.folder, filepath.Base(name))} {
		data, root := openSplit(path, u.addresses[base:], u.splitID())
		if data != nil {
			u.readScopes(data, root, func(entry *dwarf.Entry) ([][2]uint64, error) { return u.splitRanges(data, entry) })
			return true
		}
	}
	return false
}

func (u *unit) splitID() []byte {
	end := int(u.root.Offset)
	if end < splitUnitHeader || end > len(u.info) {
		return nil
	}
	return u.info[end-splitIDLength : end]
}

// openSplit returns a .dwo file's data and the root of its unit with this id.
// A split unit's tables start right after their headers, and it does not say so.
func openSplit(path string, addresses, id []byte) (*dwarf.Data, dwarf.Offset) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, 0
	}
	defer func() { _ = file.Close() }() // it was only read
	section := func(name string, header int) []byte {
		data := sectionData(file, ".debug_"+name+".dwo")
		return data[min(header, len(data)):]
	}
	info := section("info", 0)
	if len(info) < splitUnitHeader || !bytes.Equal(info[splitUnitHeader-splitIDLength:splitUnitHeader], id) {
		return nil, 0 // from another build
	}
	data, err := dwarf.New(section("abbrev", 0), nil, nil, info, nil, nil, nil, section("str", 0))
	if err != nil || errors.Join(
		data.AddSection(".debug_addr", addresses),
		data.AddSection(".debug_str_offsets", section("str_offsets", stringOffsetsHeader)),
		data.AddSection(".debug_rnglists", section("rnglists", rangeListsHeader)),
	) != nil {
		return nil, 0
	}
	return data, splitUnitHeader
}

// splitRanges adds the base address, which only the skeleton knows, to the
// ranges in a list. It is 0 when the unit's code is in pieces, and only then do
// clang's lists set bases of their own.
func (u *unit) splitRanges(data *dwarf.Data, entry *dwarf.Entry) ([][2]uint64, error) {
	ranges, err := data.Ranges(entry)
	base, _ := u.root.Val(dwarf.AttrLowpc).(uint64)
	if entry.Val(dwarf.AttrRanges) != nil {
		for i, r := range ranges {
			ranges[i] = [2]uint64{r[0] + base, r[1] + base}
		}
	}
	return ranges, err
}
