package distfile

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/internal/textfile"
)

// minFit is the share of a foreign file's rows that must name code. Another
// compiler or other flags lose a few lines; after an edit that shifts the lines,
// about half of them fall on code by chance.
const minFit = 0.75

// leastCallDistance is the least distance of a block that only calls a goal's function.
const leastCallDistance = 10

// A fitting matches the rows of an aflgo file with a program's lines.
type fitting struct {
	p     *analysis.Program
	rows  []row
	files map[string][]int32 // what each name in the rows may mean
}

func readAFLGo(text string, p *analysis.Program, sameBuild bool) (*File, error) {
	rows, own, err := parseRows(text)
	if err != nil {
		return nil, err
	}
	least := smallest(rows)
	if own && least > 0 {
		return nil, errors.New("it is cut short: no line has distance 0; " + remake)
	}
	m := newFitting(p, rows)
	if err := m.checkLines(own); err != nil {
		return nil, err
	}
	f := &File{Program: p, Targets: target.Resolve(p, m.goals(least))}
	if err := target.Check(f.Targets); err != nil {
		return nil, fmt.Errorf("its goals do not fit this program; %s: %w", remake, err)
	}
	f.Distances = p.Aim(target.GoalBlocks(f.Targets))
	if own && sameBuild {
		if err := m.checkBlocks(f); err != nil {
			return nil, err
		}
	}
	if least >= leastCallDistance {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the smallest distance in the file is %g, so its goals are "+
			"calls on the way and not the target lines; to reach those, give them with --targets", least))
	}
	if !own || !m.agrees(f) {
		m.apply(f)
	}
	return f, nil
}

func newFitting(p *analysis.Program, rows []row) *fitting {
	m := &fitting{p, rows, map[string][]int32{}}
	ends := pathEnds(p.Files)
	for _, r := range rows {
		if _, done := m.files[r.file]; done {
			continue
		}
		m.files[r.file] = nil
		for _, end := range suffixes(textfile.Escape(r.file)) {
			if files := ends[end]; files != nil {
				m.files[r.file] = files
			}
		}
	}
	return m
}

func (m *fitting) goals(least float64) (entries []target.Entry) {
	for _, r := range m.rows {
		if r.distance == least {
			entries = append(entries, target.Entry{Spec: r.spec(), File: r.file, Line: int(r.line)})
		}
	}
	return entries
}

func (m *fitting) isIn(r row, set map[place]bool) bool {
	return slices.ContainsFunc(m.files[r.file], func(file int32) bool { return set[place{file, r.line}] })
}

// checkLines refuses a file that was made from other source. Rows in files that
// the program lacks do not count: AFLGo lists other programs of the same tree.
func (m *fitting) checkLines(own bool) error {
	code := map[place]bool{}
	for i := range m.p.Blocks {
		for _, l := range m.p.Blocks[i].Lines {
			code[place{l.File, l.Line}] = true
		}
	}
	var misses []row
	known, least := 0, smallest(m.rows)
	for _, r := range m.rows {
		if m.files[r.file] != nil {
			if known++; !m.isIn(r, code) && (!own || r.distance > least) { // fgo may name a branch by a line without code
				misses = append(misses, r)
			}
		}
	}
	switch {
	case known == 0:
		return fmt.Errorf("it does not fit this program, which has none of its source files, such as %s; %s",
			textfile.Printable(m.rows[0].file), remake)
	case float64(known-len(misses)) < minFit*float64(known):
		return fmt.Errorf("it does not fit this build: %d of its %d lines have no code, such as %s; %s",
			len(misses), known, textfile.Printable(misses[0].spec()), remake)
	}
	return nil
}

// checkBlocks demands of a file that fgo wrote that each row is a block on a way
// to its goals.
func (m *fitting) checkBlocks(f *File) error {
	onPath := map[place]bool{}
	names := f.places()
	for b, d := range f.Distances.Blocks {
		if d != analysis.NoDistance {
			onPath[firstPlace(&m.p.Blocks[b])] = true
		}
		if d == 0 {
			onPath[names[b]] = true
			for _, l := range m.p.Blocks[b].Lines {
				onPath[place{l.File, l.Line}] = true
			}
		}
	}
	for _, r := range m.rows {
		if !m.isIn(r, onPath) {
			return fmt.Errorf("it was made for another build, or is cut short: no block at %s leads to its goals; %s",
				textfile.Printable(r.spec()), remake)
		}
	}
	return nil
}

// agrees reports whether the rows are what f itself would give. f's distances are
// then the better ones, because they tell apart the blocks of a line.
func (m *fitting) agrees(f *File) bool {
	tolerance := math.Pow10(-ownDecimals)
	return slices.EqualFunc(m.rows, f.rows(), func(a, b row) bool {
		return a.file == b.file && a.line == b.line && math.Abs(a.distance-b.distance) <= tolerance
	})
}

// apply replaces f's block distances with those of the rows. A block gets the
// least distance of the first of its lines that has one.
func (m *fitting) apply(f *File) {
	given := map[place]float64{}
	for _, r := range m.rows {
		for _, file := range m.files[r.file] {
			if old, ok := given[place{file, r.line}]; !ok || r.distance < old {
				given[place{file, r.line}] = r.distance
			}
		}
	}
	d, least := f.Distances, smallest(m.rows)
	for b := range m.p.Blocks {
		isGoal := d.Blocks[b] == 0
		d.Blocks[b] = analysis.NoDistance
		for _, l := range m.p.Blocks[b].Lines {
			if distance, ok := given[place{l.File, l.Line}]; ok {
				d.Blocks[b] = distance
				break
			}
		}
		if isGoal {
			d.Blocks[b] = least
		}
	}
	m.spread(d)
	for b, distance := range d.Blocks {
		if distance != analysis.NoDistance {
			d.Classes[b] = analysis.Path
		} else if d.Classes[b] == analysis.Path {
			d.Classes[b] = analysis.Detour
		}
	}
}

// spread gives a distance to the blocks on a way to a goal that a row cannot name:
// the rest of one of AFLGo's blocks after a call, and an edge without a line.
func (m *fitting) spread(d *analysis.Distances) {
	for b := range m.p.Blocks {
		succs := m.p.Blocks[b].Succs
		for _, s := range succs {
			unnamed := len(succs) == 1 || firstPlace(&m.p.Blocks[s]).line == 0
			if unnamed && d.Classes[s] == analysis.Path && d.Blocks[s] == analysis.NoDistance {
				d.Blocks[s] = d.Blocks[b]
			}
		}
	}
}
