package checksum

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"fgo/analysis"
	"fgo/rt"
)

// MayTest reports whether a comparison could be a checksum's: two variables for equality.
func MayTest(c analysis.Compare) bool {
	return c.Kind == rt.CompareInt && c.Size > 1 && (c.Predicate == "eq" || c.Predicate == "ne") || c.Kind == rt.CompareMem && c.Token == nil
}

// Suspect is an execution that found two telling values equal.
type Suspect struct {
	Site
	nth  int // among the executions of its site
	seen rt.Comparison
	at   int // the field's offset, or -1 if the input does not spell the value
	size int
}

// Suspects returns, for each site of a log that wanted accepts, its first such execution.
func Suspects(input []byte, log []rt.Comparison, wanted func(*rt.Comparison) bool) (suspects []Suspect) {
	counts := map[Site]int{}
	for _, c := range log {
		site := Site{Block: analysis.BlockID(c.Block), Number: c.Site}
		counts[site]++
		if c.Left != c.Right || !wanted(&c) || slices.ContainsFunc(suspects, func(s Suspect) bool { return s.is(&c) }) {
			continue
		}
		s, value := Suspect{Site: site, nth: counts[site] - 1, seen: c}, binary.LittleEndian.Uint64(c.Left[:])
		if c.Kind == rt.CompareMem && c.Size >= 4 && s.locate(input, []Form{{}}) ||
			c.Kind == rt.CompareInt && value > 0xff && (s.locate(input, forms) || looksRandom(value)) {
			suspects = append(suspects, s)
		}
	}
	return suspects
}

// looksRandom reports whether a value is like a hash, and unlike a count or an address.
func looksRandom(value uint64) bool {
	const leastOnes = 8
	length := bits.Len64(value)
	return (24 < length && length <= 32 || length > 48) && min(bits.OnesCount64(value), length-bits.OnesCount64(value)) >= leastOnes
}

func (s *Suspect) locate(input []byte, forms []Form) bool {
	for _, s.Form = range forms {
		field := s.spell(nil, &s.seen.Left, s.seen.Size)
		if s.at, s.size = find(input, field, 0), len(field); s.at >= 0 {
			return true
		}
	}
	return false
}

// Repairable reports whether the input spells the suspect's value in a known form.
func (s *Suspect) Repairable() bool { return s.at >= 0 }

// Examine changes bytes around the field, one at a time, and reports whether the suspect is a
// checksum: each change gives one operand a new value that the input does not hold, and the
// program then rejects the input. run returns a probe's log, and whether it was rejected.
func (s *Suspect) Examine(input []byte, run func(probe []byte) (log []rt.Comparison, rejected bool)) bool {
	const probes, enough = 16, 3
	probe, rejected := slices.Clone(input), false
	var values [2][][32]byte // by the side that stayed
	for i := 0; i < probes && max(len(values[0]), len(values[1]))+probes-i >= enough; i++ {
		at := len(input) * (2*i + 1) / (2 * probes)
		if away := i/2 + i*i/16; s.at >= 0 && i%2 == 0 {
			at = s.at - 1 - away
		} else if s.at >= 0 {
			at = s.at + s.size + away
		}
		if at < 0 || at >= len(input) {
			continue
		}
		probe[at] ^= byte(1 + i%7)
		log, lost := run(probe)
		if c := s.execution(log); c != nil && (c.Left == s.seen.Left) != (c.Right == s.seen.Right) {
			s.storedRight = c.Right == s.seen.Right
			_, computed := s.operands(c)
			side := &values[map[bool]int{true: 1}[s.storedRight]]
			s.widen(input, computed)
			if spelled := s.spell(nil, computed, c.Size); !slices.Contains(*side, *computed) && (len(spelled) == 0 || !bytes.Contains(probe, spelled)) {
				*side, rejected = append(*side, *computed), rejected || lost
			}
			if len(*side) >= enough && rejected {
				return true
			}
		}
		probe[at] = input[at]
	}
	return false
}

// widen takes a wider form if a computed value needs one: the first may have had leading zeros.
func (s *Suspect) widen(input []byte, computed *[32]byte) {
	if s.at >= 0 && len(s.spell(nil, computed, s.seen.Size)) == 0 {
		s.locate(input, forms[slices.Index(forms, s.Form)+1:])
	}
}

func (s *Suspect) execution(log []rt.Comparison) *rt.Comparison {
	left := s.nth
	for i := range log {
		if s.is(&log[i]) {
			if left--; left < 0 {
				return &log[i]
			}
		}
	}
	return nil
}
