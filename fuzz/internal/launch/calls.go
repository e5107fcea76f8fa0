package launch

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// MayCall reports whether any of some functions in an ELF file calls one whose
// name has the prefix. It also does if the file does not show their code.
func MayCall(path string, functions map[string]bool, prefix string) (_ bool, err error) {
	file, err := elf.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	symbols, _ := file.Symbols() // a stripped file has none
	callees, err := importsOf(file, prefix)
	if err != nil {
		return false, err
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(symbol.Name, prefix) && symbol.Section != elf.SHN_UNDEF {
			callees[symbol.Value] = true
		}
	}
	shown := false
	for _, symbol := range symbols {
		if !functions[symbol.Name] || elf.ST_TYPE(symbol.Info) != elf.STT_FUNC || int(symbol.Section) >= len(file.Sections) {
			continue
		}
		section := file.Sections[symbol.Section]
		if section.Type != elf.SHT_PROGBITS || section.ReaderAt == nil || symbol.Size > section.Size {
			continue
		}
		code := make([]byte, symbol.Size)
		if _, err := section.ReadAt(code, int64(symbol.Value-section.Addr)); err != nil {
			return false, err
		}
		if shown = true; callsAny(code, symbol.Value, callees) {
			return true, nil
		}
	}
	return !shown, nil
}

// importsOf returns the addresses through which a file calls those functions of
// other files whose names have the prefix: their slots in the GOT, and their PLT stubs.
func importsOf(file *elf.File, prefix string) (map[uint64]bool, error) {
	addresses := map[uint64]bool{}
	dynamic, _ := file.DynamicSymbols() // a static program has none
	for _, name := range []string{".rela.plt", ".rela.dyn", ".plt", ".plt.sec", ".plt.got"} {
		section := file.Section(name)
		if section == nil {
			continue
		}
		data, err := section.Data()
		if err != nil {
			return nil, err
		}
		if section.Type == elf.SHT_RELA {
			for entry := range slices.Chunk(data[:len(data)/relocationSize*relocationSize], relocationSize) {
				n := int(elf.R_SYM64(binary.LittleEndian.Uint64(entry[8:]))) - 1 // the null symbol is left out
				if n >= 0 && n < len(dynamic) && strings.HasPrefix(dynamic[n].Name, prefix) {
					addresses[binary.LittleEndian.Uint64(entry)] = true
				}
			}
			continue
		}
		// A stub starts at a multiple of 8, and jumps through its slot within its first 8 bytes.
		const jump, length = "\xff\x25", 6
		for i := 0; i+length <= len(data); i++ {
			at := section.Addr + uint64(i)
			if string(data[i:i+2]) == jump && addresses[at+length+uint64(int32(binary.LittleEndian.Uint32(data[i+2:])))] {
				addresses[at&^7] = true
			}
		}
	}
	return addresses, nil
}

const relocationSize = 24 // of elf.Rela64

// callsAny reports whether code at an address calls one of the functions, directly
// or through a pointer at such an address.
func callsAny(code []byte, address uint64, functions map[uint64]bool) bool {
	const call, length = 0xe8, 5
	for i := 0; i+length <= len(code); i++ {
		if code[i] != call && (i == 0 || string(code[i-1:i+1]) != "\xff\x15") {
			continue
		}
		displacement := int32(binary.LittleEndian.Uint32(code[i+1:]))
		if functions[address+uint64(i+length)+uint64(displacement)] {
			return true
		}
	}
	return false
}
