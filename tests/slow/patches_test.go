//go:build slow

package slow

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"fgo/analysis"
	"fgo/analysis/target"
)

// TestDebianPatches aims at both sides of each patch in Debian's series that applies
// to the upstream source alone, and compares the goals with what GNU patch does.
// The program is a library of the files that the patch touches.
func TestDebianPatches(t *testing.T) {
	for _, project := range []struct{ name, configure, flags string }{
		{"tiff", "autoreconf -fi; ./configure", "-Ilibtiff -Iconfig -Iport"},
		{"libxml2", "autoreconf -fi; ./configure --without-python --without-http --without-ftp; (cd python; python3 generator.py .)", "-I. -Iinclude $(python3-config --includes)"},
		{"libarchive", "./configure", "-I. -Ilibarchive -Ilibarchive_fe -Itest_utils"},
	} {
		t.Run(project.name, func(t *testing.T) {
			b := newTree(t, clangs[0])
			b.run(fetchSource(project.name, "--download-only") + `; dpkg-source --skip-patches -x *.dsc source`)
			b.dir = filepath.Join(b.dir, "source")
			b.run(`CC=$FGO_CLANG CXX=clang++; ` + project.configure + `; git init -q; git add -Af`)
			t.Chdir(b.dir)
			var sum patchTally
			for _, name := range strings.Fields(b.run(`sed 's/#.*//' debian/patches/series`)) {
				t.Run(name, func(t *testing.T) {
					sum.check(tree{t, b.dir, b.env}, "debian/patches/"+name, project.flags)
				})
			}
			t.Logf("%+v", sum)
			if sum.applied < 10 || sum.shifted == 0 || sum.lines < 50 {
				t.Errorf("too little was compared: %+v", sum)
			}
		})
	}
}

type patchTally struct {
	patches, applied, withCode, shifted int // shifted: with a hunk at an offset
	lines, goals, exact                 int // lines: changed ones with code, on both sides
}

// placedHunk is a hunk where patch put it. Its arrays are indexed by side: old, new.
type placedHunk struct {
	file    string
	shifted bool
	from    [2]int
	to      [2]int
	changed [2]map[int]string // the lines that only that side has
}

var patchSays = regexp.MustCompile(`(?m)^(?:patching file (.+)|Hunk #\d+ succeeded at \d+(?: with fuzz \d)?(?: \(offset (-?\d+) lines?\))?\.)$`)

func placedHunks(t *testing.T, patch []byte, log string) (hunks []placedHunk) {
	files, _, err := gitdiff.Parse(bytes.NewReader(patch))
	if err != nil {
		t.Fatal(err)
	}
	var fragments []*gitdiff.TextFragment
	for _, f := range files {
		fragments = append(fragments, f.TextFragments...)
	}
	file := ""
	for _, m := range patchSays.FindAllStringSubmatch(log, -1) {
		if m[1] != "" {
			file = m[1]
			continue
		}
		offset, _ := strconv.Atoi(m[2]) // none is 0
		f := fragments[len(hunks)]
		h := placedHunk{file: file, shifted: offset != 0, changed: [2]map[int]string{{}, {}}}
		h.from = [2]int{int(f.OldPosition) + offset, int(f.NewPosition) + offset}
		h.to = h.from
		for _, line := range f.Lines {
			for side, has := range []bool{line.Old(), line.New()} {
				if has && line.Op != gitdiff.OpContext {
					h.changed[side][h.to[side]] = line.Line
				}
				if has {
					h.to[side]++
				}
			}
		}
		hunks = append(hunks, h)
	}
	if len(hunks) != len(fragments) {
		t.Fatalf("patch placed %d of %d hunks:\n%s", len(hunks), len(fragments), log)
	}
	return hunks
}

func (sum *patchTally) check(b tree, name, flags string) {
	const restore = `git checkout -q .; git clean -qfdx`
	sum.patches++
	log := b.run(`patch -p1 --force --verbose <` + name + ` || echo REFUSED; ` + restore)
	if strings.HasSuffix(log, "REFUSED\n") {
		b.t.Log("it does not apply alone")
		return
	}
	sum.applied++
	patch, err := os.ReadFile(name)
	if err != nil {
		b.t.Fatal(err)
	}
	hunks := placedHunks(b.t, patch, log)
	var units []string
	for _, h := range hunks {
		if strings.HasSuffix(h.file, ".c") && !strings.Contains(h.file, "test") && !slices.Contains(units, h.file) {
			units = append(units, h.file)
		}
	}
	if units == nil {
		b.t.Log("it changes no C file outside the tests")
		return
	}
	sum.withCode++
	if slices.ContainsFunc(hunks, func(h placedHunk) bool { return h.shifted }) {
		sum.shifted++
	}
	defer b.run(restore)
	var programs [2]*analysis.Program
	for side, prepare := range []string{"true", "patch -p1 --force <" + name} {
		library := filepath.Join(b.t.TempDir(), "patched.so")
		b.run(fmt.Sprintf(`%s; $CC -O0 -w -shared -fPIC -DHAVE_CONFIG_H %s %s -Wl,-z,muldefs -o %s`, prepare, flags, strings.Join(units, " "), library))
		if programs[side], err = analysis.Load(library); err != nil {
			b.t.Fatal(err)
		}
		sum.compare(b.t, aimAt(b.t, programs[side], patch, side), programs[side], hunks, side)
	}
	// The old build is still aimed at rightly once the source on disk is patched.
	new(patchTally).compare(b.t, aimAt(b.t, programs[0], patch, 0), programs[0], hunks, 0)
}

func aimAt(t *testing.T, p *analysis.Program, patch []byte, side int) []target.Target {
	entries, err := target.Read(bytes.NewReader(patch), "patch", target.Options{OldSide: side == 0})
	if err != nil {
		t.Fatal(err)
	}
	return target.Resolve(p, entries)
}

var commentOrBlank = regexp.MustCompile(`/\*.*?\*/|\s+`)

// compare requires that exact goals are changed lines, that every changed line with
// code is a goal, and that each function with a changed statement has a goal.
func (sum *patchTally) compare(t *testing.T, targets []target.Target, p *analysis.Program, hunks []placedHunk, side int) {
	fail := func(format string, args ...any) {
		t.Errorf("%s side: %s\n%s", []string{"old", "new"}[side], fmt.Sprintf(format, args...), target.Render(targets))
	}
	goals := slices.DeleteFunc(slices.Clone(targets), func(t target.Target) bool { return !t.IsGoal() })
	sum.goals += len(goals)
	for _, goal := range goals {
		if strings.Contains(goal.Reason, "does not fit") || strings.Contains(goal.Reason, "cannot be read") {
			fail("%s is unchecked", goal.Spec)
		}
		if goal.Resolution != target.Exact {
			continue
		}
		sum.exact++
		i := slices.IndexFunc(hunks, func(h placedHunk) bool {
			return strings.HasSuffix(goal.File, "/"+h.file) && h.changed[side][goal.Line] != ""
		})
		if i < 0 {
			fail("patch did not change %s", goal.Spec)
		} else if hunks[i].shifted != strings.Contains(goal.Reason, "offset") {
			fail("%s is wrong about its offset", goal.Spec)
		}
	}
	for _, h := range hunks {
		functions := functionsByLine(p, h.file)
		inFile := slices.DeleteFunc(slices.Clone(goals), func(goal target.Target) bool { return !strings.HasSuffix(goal.File, "/"+h.file) })
		for line := range h.statements(side) {
			if functions[line] == "" {
				continue
			}
			sum.lines++
			if !slices.ContainsFunc(inFile, func(goal target.Target) bool { return goal.Line <= line && line <= max(goal.Line, goal.EndLine) }) {
				fail("%s:%d is no goal", h.file, line)
			}
		}
		if name := h.function(functions, side); name != "" && len(h.statements(1-side)) > 0 &&
			!slices.ContainsFunc(inFile, func(goal target.Target) bool { return goal.Function == name }) {
			fail("%s has no goal for the hunk at %s:%d", name, h.file, h.from[side])
		}
	}
}

// statements returns the changed lines of a side that hold more than braces, and
// that the other side does not have with other blanks or comments.
func (h placedHunk) statements(side int) map[int]bool {
	other := ""
	for line := h.from[1-side]; line < h.to[1-side]; line++ {
		other += commentOrBlank.ReplaceAllString(h.changed[1-side][line], "")
	}
	lines := map[int]bool{}
	for line, text := range h.changed[side] {
		if code := commentOrBlank.ReplaceAllString(text, ""); strings.ContainsAny(code, ";(") && !strings.Contains(other, code) {
			lines[line] = true
		}
	}
	return lines
}

// function returns the function that has code both before and after the hunk's changes, or "".
func (h placedHunk) function(functions map[int]string, side int) string {
	for line := h.from[side]; line < h.from[side]+3; line++ {
		for end := h.to[side] - 3; end < h.to[side]; end++ {
			if functions[line] != "" && functions[line] == functions[end] {
				return functions[line]
			}
		}
	}
	return ""
}

func functionsByLine(p *analysis.Program, file string) map[int]string {
	functions := map[int]string{}
	for _, block := range p.Blocks {
		for _, l := range block.Lines {
			if strings.HasSuffix(p.Files[l.File], "/"+file) {
				functions[int(l.Line)] = p.Scopes[l.Scope].Name
			}
		}
	}
	return functions
}
