package distfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"fgo/analysis"
	"fgo/internal/textfile"
)

// ownDecimals is the number of decimals that fgo writes. The format has no room for
// a header, so this is how fgo knows its own files, of which it can demand more:
// neither of AFLGo's calculators writes the same number of them on every line.
const ownDecimals = 5

// A row is a line of the aflgo format.
type row struct {
	file     string
	line     int32
	distance float64
}

func (r row) spec() string { return fmt.Sprintf("%s:%d", r.file, r.line) }

// rows lists the blocks that have a distance and a line. The goals come last, so
// that a file which is cut short lacks them.
func (f *File) rows() (rows []row) {
	names := shortNames(f.Program.Files)
	for b, at := range f.places() {
		if d := f.Distances.Blocks[b]; d != analysis.NoDistance && at.line > 0 {
			rows = append(rows, row{names[at.file], at.line, d})
		}
	}
	isGoal := func(r row) float64 { return 1 - min(r.distance, 1) } // other distances are at least 1
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(isGoal(a), isGoal(b)), cmp.Compare(a.file, b.file),
			cmp.Compare(a.line, b.line), cmp.Compare(a.distance, b.distance))
	})
	return rows
}

func writeAFLGo(w *bufio.Writer, f *File) error {
	places := f.places()
	for _, t := range f.Targets {
		if t.IsGoal() && !slices.ContainsFunc(t.Blocks, func(b analysis.BlockID) bool { return places[b].line > 0 }) {
			return fmt.Errorf("the aflgo format names source lines, and %s has none; use --format json",
				textfile.Printable(t.Spec))
		}
	}
	rows := f.rows()
	if len(rows) == 0 {
		return errors.New("no block has a distance; give a target that resolves")
	}
	for _, r := range rows {
		printf(w, "%s:%d,%.*f\n", r.file, r.line, ownDecimals, r.distance)
	}
	return nil
}

// maxHeadings is the number of lines, such as a title and column names, that may
// precede the rows.
const maxHeadings = 3

// parseRows reads the rows and reports whether fgo wrote them.
func parseRows(text string) (rows []row, own bool, err error) {
	number, headings, owned := 0, 0, 0
	var last string // the last row's distance
	unfinished := false
	for line := range strings.Lines(text) {
		number++
		trimmed := strings.TrimSpace(line)
		r, value, ok := parseRow(trimmed)
		unfinished = !strings.HasSuffix(line, "\n")
		switch {
		case strings.Trim(trimmed, ",;\"") == "" || trimmed[0] == '#' && (!ok || trimmed[1] == ' ') || strings.HasPrefix(trimmed, "```"):
			unfinished = false
		case ok:
			rows, last = append(rows, r), value
			if hasOwnDecimals(value) {
				owned++
			}
		case len(rows) == 0 && headings < maxHeadings && !namesLine(trimmed):
			headings++
		case unfinished && len(rows) > 0:
			return nil, false, fmt.Errorf("it is cut short in line %d; %s", number, remake)
		default:
			return nil, false, fmt.Errorf("line %d is not of the form file:line,distance: %.60q; "+
				"for a list of targets, use --targets", number, trimmed)
		}
	}
	if len(rows) == 0 {
		return nil, false, errors.New("it has no line of the form file:line,distance; " + remake)
	}
	if unfinished && !hasOwnDecimals(last) && seemsCut(rows, last, owned) {
		return nil, false, fmt.Errorf("it seems cut short in line %d; if it is whole, end it with a line break; if not, %s", number, remake)
	}
	return rows, owned == len(rows), nil
}

// seemsCut judges a file that ends, without a line break, in the distance last.
// Cutting 120.5 down to 1 would make a goal of a distant line.
func seemsCut(rows []row, last string, owned int) bool {
	n := len(rows) - 1
	d, whole := rows[n].distance, strings.Contains(last, ".")
	if n == 0 {
		return d > 1 || d > 0 && !whole
	}
	return owned == n || d > 0 && !whole && d <= smallest(rows[:n])
}

func hasOwnDecimals(value string) bool {
	_, decimals, _ := strings.Cut(value, ".")
	return len(decimals) == ownDecimals
}

func namesLine(s string) bool {
	i := strings.LastIndexByte(s, ':')
	return i > 0 && i+1 < len(s) && isDigit(s[i+1]) && !isDigit(s[i-1])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// parseRow reads file:line,distance, also as a spreadsheet saves it: quoted, or
// with a tab or a semicolon and then a decimal comma.
func parseRow(s string) (r row, value string, ok bool) {
	const quotes = "\" \u00a0"
	s = strings.Replace(strings.TrimRight(s, ",;\t"), ":,", ",", 1) // AFLGo's block names may end in a colon
	colon := strings.LastIndexByte(s, ':')
	separator := colon + 1 + strings.IndexAny(s[colon+1:], ",;\t")
	if colon <= 0 || separator <= colon {
		return row{}, "", false
	}
	line, lineErr := strconv.ParseInt(strings.Trim(s[colon+1:separator], quotes), 10, 32)
	value = strings.Replace(strings.Trim(s[separator+1:], quotes), ",", ".", 1)
	distance, err := strconv.ParseFloat(value, 64)
	ok = lineErr == nil && line > 0 && err == nil && distance >= 0 && distance <= math.MaxFloat32
	return row{strings.Trim(s[:colon], quotes), int32(line), distance}, value, ok
}

func smallest(rows []row) float64 {
	return slices.MinFunc(rows, func(a, b row) int { return cmp.Compare(a.distance, b.distance) }).distance
}
