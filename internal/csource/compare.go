package csource

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Change is a range of a file's tokens, and the range that another version has
// in its place. One of the two may be empty.
type Change struct{ From, To, OtherFrom, OtherTo int }

// line is the tokens of a line that the compiler sees.
type line struct {
	number, from, to int
	key              string // equal for equal tokens under equal conditions
}

func (f *File) lines() []line {
	var lines []line
	for from, to := 0, 0; from < len(f.Tokens); from = to {
		var key []byte
		for ; to < len(f.Tokens) && f.Tokens[to].Line == f.Tokens[from].Line; to++ {
			if t := f.Tokens[to]; t.role != inCondition {
				key = append(binary.AppendUvarint(binary.AppendUvarint(key, t.guard), uint64(len(t.Text))), t.Text...)
			}
		}
		if key != nil {
			lines = append(lines, line{int(f.Tokens[from].Line), from, to, string(key)})
		}
	}
	return lines
}

// Compare returns where two versions of a file differ in more than comments and
// layout. kept maps each line of f that a patch leaves alone to its number in
// other. Such a line differs too if a comment or a condition around it does.
func Compare(f, other *File, kept map[int]int) []Change {
	c := comparison{f: f, other: other, mine: f.lines(), theirs: other.lines()}
	if joined(c.mine) == joined(c.theirs) {
		return nil
	}
	i, j := 0, 0 // the first lines after the last pair that was alike
	for at, l := range c.mine {
		pair, found := slices.BinarySearchFunc(c.theirs, kept[l.number], func(l line, number int) int { return l.number - number })
		if found && pair >= j && c.theirs[pair].key == l.key {
			c.align(i, at, j, pair)
			i, j = at+1, pair+1
		}
	}
	c.align(i, len(c.mine), j, len(c.theirs))
	return c.changes
}

type comparison struct {
	f, other     *File
	mine, theirs []line
	changes      []Change
}

func joined(lines []line) string {
	var all strings.Builder
	for _, l := range lines {
		all.WriteString(l.key)
	}
	return all.String()
}

// maxAligned bounds the quadratic search for lines that only moved or were
// indented. A longer run of changed lines counts as changed throughout.
const maxAligned = 10_000

// align compares two runs of lines that a patch puts in each other's place.
func (c *comparison) align(from, to, otherFrom, otherTo int) {
	mine, theirs := c.mine[from:to], c.theirs[otherFrom:otherTo]
	if len(mine) == 0 || len(theirs) == 0 || len(mine)+len(theirs) > maxAligned || joined(mine) == joined(theirs) {
		c.add(from, to, otherFrom, otherTo)
		return
	}
	letters := map[string]rune{}
	spell := func(lines []line) (word []rune) {
		for _, l := range lines {
			if letters[l.key] == 0 {
				letters[l.key] = rune(len(letters) + 1)
			}
			word = append(word, letters[l.key])
		}
		return word
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // the result must not depend on the clock
	to, otherTo = from, otherFrom
	for _, d := range differ.DiffMainRunes(spell(mine), spell(theirs), false) {
		switch n := utf8.RuneCountInString(d.Text); d.Type {
		case diffmatchpatch.DiffDelete:
			to += n
		case diffmatchpatch.DiffInsert:
			otherTo += n
		case diffmatchpatch.DiffEqual:
			c.add(from, to, otherFrom, otherTo)
			to, otherTo = to+n, otherTo+n
			from, otherFrom = to, otherTo
		}
	}
	c.add(from, to, otherFrom, otherTo)
}

func (c *comparison) add(from, to, otherFrom, otherTo int) {
	if joined(c.mine[from:to]) == joined(c.theirs[otherFrom:otherTo]) {
		return
	}
	var change Change
	change.From, change.To = tokensOf(c.mine, from, to)
	change.OtherFrom, change.OtherTo = tokensOf(c.theirs, otherFrom, otherTo)
	c.changes = append(c.changes, change)
}

func tokensOf(lines []line, from, to int) (int, int) {
	switch {
	case from < to:
		return lines[from].from, lines[to-1].to
	case from > 0:
		return lines[from-1].to, lines[from-1].to
	}
	return 0, 0
}
