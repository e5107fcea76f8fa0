package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// row is a line as diff sees it: only LF ends it. The two sides of a patch share
// the rows that it leaves alone.
type row struct{ text string }

func rowsOf(text string) []*row {
	var rows []*row
	for line := range strings.Lines(text) {
		rows = append(rows, &row{strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")})
	}
	return rows
}

// placement is a file on both sides of a patch, worked out from the one on disk.
type placement struct {
	asked, other []*row
	notes        map[*row]string // for the rows of a hunk that is not where its header says
	unplaced     []fileDiff      // the hunks that fit nowhere, leading to the side asked for

	placed, failed, fuzz, offset int // sums over the hunks
	onOtherSide                  bool
}

// compare orders placements from the most credible.
func (p *placement) compare(q *placement) int {
	rank := map[bool]int{true: 1}
	return cmp.Or(p.failed-q.failed, p.fuzz-q.fuzz, p.offset-q.offset, rank[p.onOtherSide]-rank[q.onOtherSide])
}

// placeSeries finds the hunks in a file's text. That may be either side of the
// patch, and the patches may have been listed in either order.
func placeSeries(s *series, text string) *placement {
	rows := rowsOf(text)
	orders := [][]fileDiff{s.steps}
	if len(s.steps) > 1 {
		orders = append(orders, slices.Clone(s.steps))
		slices.Reverse(orders[1])
	}
	var best *placement
	for _, steps := range orders {
		for _, onOtherSide := range []bool{false, true} {
			p := &placement{asked: rows, other: rows, notes: map[*row]string{}, onOtherSide: onOtherSide}
			switch {
			case best != nil && best.failed+best.fuzz+best.offset == 0:
				return best
			case !onOtherSide && s.name() != "":
				p.other = p.apply(rows, inverse(steps), best)
				p.unplaced = inverse(p.unplaced)
			case onOtherSide && (s.otherName() != "" || s.name() == ""):
				if p.asked = p.apply(rows, steps, best); p.placed == 0 {
					p.fuzz++ // hunks without old lines fit any text, which is no evidence
				}
			default:
				continue
			}
			if best == nil || p.compare(best) < 0 {
				best = p
			}
		}
	}
	return best
}

// apply patches the rows. It gives up once it has fared worse than a rival.
func (p *placement) apply(rows []*row, steps []fileDiff, rival *placement) []*row {
	for _, step := range steps {
		var out []*row
		var unplaced []hunk
		done, offset := 0, 0 // rows consumed; the last hunk's offset
		for _, h := range step.hunks {
			at, fuzz, ok := locate(h, rows, h.oldStart-1+offset, done)
			if !ok {
				if p.failed++; rival != nil && p.failed > rival.failed {
					return nil
				}
				unplaced = append(unplaced, hunk{max(1, h.oldStart+offset), max(1, h.newStart+offset), h.lines})
				continue
			}
			offset = at - (h.oldStart - 1)
			p.fuzz, p.offset = p.fuzz+fuzz, p.offset+max(offset, -offset)
			if slices.ContainsFunc(h.lines, gitdiff.Line.Old) {
				p.placed++
			}
			leading, trailing := h.context()
			out, done = append(out, rows[done:at+leading]...), at+leading
			for _, line := range h.lines[leading : len(h.lines)-trailing] {
				r := &row{line.Line}
				if line.Old() {
					r, done = rows[done], done+1
				}
				if line.New() {
					out = append(out, r)
				}
				if note := describePlacement(offset, fuzz); note != "" {
					p.notes[r] = note
				}
			}
		}
		rows, step.hunks = append(out, rows[done:]...), unplaced
		p.unplaced = append(p.unplaced, step)
	}
	return rows
}

// maxFuzz is how many lines of context at each end of a hunk may differ, as for
// patch. The level past it ignores blanks instead, as patch -l does.
const maxFuzz = 2

func describePlacement(offset, fuzz int) string {
	var how []string
	if offset != 0 {
		unit := "lines"
		if offset == 1 || offset == -1 {
			unit = "line"
		}
		how = append(how, fmt.Sprintf("at an offset of %d %s", offset, unit))
	}
	if fuzz > maxFuzz {
		how = append(how, "by ignoring blanks")
	} else if fuzz > 0 {
		how = append(how, fmt.Sprintf("with fuzz %d", fuzz))
	}
	if how == nil {
		return ""
	}
	return "its hunk was placed " + strings.Join(how, " and ")
}

// locate returns the index of the row at which a hunk's old side starts: of the
// places with the least fuzz, the nearest to a guess. It changes no row before first.
func locate(h hunk, rows []*row, guess, first int) (at, fuzz int, ok bool) {
	pattern, _ := h.sides()
	leading, trailing := h.context()
	if len(pattern) == 0 {
		return guess, 0, first <= guess && guess <= len(rows)
	}
	for fuzz = 0; fuzz <= maxFuzz+1; fuzz++ {
		// An end with less context than the other is the file's end, unless fuzz makes up for it.
		head, tail, same := fuzz+leading-max(leading, trailing), fuzz+trailing-max(leading, trailing), sameLine
		if fuzz > maxFuzz {
			head, tail, same = 0, 0, sameButForBlanks
		}
		core := pattern[min(max(head, 0), leading) : len(pattern)-min(max(tail, 0), trailing)]
		skipped := min(max(head, 0), leading)
		low, high := max(first-leading, -skipped), len(rows)-len(core)-skipped
		if head < 0 && h.oldStart <= 1 {
			high = min(high, 0)
		}
		if tail < 0 {
			low = max(low, len(rows)-len(pattern))
		}
		fits := func(at int) bool {
			return low <= at && at <= high && slices.EqualFunc(core, rows[at+skipped:][:len(core)], same)
		}
		near := min(max(guess, low), high)
		for step := 0; len(core) > 0 && (near+step <= high || near-step >= low); step++ {
			if fits(near + step) {
				return near + step, fuzz, true
			}
			if fits(near - step) {
				return near - step, fuzz, true
			}
		}
	}
	return 0, 0, false
}

// sameLine allows for the CRs that reading a diff drops, and for a byte order mark that a tool has.
func sameLine(line string, r *row) bool {
	return strings.TrimPrefix(line, "\ufeff") == strings.TrimPrefix(strings.TrimRight(r.text, "\r"), "\ufeff")
}

func sameButForBlanks(line string, r *row) bool {
	const blanks = " \t\r" + noBreakSpace
	for text := r.text; ; line, text = line[1:], text[1:] {
		line, text = strings.TrimLeft(line, blanks), strings.TrimLeft(text, blanks)
		if line == "" || text == "" || line[0] != text[0] {
			return line == text
		}
	}
}

// side is one side of a placed patch, with its lines as clang counts them: a lone CR ends one too.
type side struct {
	text  string
	rows  []*row       // by line, from 1
	first map[*row]int // the first line of each row
}

func sideOf(rows []*row) side {
	s := side{rows: []*row{nil}, first: make(map[*row]int, len(rows))}
	var text strings.Builder
	for _, r := range rows {
		s.first[r] = len(s.rows)
		for part := range strings.SplitSeq(r.text, "\r") {
			text.WriteString(part + "\n")
			s.rows = append(s.rows, r)
		}
	}
	s.text = text.String()
	return s
}

// kept maps the lines that the patch leaves alone to their numbers on the other side.
func (s side) kept(other side) map[int]int {
	kept := make(map[int]int, len(s.rows))
	for line, r := range s.rows {
		if first, ok := other.first[r]; ok {
			kept[line] = first + line - s.first[r]
		}
	}
	return kept
}
