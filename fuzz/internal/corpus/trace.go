package corpus

import (
	"encoding/binary"
	"iter"
	"slices"

	"fgo/analysis"
)

// Trace is an immutable list of the blocks that a run executed, each with its hit
// count. Most blocks take one or two bytes. The zero value is empty.
type Trace struct {
	// Each block is a varint: its offset from the previous block, shifted left, with
	// the low bit set if a second varint follows with a count other than 1.
	data  []byte
	edges int
}

// TraceOf returns the trace of a run's counters, whose counts stop at 255.
func TraceOf(counters []byte) Trace {
	var b traceBuilder
	for i := 0; i < len(counters); i++ {
		for len(counters)-i > 8 && binary.LittleEndian.Uint64(counters[i:]) == 0 {
			i += 8
		}
		if counters[i] != 0 {
			b.add(i, uint32(counters[i]))
		}
	}
	return b.finish()
}

// ExactTrace returns the trace of a profiling run's counts, indexed by block.
func ExactTrace(counts []uint32) Trace {
	var b traceBuilder
	for i, n := range counts {
		if n != 0 {
			b.add(i, n)
		}
	}
	return b.finish()
}

type traceBuilder struct {
	Trace
	last int
}

func (b *traceBuilder) add(block int, hits uint32) {
	head := uint64(block-b.last) << 1
	if hits == 1 {
		b.data = binary.AppendUvarint(b.data, head)
	} else {
		b.data = binary.AppendUvarint(binary.AppendUvarint(b.data, head|1), uint64(hits))
	}
	b.last = block
	b.edges++
}

func (b *traceBuilder) finish() Trace {
	return Trace{data: slices.Clone(b.data), edges: b.edges} // without append's spare room
}

// Len returns the number of blocks.
func (t Trace) Len() int { return t.edges }

// All yields each block and its hits, by rising block.
func (t Trace) All() iter.Seq2[analysis.BlockID, uint32] {
	return func(yield func(analysis.BlockID, uint32) bool) {
		var block analysis.BlockID
		for i := 0; i < len(t.data); {
			head, hits := uint32(0), uint32(1)
			head, i = varint(t.data, i)
			if head&1 != 0 {
				hits, i = varint(t.data, i)
			}
			block += analysis.BlockID(head >> 1)
			if !yield(block, hits) {
				return
			}
		}
	}
}

// varint decodes the number at data[i:] and returns the index after it. Unlike
// binary.Uvarint it trusts its input, which makes it about twice as fast.
func varint(data []byte, i int) (value uint32, next int) {
	for shift := 0; ; shift += 7 {
		b := data[i]
		i++
		value |= uint32(b&0x7f) << (shift & 31)
		if b < 0x80 {
			return value, i
		}
	}
}

// Distance returns AFLGo's seed distance: the mean distance of the executed blocks
// that have one, weighted by hits, or analysis.NoDistance if none has. blocks is
// indexed by block, and may be nil in an undirected campaign.
func (t Trace) Distance(blocks []float64) float64 {
	var sum, count float64
	for block, hits := range t.All() {
		if int(block) < len(blocks) && blocks[block] >= 0 {
			sum += blocks[block] * float64(hits)
			count += float64(hits)
		}
	}
	if count == 0 {
		return analysis.NoDistance
	}
	return sum / count
}

// HasAny reports whether the trace has one of some blocks, which must be sorted.
func (t Trace) HasAny(blocks []analysis.BlockID) bool {
	for b := range t.All() {
		if _, found := slices.BinarySearch(blocks, b); found {
			return true
		}
	}
	return false
}
