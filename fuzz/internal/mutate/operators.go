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
