package mutate

import (
	"bytes"
	"slices"
)

// The operators of this file keep text well formed. A word is a run of letters, digits and
// underscores. A fragment is a line, a quoted string, a pair of brackets with all that is
// between them, or an element of markup.

// mostGrowth bounds the bytes that one of them adds.
const mostGrowth = hugeBlock

const longestFragment, mostCopies = 8 << 10, 64

// IsText reports whether at least 15 in 16 of the first bytes are printable ASCII.
func IsText(data []byte) bool {
	data = data[:min(len(data), 1024)]
	odd := 0
	for _, b := range data {
		if (b < ' ' || b > '~') && b != '\n' && b != '\r' && b != '\t' {
			odd++
		}
	}
	return len(data) > 0 && odd*16 <= len(data)
}

func isWordByte(b byte) bool { return b == '_' || b-'0' < 10 || b|0x20-'a' < 26 }

// wordAt returns the first word that has a byte at or soon after an offset.
func wordAt(data []byte, at int) (start, end int) {
	const reach = 16
	for limit := min(at+reach, len(data)); at < limit && !isWordByte(data[at]); {
		at++
	}
	for end = at; end < len(data) && isWordByte(data[end]); {
		end++
	}
	for start = at; start < end && start > 0 && isWordByte(data[start-1]); {
		start--
	}
	return start, end
}

// renameWord replaces every copy of a word, since names mostly must agree: by a far longer
// one, or by another word.
func renameWord(m *mutant, lo, hi int) bool {
	const longest = 13 // bits of a grown word's length
	if hi == lo {
		return false
	}
	start, end := wordAt(m.buf, m.r.Between(lo, hi-1))
	if start == end || end-start > len(m.scratch)/4 {
		return false
	}
	old := m.scratch[:copy(m.scratch, m.buf[start:end])]
	name := m.scratch[len(old):len(old)]
	if other := m.from.earlyDonor(m.r); len(other) > 0 && m.r.Bool() {
		start, end = wordAt(other, m.r.Intn(len(other)))
		name = append(name, other[start:min(end, start+MaxTokenLen)]...)
	} else if name = append(name, old...); m.r.OneIn(4) {
		name = append(name[:0], autoToken(m)...)
	} else {
		for n := m.someCount(longest); n > 0; n-- {
			name = append(name, old[len(old)-1])
		}
	}
	var places [mostCopies]int
	copies := findCopies(m.buf, old, places[:0])
	if len(copies) == 0 || len(name) == 0 {
		return false
	}
	name = name[:min(len(name), len(old)+min(m.room(), mostGrowth)/len(copies))]
	for i := len(copies) - 1; i >= 0; i-- {
		m.replace(copies[i], len(old), name)
	}
	return true
}

// Words returns the first distinct words of a text.
func Words(text []byte, most int) (words [][]byte) {
	for at := 0; at < len(text) && len(words) < most; at++ {
		start, end := wordAt(text, at)
		if word := text[start:end]; len(word) > 0 && !slices.ContainsFunc(words, func(w []byte) bool { return bytes.Equal(w, word) }) {
			words = append(words, word)
		}
		at = max(at, end)
	}
	return words
}

// Stretch returns a copy of a text in which each copy of a word has n more of its last
// letter, or as many as fit in limit bytes.
func Stretch(text, word []byte, n, limit int) (stretched []byte) {
	copies, from := findCopies(text, word, make([]int, 0, mostCopies)), 0
	for _, at := range copies {
		more := bytes.Repeat(word[len(word)-1:], max(min(n, (limit-len(text))/len(copies)), 0))
		stretched, from = append(append(stretched, text[from:at+len(word)]...), more...), at+len(word)
	}
	return append(stretched, text[from:]...)
}

// findCopies appends the offsets of a whole word, or returns none if places has no room for all.
func findCopies(data, word []byte, places []int) []int {
	for at := 0; ; at += len(word) {
		skipped := bytes.Index(data[at:], word)
		if at += skipped; skipped < 0 {
			return places
		}
		if end := at + len(word); at > 0 && isWordByte(data[at-1]) || end < len(data) && isWordByte(data[end]) {
			continue
		}
		if len(places) == cap(places) {
			return nil
		}
		places = append(places, at)
	}
}

// fragmentAt returns the first fragment that starts at or after an offset, or an empty one.
// If kind is not 0, only one that starts with that byte will do. A line starts with the
// end of the line before.
func fragmentAt(data []byte, at int, kind byte) (start, end int) {
	const reach = 256
	for limit := min(at+reach, len(data)); at < limit; at++ {
		if kind == 0 || data[at] == kind {
			if n := fragmentLength(data[at:min(at+longestFragment, len(data))]); n > 0 {
				return at, at + n
			}
		}
	}
	return 0, 0
}

func fragmentLength(data []byte) int {
	switch first := data[0]; first {
	case '\n':
		return bytes.IndexByte(data[1:], first) + 1
	case '"', '\'':
		if n := bytes.IndexByte(data[1:], first); n >= 0 {
			return n + 2
		}
	case '(':
		return balanced(data, '(', ')')
	case '[', '{':
		return balanced(data, first, first+2)
	case '<':
		return element(data)
	}
	return 0
}

func balanced(data []byte, opener, closer byte) int {
	depth := 0
	for i, b := range data {
		switch b {
		case opener:
			depth++
		case closer:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// element returns the length of a tag, together with its contents and its end tag if it has one.
func element(data []byte) int {
	first := balanced(data, '<', '>')
	for at, depth := 0, 0; first > 2 && data[1] != '/'; {
		n := balanced(data[at:], '<', '>')
		switch {
		case n < 3:
			return first
		case data[at+1] == '/':
			depth--
		case isWordByte(data[at+1]) && data[at+n-2] != '/':
			depth++
		}
		next := bytes.IndexByte(data[at+n:], '<')
		if depth == 0 {
			return at + n
		} else if at += n + next; next < 0 {
			return first
		}
	}
	return 0
}

// fragmentOp makes an operator that works on a fragment which starts in its span.
func fragmentOp(change func(m *mutant, start, end int) bool) func(*mutant, int, int) bool {
	return func(m *mutant, lo, hi int) bool {
		if hi == lo {
			return false
		}
		start, end := fragmentAt(m.buf, m.r.Between(lo, hi-1), 0)
		return start < end && change(m, start, end)
	}
}

func deleteFragment(m *mutant, start, end int) bool {
	m.remove(start, end-start)
	return true
}

// borrowFragment puts one of the same kind, from a donor or the input, before a fragment or in its place.
func borrowFragment(m *mutant, start, end int) bool {
	other := m.otherFragment(m.buf[start])
	if len(other) == 0 || len(other) > m.room() {
		return false
	}
	if m.r.Bool() {
		end = start
	}
	m.replace(start, end-start, other)
	return true
}

// wrapFragment puts a fragment inside another of its kind, in place of that one's contents.
func wrapFragment(m *mutant, start, end int) bool {
	other := m.otherFragment(m.buf[start])
	if len(other) < 2 || len(other) > m.room() {
		return false
	}
	head, tail := 1, len(other)-1
	if other[0] == '<' {
		head, tail = balanced(other, '<', '>'), bytes.LastIndexByte(other, '<')
	}
	if head > tail {
		return false
	}
	copy(m.open(end, len(other)-tail), other[tail:])
	copy(m.open(start, head), other)
	return true
}

// otherFragment returns a copy of a fragment of a kind, from a donor or the input. The outer
// ones start early in a text, and the first seeds are the best formed.
func (m *mutant) otherFragment(kind byte) []byte {
	source := m.from.earlyDonor(m.r)
	if len(source) == 0 || m.r.OneIn(4) {
		source = m.buf
	}
	at := m.r.Intn(len(source))
	if m.r.Bool() {
		at = m.r.Skewed(len(source))
	}
	var from, to int
	if m.r.OneIn(3) {
		from, to = mainFragment(source, kind)
	} else {
		from, to = fragmentAt(source, at, kind)
	}
	return m.scratch[:copy(m.scratch, source[from:to])]
}

// mainFragment returns the longest of a text's first fragments of a kind. It is likely to hold
// the declarations that those inside it need.
func mainFragment(text []byte, kind byte) (start, end int) {
	const first = 4
	for i, at := 0, 0; i < first && at < len(text); i++ {
		from, to := fragmentAt(text, at, kind)
		if at = max(to, at+1); to-from > end-start {
			start, end = from, to
		}
	}
	return start, end
}

// repeatFragment makes a list long, or puts a fragment inside itself many times.
func repeatFragment(m *mutant, start, end int) bool {
	count := min(m.someCount(1+m.r.Intn(10)), min(m.room(), mostGrowth)/(end-start))
	inner, innerEnd := fragmentAt(m.buf[:end-1], start+1, m.buf[start])
	if inner == innerEnd || m.r.Bool() {
		inner, innerEnd = end, end
	}
	for _, part := range [...]Range{{innerEnd, end}, {start, inner}} {
		gap := m.open(part.End, count*part.Len())
		for i := range count {
			copy(gap[i*part.Len():], m.buf[part.Start:part.End])
		}
	}
	return count > 0
}
