package checksum

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"testing"

	"fgo/rt"
)

const body = "twenty bytes of text"

func integers(left, right uint64) []rt.Comparison {
	c := rt.Comparison{Block: 7, Kind: rt.CompareInt, Size: 8}
	binary.LittleEndian.PutUint64(c.Left[:], left)
	binary.LittleEndian.PutUint64(c.Right[:], right)
	return []rt.Comparison{c}
}

func crc(input []byte) uint64 { return uint64(crc32.ChecksumIEEE(input[:len(body)])) }

// programs each compare something with the field that follows the body.
var programs = map[string]struct {
	field   []byte
	compare func(input, field []byte) []rt.Comparison
	isOne   bool
}{
	"big-endian, on the left": {binary.BigEndian.AppendUint32(nil, uint32(crc([]byte(body)))),
		func(in, field []byte) []rt.Comparison {
			return integers(uint64(binary.BigEndian.Uint32(field)), crc(in))
		}, true},
	"16 bits, on the right": {binary.LittleEndian.AppendUint16(nil, uint16(crc([]byte(body)))),
		func(in, field []byte) []rt.Comparison {
			return integers(crc(in)&0xffff, uint64(binary.LittleEndian.Uint16(field)))
		}, true},
	"octal digits": {fmt.Appendf(nil, "%012o", crc([]byte(body))), func(in, field []byte) []rt.Comparison {
		stored, _ := strconv.ParseUint(string(field), 8, 64)
		return integers(stored, crc(in))
	}, true},
	"a digest": {new(md5.Sum([]byte(body)))[:], func(in, field []byte) []rt.Comparison {
		c := rt.Comparison{Block: 7, Kind: rt.CompareMem, Size: md5.Size}
		copy(c.Left[:], field)
		copy(c.Right[:], new(md5.Sum(in[:len(body)]))[:])
		return []rt.Comparison{c}
	}, true},
	"a copy of another field": {[]byte(body[16:]), func(in, field []byte) []rt.Comparison {
		return integers(uint64(binary.LittleEndian.Uint32(field)), uint64(binary.LittleEndian.Uint32(in[16:])))
	}, false},
}

func TestChecksumsAreFoundAndRepaired(t *testing.T) {
	for name, p := range programs {
		seed := append([]byte(body), p.field...)
		run := func(input []byte) ([]rt.Comparison, bool) {
			log := p.compare(input, input[len(body):])
			return log, log[0].Left != log[0].Right
		}
		log, _ := run(seed)
		suspects := Suspects(seed, log, func(*rt.Comparison) bool { return true })
		if len(suspects) != 1 || suspects[0].Examine(seed, run) != p.isOne {
			t.Errorf("%s: %d suspects, or the wrong verdict", name, len(suspects))
			continue
		}
		r := Repairer{Sites: []Site{suspects[0].Site}}
		for at := 0; p.isOne && at < len(body); at++ {
			mutant := slices.Clone(seed)
			mutant[at] = '#'
			log, _ = run(mutant)
			repaired, _ := r.Repair(mutant, log)
			if _, rejected := run(repaired); rejected || repaired[at] != '#' {
				t.Errorf("%s: %q is not repaired", name, repaired)
			}
		}
	}
}

func FuzzRepair(f *testing.F) {
	f.Add([]byte("abc 1234 \x01\x02"), uint64(1234), uint64(1<<60))
	f.Fuzz(func(t *testing.T, input []byte, stored, computed uint64) {
		for _, form := range append(forms, Form{}) {
			r := Repairer{Sites: []Site{{Block: 7, Form: form}}}
			if repaired, _ := r.Repair(input, slices.Repeat(integers(stored, computed), 2)); repaired != nil && len(repaired) != len(input) {
				t.Errorf("%v changes the length", form)
			}
		}
	})
}
