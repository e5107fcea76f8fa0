package summary

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Module is what the linker kept of the summaries of one executable or library.
type Module struct {
	Units []LinkedUnit      // in link order
	Size  int               // bytes in the counter section
	Hash  [sha256.Size]byte // of the records and slots; independent of addresses
}

// LinkedUnit is a unit with only the functions that the linker kept.
type LinkedUnit struct {
	*Unit
	Slots []int // for each function, the offset of its first counter in the section
}

var (
	errDamaged = errors.New("its graph summary is damaged; rebuild it with fgo-cc")
	errLayout  = errors.New("the linker did not lay out its counters as fgo-cc asked; " +
		"link it with fgo-cc, without a linker script or option that reorders sections")
)

// A span is the contents of a summary section and its address.
type span struct {
	addr uint64
	data []byte
}

// A layout says where the counter and guard sections are.
type layout struct {
	counters, guards, size uint64
}

type record struct {
	kind, version byte
	start         uint64 // address of the header
	addr          uint64 // address of the body
	body          []byte
}

func splitRecords(spans []span) ([]record, error) {
	var records []record
	for _, s := range spans {
		for at := 0; at < len(s.data); {
			rest := s.data[at:]
			if rest[0] == 0 { // padding by the linker
				at++
				continue
			}
			if len(rest) < 3 || rest[0] != unitRecord && rest[0] != funcRecord {
				return nil, errDamaged
			}
			if rest[1] < oldestVersion || rest[1] > Version {
				return nil, versionError("graph summary", int(rest[1]), Version)
			}
			d := decoder{data: rest[2:]}
			body := d.bytes()
			if d.bad {
				return nil, errDamaged
			}
			end := len(s.data) - len(d.data)
			records = append(records, record{rest[0], rest[1], s.addr + uint64(at), s.addr + uint64(end-len(body)), body})
			at = end
		}
	}
	return records, nil
}

func versionError(what string, got, want int) error {
	if got > want {
		return fmt.Errorf("a newer fgo-cc built it (its %s has format %d, and this fgo reads format %d); "+
			"update fgo, or rebuild it with this fgo-cc", what, got, want)
	}
	return fmt.Errorf("an older fgo-cc built it (its %s has format %d, and this fgo reads format %d); "+
		"rebuild it with this fgo-cc", what, got, want)
}

// link follows the n-th distance at the head of a function's record.
func (r record) link(n int) uint64 {
	return r.addr + uint64(4*n) + uint64(int32(binary.LittleEndian.Uint32(r.body[4*n:])))
}

// readModule decodes the summary sections of a linked file.
func readModule(spans []span, l layout) (*Module, error) {
	records, err := splitRecords(spans)
	if err != nil {
		return nil, err
	}
	m := &Module{Size: int(l.size)}
	hash := sha256.New()
	type owner struct {
		*tables
		index int
	}
	owners := map[uint64]owner{}
	for _, r := range records {
		if r.kind != unitRecord {
			continue
		}
		t, ok := decodeUnit(r.body)
		if !ok {
			return nil, errDamaged
		}
		owners[r.start] = owner{t, len(m.Units)}
		m.Units = append(m.Units, LinkedUnit{Unit: t.unit})
		hash.Write(r.body)
	}
	for _, r := range records {
		if r.kind != funcRecord {
			continue
		}
		if len(r.body) < linkBytes {
			return nil, errDamaged
		}
		o, ok := owners[r.link(2)]
		if !ok {
			return nil, errDamaged
		}
		f, ok := decodeFunc(r.body[linkBytes:], r.version, o.tables)
		if !ok {
			return nil, errDamaged
		}
		slot := r.link(0) - l.counters
		if slot != r.link(1)-l.guards || slot >= l.size {
			return nil, errLayout
		}
		u := &m.Units[o.index]
		u.Funcs, u.Slots = append(u.Funcs, f), append(u.Slots, int(slot))
		hash.Write(binary.LittleEndian.AppendUint64(nil, slot))
		hash.Write(r.body[linkBytes:])
	}
	hash.Sum(m.Hash[:0])
	if !m.slotsFit() {
		return nil, errLayout
	}
	return m, nil
}

// slotsFit reports whether the functions' slots are apart, inside the section,
// and leave its first byte as padding.
func (m *Module) slotsFit() bool {
	var ranges [][2]int
	for _, u := range m.Units {
		for i, slot := range u.Slots {
			ranges = append(ranges, [2]int{slot, slot + len(u.Funcs[i].Blocks)})
		}
	}
	slices.SortFunc(ranges, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	free := 1
	for _, r := range ranges {
		if r[0] < free || r[1] > m.Size {
			return false
		}
		free = r[1]
	}
	return true
}
