package mutate

import (
	"bytes"
	"slices"
)

// The operators of this file work on the records that known length fields mark out.

// someFrame returns a frame that is a length, if it draws one.
func (m *mutant) someFrame() (Frame, bool) {
	if len(m.frames) == 0 {
		return Frame{}, false
	}
	f := m.frames[m.r.Intn(len(m.frames))].Frame
	return f, f.Start > 0 && f.At+f.Width <= f.End && f.End <= len(m.buf)
}

// resizeRecord empties a record, or cuts or pads its end.
func resizeRecord(m *mutant, _, _ int) bool {
	f, ok := m.someFrame()
	size := f.End - max(f.Start, f.At+f.Width)
	switch {
	case !ok:
		return false
	case size > 0 && m.r.Bool():
		n := size - min(m.r.Intn(1<<m.r.Intn(4)), size-1)
		if m.r.Bool() {
			n = m.blockLen(size)
		}
		m.remove(f.End-n, n)
	case m.room() > 0:
		b := m.someByte()
		fill(m.open(f.End, min(m.someCount(1+m.r.Intn(12)), m.room())), b)
	default:
		return false
	}
	return true
}

// recordOf returns the bytes from a length field up to the next one or the input's end, if either follows its range closely.
// Wherever a format has its tags and checksums, that holds one of each.
func (m *mutant) recordOf(f Frame) Range {
	const longestGap = 16
	record := Range{min(f.At, f.Start), f.End}
	if len(m.buf) <= f.End+longestGap {
		record.End = len(m.buf)
	}
	for _, next := range m.frames {
		if start := min(next.At, next.Start); next.Start > 0 && start >= f.End && start <= f.End+longestGap {
			return Range{record.Start, start}
		}
	}
	return record
}

// moveRecord deletes a record, or puts it or a copy before another.
func moveRecord(m *mutant, _, _ int) bool {
	from, ok := m.someFrame()
	to, fits := m.someFrame()
	record := m.recordOf(from)
	if !ok || !fits || record.End > len(m.buf) || record.Len() > min(m.room(), len(m.scratch)) {
		return false
	}
	at, data := min(to.At, to.Start), m.scratch[:copy(m.scratch, m.buf[record.Start:record.End])]
	if m.r.Bool() && (at <= record.Start || at >= record.End) {
		if m.remove(record.Start, record.Len()); at > record.Start {
			at -= record.Len()
		}
		if m.r.Bool() {
			return true
		}
	}
	m.frames = slices.DeleteFunc(m.frames, func(f framed) bool { return f.End == at }) // the record before must not swallow it
	copy(m.open(at, len(data)), data)
	return true
}

// Refit returns, for a candidate that differs from an input in one length field alone, the
// input with that record cut or padded to the new length. Otherwise it returns nil.
func Refit(input, candidate []byte, list []Frame, limit int) []byte {
	for _, f := range list {
		end := f.At + f.Width
		if len(candidate) != len(input) || f.End > len(input) || end > f.End || f.Value(candidate) == f.Value(input) ||
			!bytes.Equal(candidate[:f.At], input[:f.At]) || !bytes.Equal(candidate[end:], input[end:]) {
			continue
		}
		switch change := int(f.Value(candidate) - f.Value(input)); {
		case change > 0 && change <= min(limit-len(input), hugeBlock):
			return Grow(input, list, f.End, change)
		case change < 0 && f.End+change >= max(f.Start, end):
			cut := slices.Delete(slices.Clone(input), f.End+change, f.End)
			frames(nil).reset(list).moved(edit{f.End + change, change}).mend(cut)
			return cut
		}
	}
	return nil
}
