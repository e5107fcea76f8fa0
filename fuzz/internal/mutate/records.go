package mutate

import "slices"

// The operators of this file work on the records that length and offset fields mark out.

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

// linkCopy appends a copy of what an offset field points to, and points a field of zeros
// in the original at the copy. That makes a linked list one longer.
func linkCopy(m *mutant, _, _ int) bool {
	const width, longest = 4, 4096
	if len(m.buf) < 4*width {
		return false
	}
	var bigEndian bool
	var record Range
	for tries := 32; record.Len() == 0; tries-- {
		if tries == 0 {
			return false
		}
		at := m.r.Skewed(len(m.buf)-width) &^ 1
		bigEndian = m.r.Bool()
		if start := Load(m.buf[at:at+width], bigEndian); start > uint64(at) && start+width < uint64(len(m.buf)) {
			record = Range{int(start), min(len(m.buf), int(start)+longest)}
		}
	}
	for link, end := record.Start+m.r.Intn(min(record.Len(), 256))&^1, len(m.buf); link+width <= record.End && record.Len() <= m.room(); link += 2 {
		if Load(m.buf[link:link+width], false) == 0 {
			copy(m.open(end, record.Len()), m.buf[record.Start:record.End])
			Store(m.buf[link:link+width], uint64(end), bigEndian)
			return true
		}
	}
	return false
}
