package summary

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"fgo/rt"
)

// MaxSlots is the largest number of blocks in a program, padding included. It is
// several times a web browser's, and keeps a damaged file from exhausting memory.
const MaxSlots = 1 << 25

// ErrNotInstrumented is the error for a file that fgo-cc had no part in.
var ErrNotInstrumented = errors.New("it was not built with fgo-cc; rebuild it from clean with CC=fgo-cc CXX=fgo-c++")

var errTruncated = errors.New("the file is cut short or damaged; copy or build it again")

// OpenELF checks that the size bytes of r are a whole x86-64 executable or shared
// library. Its errors, like those of Read, are worded to follow the file's name.
func OpenELF(r io.ReaderAt, size int64) (*elf.File, error) {
	var head [20]byte // up to e_machine
	n, err := r.ReadAt(head[:], 0)
	switch {
	case err != nil && err != io.EOF:
		return nil, err
	case n == 0:
		return nil, errors.New("the file is empty; build it again")
	case bytes.HasPrefix(head[:], []byte("#!")):
		return nil, errors.New("it is a script; name the program that it starts")
	case bytes.HasPrefix(head[:], []byte("!<arch>")), bytes.HasPrefix(head[:], []byte("!<thin>")):
		return nil, errors.New("it is a static library; name a program that is linked with it")
	case !bytes.HasPrefix(head[:], []byte(elf.ELFMAG)):
		return nil, errors.New("it is not an ELF executable; name a Linux program built with fgo-cc")
	case n < len(head):
		return nil, errTruncated
	}
	class, machine := elf.Class(head[elf.EI_CLASS]), elf.Machine(binary.LittleEndian.Uint16(head[18:]))
	if class != elf.ELFCLASS64 || machine != elf.EM_X86_64 {
		return nil, fmt.Errorf("it is for another architecture (%v, %v); build it for x86-64", machine, class)
	}
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, errTruncated
	}
	if f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN {
		return nil, errors.New("it is an object or core file; name a program linked by fgo-cc")
	}
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOBITS && (s.Offset > uint64(size) || s.FileSize > uint64(size)-s.Offset) {
			return nil, errTruncated
		}
	}
	return f, nil
}

// Read returns the summaries of a file that OpenELF accepted.
func Read(f *elf.File) (*Module, error) {
	var spans []span
	for _, s := range f.Sections {
		if s.Name != rt.SummarySection {
			continue
		}
		if s.Type == elf.SHT_NOBITS {
			return nil, errors.New("it holds only debug information; name the program itself")
		}
		data, err := s.Data()
		if err != nil {
			return nil, errTruncated
		}
		spans = append(spans, span{s.Addr, data})
	}
	note := f.Section(rt.NoteSection)
	switch {
	case len(f.Sections) == 0:
		return nil, fmt.Errorf("its section headers were removed (use plain strip), or %w", ErrNotInstrumented)
	case note == nil && spans == nil:
		return nil, ErrNotInstrumented
	case note == nil:
		return nil, errors.New("it was compiled with fgo-cc but linked without it, so it lacks the runtime; " +
			"link it with fgo-cc or fgo-c++")
	}
	if err := checkNote(note); err != nil {
		return nil, err
	}
	l, err := readLayout(f)
	if err != nil {
		return nil, err
	}
	return readModule(spans, l)
}

func checkNote(s *elf.Section) error {
	const nameAt, versionAt = 12, 16 // after three words; after "fgo\0"
	data, err := s.Data()
	if err != nil || len(data) < versionAt+4 || string(data[nameAt:versionAt]) != "fgo\x00" {
		return errTruncated
	}
	if v := binary.LittleEndian.Uint32(data[versionAt:]); v != rt.Version {
		return versionError("runtime", int(v), rt.Version)
	}
	return nil
}

func readLayout(f *elf.File) (layout, error) {
	c, g := f.Section(rt.CounterSection), f.Section(rt.GuardSection)
	if c == nil || g == nil || c.Size != g.Size || (c.Addr|g.Addr|c.Size)%rt.PageSize != 0 {
		return layout{}, errLayout
	}
	if c.Size > MaxSlots {
		return layout{}, fmt.Errorf("it has %d blocks, and the limit is %d; build only a part of it with fgo-cc", c.Size, MaxSlots)
	}
	return layout{counters: c.Addr, guards: g.Addr, size: c.Size}, nil
}
