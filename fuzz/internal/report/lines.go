package report

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf16"

	"fgo/internal/textfile"
)

// scannedFile is a file as code scanning sees it: lines of UTF-16 code units.
type scannedFile struct {
	lines  [][]uint16
	hashes []string
}

// readScannedFile returns no lines for a file that cannot be read.
func readScannedFile(path string) *scannedFile {
	const longest = 32 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longest {
		return &scannedFile{}
	}
	data, err := os.ReadFile(path)
	if err != nil || textfile.IsBinary(string(data)) {
		return &scannedFile{}
	}
	return newScannedFile(string(data))
}

// newScannedFile gives each line GitHub's primaryLocationLineHash: a polynomial over the hundred
// units from its start on, blanks aside, and then the number of lines so far with that value.
func newScannedFile(text string) *scannedFile {
	const window, base, endOfFile = 100, 37, 0xffff
	f := &scannedFile{}
	var units []uint16
	var starts []int
	for line := range strings.SplitSeq(textfile.WithLF(text), "\n") {
		f.lines, starts = append(f.lines, utf16.Encode([]rune(line))), append(starts, len(units))
		units = append(append(units, slices.DeleteFunc(utf16.Encode([]rune(line)), isBlank)...), '\n')
	}
	units[len(units)-1] = endOfFile
	units = append(units, make([]uint16, window)...)
	seen := map[uint64]int{}
	for _, start := range starts {
		var hash uint64
		for _, unit := range units[start : start+window] {
			hash = hash*base + uint64(unit)
		}
		seen[hash]++
		f.hashes = append(f.hashes, fmt.Sprintf("%x:%d", hash, seen[hash]))
	}
	return f
}

func isBlank(unit uint16) bool { return unit == ' ' || unit == '\t' }

func (f *scannedFile) has(line int) bool { return line >= 1 && line <= len(f.lines) }

// columns returns where a line's text starts, and the column after its end. Both are 1 if it is unknown.
func (f *scannedFile) columns(line int) (start, end int) {
	if !f.has(line) {
		return 1, 1
	}
	units := f.lines[line-1]
	return 1 + max(slices.IndexFunc(units, func(unit uint16) bool { return !isBlank(unit) }), 0), 1 + len(units)
}
