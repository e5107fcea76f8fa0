// Package checksum finds the comparisons that test a field of the input against a value
// computed from other bytes, and repairs such fields in mutants.
//
// It knows no algorithm. The program computes the right value and the comparison's log shows
// it, so a repair is one more run. Nothing is forced, and every run is of a real input.
package checksum

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"

	"fgo/analysis"
	"fgo/fuzz/internal/mutate"
	"fgo/rt"
)

// Site is a comparison that tests a checksum.
type Site struct {
	Block  analysis.BlockID
	Number uint16
	Form
	storedRight bool // the right operand is the field
}

// Form is how a field spells its value. The zero value is a digest's bytes as they are.
type Form struct {
	width     int // of a binary number
	bigEndian bool
	base      int // of digits, which keep their count with leading zeros
}

// forms are tried in this order for an integer, the narrowest first.
var forms = []Form{{width: 2}, {width: 2, bigEndian: true}, {width: 4}, {width: 4, bigEndian: true}, {width: 8}, {width: 8, bigEndian: true},
	{base: 16}, {base: 10}, {base: 8}}

// spell appends an operand in this form, or nothing if it does not fit.
func (f Form) spell(to []byte, operand *[32]byte, size uint8) []byte {
	value := binary.LittleEndian.Uint64(operand[:])
	switch {
	case f.base != 0:
		return strconv.AppendUint(to, value, f.base)
	case f.width == 0:
		return append(to, operand[:size]...)
	case f.width < 8 && value>>(8*f.width) != 0:
		return to
	}
	to = append(to, operand[:f.width]...)
	mutate.Store(to[len(to)-f.width:], value, f.bigEndian)
	return to
}

func (s *Site) is(c *rt.Comparison) bool {
	return analysis.BlockID(c.Block) == s.Block && c.Site == s.Number
}

// operands returns the field's operand and the computed one.
func (s *Site) operands(c *rt.Comparison) (stored, computed *[32]byte) {
	if s.storedRight {
		return &c.Right, &c.Left
	}
	return &c.Left, &c.Right
}

// Repairer has the buffers of one worker.
type Repairer struct {
	Sites       []Site
	buf         []byte
	old, mended [32]byte
}

// Has reports whether a logged comparison is one of the sites.
func (r *Repairer) Has(c *rt.Comparison) bool { return r.site(c) != nil }

func (r *Repairer) site(c *rt.Comparison) *Site {
	for i := range r.Sites {
		if r.Sites[i].is(c) {
			return &r.Sites[i]
		}
	}
	return nil
}

// Repair returns the input with the right value in each field that its run found wrong, or
// nil if there is none that it can find. The result lasts until the next call, and may be its input.
func (r *Repairer) Repair(input []byte, log []rt.Comparison) (repaired []byte, broken bool) {
	if !slices.ContainsFunc(log, func(c rt.Comparison) bool { return c.Left != c.Right && r.Has(&c) }) {
		return nil, false
	}
	after := 0 // fields are mostly tested in their order, which tells equal ones apart
	for i := range log {
		site := r.site(&log[i])
		if site == nil {
			continue
		}
		stored, computed := site.operands(&log[i])
		old := site.spell(r.old[:0], stored, log[i].Size)
		at := find(input, old, after)
		if at < 0 {
			continue
		}
		if after = at + len(old); *stored == *computed {
			continue
		}
		if repaired == nil {
			r.buf = append(r.buf[:0], input...)
			repaired = r.buf
		}
		site.write(repaired[:after], len(old), site.spell(r.mended[:0], computed, log[i].Size))
	}
	return repaired, true
}

// write replaces the field of n bytes at the end of head. Digits may grow into leading zeros.
func (f Form) write(head []byte, n int, value []byte) {
	if len(value) > len(head) || f.base == 0 && len(value) != n {
		return
	}
	for at := len(head) - n; at < len(head)-len(value); at++ {
		head[at] = '0'
	}
	copy(head[len(head)-len(value):], value)
}

// find returns where a field stands, at or after an offset if it can, or -1.
func find(input, field []byte, after int) int {
	if len(field) == 0 {
		return -1
	}
	if at := bytes.Index(input[after:], field); at >= 0 {
		return after + at
	}
	return bytes.Index(input, field)
}
