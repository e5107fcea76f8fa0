package cc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
)

// makeArchive returns an ar archive of object files, with the index by which a linker
// takes only those that it needs.
func makeArchive(objects []string) ([]byte, error) {
	member := func(to []byte, name string, data []byte) []byte {
		to = append(fmt.Appendf(to, "%-16s%-12d%-6d%-6d%-8o%-10d`\n", name, 0, 0, 0, 0o644, len(data)), data...)
		return append(to, "\n"[:len(data)%2]...)
	}
	var members, names []byte
	var owners []int // for each symbol, where its object starts in members
	for i, path := range objects {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		file, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s is damaged; remove it: %w", path, err)
		}
		symbols, _ := file.Symbols() // without any, nothing needs it
		for _, symbol := range symbols {
			if symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL && isEntry(symbol.Name) {
				names, owners = append(names, symbol.Name+"\x00"...), append(owners, len(members))
			}
		}
		members = member(members, fmt.Sprintf("fgo-%d.o/", i), data)
	}
	head := func(start int) []byte {
		index := binary.BigEndian.AppendUint32(nil, uint32(len(owners)))
		for _, at := range owners {
			index = binary.BigEndian.AppendUint32(index, uint32(start+at))
		}
		return member([]byte("!<arch>\n"), "/", append(index, names...))
	}
	return append(head(len(head(0))), members...), nil
}

// isEntry reports whether a use of the symbol should bring in its part of the runtime.
func isEntry(symbol string) bool {
	return hasAnyPrefix(symbol, runDriver, "__sanitizer_cov_", "__sancov_")
}
