package mutate

// operator is one way to change the span buf[lo:hi]. If the span is too short, the
// input cannot grow or there is no token, apply changes nothing and returns false.
type operator struct {
	name         string
	binary, text int // weights for the two kinds of input
	apply        func(m *mutant, lo, hi int) bool
}

// operators covers AFL++'s havoc mutations. Those for 16 bits and more choose the byte
// order themselves. About three in four operators for binary input keep every offset,
// which most binary formats depend on; text takes more insertions and deletions.
var operators = [...]operator{
	{"flip bit", 16, 8, flipBit},
	{"invert byte", 3, 1, invertByte},
	{"random byte", 16, 22, randomByte},
	{"increment or decrement byte", 8, 6, nudgeByte},
	{"interesting 8", 12, 3, interestingOp(1)},
	{"interesting 16", 9, 1, interestingOp(2)},
	{"interesting 32", 9, 1, interestingOp(4)},
	{"interesting 64", 2, 0, interestingOp(8)},
	{"add or subtract 8", 12, 8, arithOp(1)},
	{"add or subtract 16", 8, 1, arithOp(2)},
	{"add or subtract 32", 8, 1, arithOp(4)},
	{"overwrite with copy", 10, 8, overwriteCopy},
	{"overwrite with constant", 4, 2, overwriteConstant},
	{"insert copy", 8, 12, insertCopy},
	{"insert constant", 3, 2, insertConstant},
	{"insert byte", 3, 12, insertByte},
	{"delete block", 9, 14, deleteBlock},
	{"delete byte", 3, 8, deleteByte},
	{"swap blocks", 3, 3, swapBlocks},
	{"shuffle block", 2, 2, shuffleBlock},
	{"change number", 1, 6, changeNumber},
	{"insert number", 1, 3, insertNumber},
	{"overwrite with user token", 7, 9, overwriteOp(userToken)},
	{"insert user token", 5, 12, insertOp(userToken)},
	{"overwrite with auto token", 7, 7, overwriteOp(autoToken)},
	{"insert auto token", 3, 9, insertOp(autoToken)},
	{"overwrite from donor", 6, 8, overwriteOp(donorBlock)},
	{"overwrite from donor in place", 4, 1, overwriteAligned},
	{"insert from donor", 6, 14, insertOp(donorBlock)},
	{"graft from donor", 4, 2, graft},
	{"append", 3, 3, appendBytes},
}

// structureOperators take their place for text if the style asks for that.
var structureOperators = [...]operator{
	{"rename word", 0, 6, renameWord},
	{"borrow fragment", 0, 8, fragmentOp(borrowFragment)},
	{"wrap fragment", 0, 4, fragmentOp(wrapFragment)},
	{"repeat fragment", 0, 2, fragmentOp(repeatFragment)},
	{"delete fragment", 0, 2, fragmentOp(deleteFragment)},
	{"change number", 0, 1, changeNumber},
	{"insert user token", 0, 1, insertOp(userToken)},
	{"insert auto token", 0, 1, insertOp(autoToken)},
	{"random byte", 0, 1, randomByte},
	{"insert byte", 0, 1, insertByte},
}

// recordOperators join them for other input if the style asks for that.
var recordOperators = [...]operator{
	{"link copy", 6, 0, linkCopy},
	{"resize record", 16, 0, resizeRecord},
	{"move record", 16, 0, moveRecord},
}

var (
	binaryTable    = expand(operators[:], func(op operator) int { return op.binary })
	linkingTable   = append(expand(recordOperators[:], func(op operator) int { return op.binary }), binaryTable...)
	textTable      = expand(operators[:], func(op operator) int { return op.text })
	structureTable = expand(structureOperators[:], func(op operator) int { return op.text })
)

func expand(operators []operator, weight func(operator) int) (table []*operator) {
	for i, op := range operators {
		for range weight(op) {
			table = append(table, &operators[i])
		}
	}
	return table
}

func userToken(m *mutant) []byte { return m.from.userToken(m.r) }

func autoToken(m *mutant) []byte { return m.from.autoToken(m.r) }

func donorBlock(m *mutant) []byte {
	data := m.from.donor(m.r)
	if len(data) == 0 {
		return nil
	}
	n := m.blockLen(len(data))
	return data[m.r.Intn(len(data)-n+1):][:n]
}

// overwriteAligned copies from the same offset of a donor, where a file of the same
// format tends to have the same field.
func overwriteAligned(m *mutant, lo, hi int) bool {
	data := m.from.donor(m.r)
	if hi = min(hi, len(data)); hi <= lo {
		return false
	}
	n := m.blockLen(hi - lo)
	at := m.r.Between(lo, hi-n)
	copy(m.buf[at:at+n], data[at:])
	return true
}

// graft takes what a donor has from the point where it stops agreeing with the
// input, and puts it in at that point or at the end. Relatives tend to part where a
// record begins, so the mutant gets the records of both. The search starts at a
// random offset, since a header's length field differs too.
func graft(m *mutant, lo, hi int) bool {
	data := m.from.donor(m.r)
	shared := min(hi, len(data))
	if shared <= lo {
		return false
	}
	at := m.r.Between(lo, shared-1)
	if m.r.Bool() {
		at = min(lo+m.r.Intn(16), at)
	}
	for at < shared && data[at] == m.buf[at] {
		at++
	}
	if m.r.OneIn(4) {
		at = max(at-m.r.Between(1, 4), lo) // the record's tag or length may have begun alike
	}
	n := min(len(data)-at, m.room(), largeBlock)
	if n <= 0 {
		return false
	}
	if m.r.Bool() {
		n = m.blockLen(n)
	}
	to := at
	if m.r.Bool() {
		to = hi
	}
	copy(m.open(to, n), data[at:])
	return true
}

// appendBytes gives a parser that has used up its input something more to compare.
func appendBytes(m *mutant, _, hi int) bool {
	if m.room() == 0 {
		return false
	}
	if gap := m.open(hi, m.blockLen(m.room())); m.r.Bool() {
		m.r.Fill(gap)
	} else {
		fill(gap, m.someByte())
	}
	return true
}

func overwriteOp(source func(*mutant) []byte) func(*mutant, int, int) bool {
	return func(m *mutant, lo, hi int) bool {
		data := source(m)
		if len(data) == 0 || len(data) > hi-lo {
			return false
		}
		copy(m.buf[m.r.Between(lo, hi-len(data)):], data)
		return true
	}
}

func insertOp(source func(*mutant) []byte) func(*mutant, int, int) bool {
	return func(m *mutant, lo, hi int) bool {
		data := source(m)
		if len(data) == 0 || len(data) > m.room() {
			return false
		}
		copy(m.open(m.r.Between(lo, hi), len(data)), data)
		return true
	}
}
