// Package callers tells under which callers a run got to a goal. The counters give a quick
// test that rules most runs out, and the stacks of a run with executor.Options.Stacks decide.
package callers

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"fgo/analysis"
	"fgo/analysis/target"
	"fgo/fuzz/internal/triage"
	"fgo/internal/crashlog"
	"fgo/internal/symbolize"
	"fgo/rt"
)

// MadeCalls reports whether a run, or the start-up before it, made every call of a goal's path.
func MadeCalls(t *target.Target, counters, startup []byte) bool {
	for blocks := range t.Calls() {
		if !slices.ContainsFunc(blocks, func(b analysis.BlockID) bool { return counters[b] != 0 || startup != nil && startup[b] != 0 }) {
			return false
		}
	}
	return true
}

// Blocks returns a goal's blocks without the inlined copies that are not under its path.
func Blocks(t *target.Target) []analysis.BlockID {
	blocks := t.Blocks
	for call := range t.Calls() {
		if under := slices.DeleteFunc(slices.Clone(blocks), func(b analysis.BlockID) bool { return !slices.Contains(call, b) }); len(under) > 0 {
			blocks = under
		}
	}
	return blocks
}

// Reader turns a run's log into stacks.
type Reader struct {
	program *analysis.Program
	modules map[analysis.BlockID]module // by first slot
	symbols symbolize.Symbolizer
}

type module struct {
	path   string
	guards uint64 // their address in the file
}

// NewReader returns a Reader for a program's runs.
func NewReader(p *analysis.Program) *Reader {
	r := &Reader{program: p, modules: map[analysis.BlockID]module{}}
	for _, m := range p.Modules {
		if file, err := elf.Open(m.Path); err == nil {
			if section := file.Section(rt.GuardSection); section != nil {
				r.modules[m.Base] = module{m.Path, section.Addr}
			}
			_ = file.Close()
		}
	}
	return r
}

// Under reports whether a run entered a goal's block under the goal's path. If its log
// is cut short before that, the answer is yes.
func (r *Reader) Under(t *target.Target, log []rt.Comparison) bool {
	if len(t.Path) == 0 {
		return true
	}
	cutShort := slices.ContainsFunc(log, func(e rt.Comparison) bool { return e.Kind == rt.CompareFrame && e.Block == 0 })
	return cutShort || slices.ContainsFunc(r.stacks(t, log), func(s stack) bool { return triage.Under(t, s.frames) })
}

// Sought returns a run's stacks that are under a goal's path, or all if none is. It leaves out the guessed ones.
func (r *Reader) Sought(t *target.Target, log []rt.Comparison) (sought [][]crashlog.Frame) {
	stacks := r.stacks(t, log)
	anyUnder := slices.ContainsFunc(stacks, func(s stack) bool { return triage.Under(t, s.frames) })
	for _, s := range stacks {
		if !s.guessed && (!anyUnder || triage.Under(t, s.frames)) {
			sought = append(sought, s.frames)
		}
	}
	return sought
}

// A stack starts at a goal.
type stack struct {
	frames  []crashlog.Frame
	guessed bool // the goal is inlined, and the calls between it and the function that holds it are not known
}

// stacks returns those under which a run entered a goal's blocks.
func (r *Reader) stacks(t *target.Target, log []rt.Comparison) (stacks []stack) {
	for i := range log {
		entry, b := &log[i], analysis.BlockID(log[i].Block)
		switch {
		case entry.Kind != rt.CompareFrame || !slices.Contains(t.Blocks, b):
		case entry.Site == 0:
			stacks = append(stacks, inlinedAt(t, b, r.frames(entry)))
		case len(stacks) > 0:
			last := &stacks[len(stacks)-1]
			last.frames = append(last.frames, r.frames(entry)...)
		}
	}
	return stacks
}

// frames returns the source frames of a logged address in the program's own code.
func (r *Reader) frames(entry *rt.Comparison) (frames []crashlog.Frame) {
	m, below := r.modules[analysis.BlockID(binary.LittleEndian.Uint64(entry.Right[:]))], binary.LittleEndian.Uint64(entry.Left[:])
	if below >= m.guards {
		return nil
	}
	for _, f := range r.symbols.Lookup(m.path, m.guards-below) {
		if frame := (crashlog.Frame{Function: f.Function, File: f.File, Line: f.Line, Column: f.Column}); f.File != "" && !frame.IsRuntime() {
			frames = append(frames, frame)
		}
	}
	return frames
}

// inlinedAt returns the goal's frame and those of the functions that it is inlined into.
// probe has the frames of its block's first instruction, which may be of another inlined
// function. So the calls of the goal's path that lie in the block come from the graph.
func inlinedAt(t *target.Target, b analysis.BlockID, probe []crashlog.Frame) stack {
	frames := []crashlog.Frame{{Function: t.Function, File: t.File, Line: t.Line}}
	for _, c := range t.Path {
		if slices.Contains(c.Blocks, b) {
			frames = append(frames, crashlog.Frame{Function: c.Function, File: c.File, Line: c.Line})
		}
	}
	outermost := crashlog.BareName(frames[len(frames)-1].Function)
	at := slices.IndexFunc(probe, func(f crashlog.Frame) bool { return crashlog.BareName(f.Function) == outermost })
	if at < 0 {
		return stack{append(frames, probe[max(len(probe)-1, 0):]...), len(probe) > 0}
	}
	return stack{frames: append(frames, probe[at+1:]...)}
}
