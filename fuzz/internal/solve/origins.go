package solve

import (
	"slices"

	"fgo/fuzz/internal/mutate"
	"fgo/rt"
)

// An Origin says what the operands of one execution depend on.
type Origin struct {
	Bytes    []mutate.Range // changing one of these changed an operand
	Length   bool           // so did changing the input's length
	Unsteady bool           // they differ between runs of the same input, so the rest is unknown
}

// Origins examines some entries of the input's log, given by their indices. If the budget
// ends first, whole is false: a range may then be too wide, or missing.
func (s *Solver) Origins(job Job, run Runner, log []rt.Comparison, entries []int) (origins []Origin, whole bool) {
	w := &work{Solver: s, Job: job, run: run, sites: siteTable{program: s.cfg.Program, memory: s.cfg.Memory, byKey: map[siteKey]*site{}}}
	w.sites.read(log)
	origins, whole = make([]Origin, len(entries)), true
	for done := 0; done < len(entries); done += maxGoals {
		var goals []*execution
		for _, at := range entries[done:min(len(entries), done+maxGoals)] {
			goals = append(goals, w.sites.executionAt(log, at))
		}
		w.trace(goals, origins[done:])
		whole = whole && w.left() > 0
	}
	return origins, whole
}

// executionAt returns the execution of an entry, whose site must exist, of the log that was read.
func (t *siteTable) executionAt(log []rt.Comparison, at int) *execution {
	key, nth := siteKey{log[at].Block, log[at].Site}, 0
	for _, earlier := range log[:at] {
		if key == (siteKey{earlier.Block, earlier.Site}) {
			nth++
		}
	}
	return t.byKey[key].execs[nth]
}

func (w *work) trace(goals []*execution, origins []Origin) {
	if w.left() == 0 {
		return
	}
	b := bisection{w, goals, w.palette(w.Input), slices.Clone(w.Input)}
	again := b.compare(w.log(w.Input))
	length := b.compare(w.log(append(slices.Clone(w.Input), 'x'))).changed
	if len(w.Input) > 0 {
		length |= b.compare(w.log(w.Input[:len(w.Input)-1])).changed
	}
	effects := b.search()
	for i := range goals {
		if origins[i].Unsteady = (again.changed|again.missed)>>i&1 != 0; origins[i].Unsteady {
			continue
		}
		var ranges []mutate.Range
		for _, e := range effects {
			if e.changed>>i&1 != 0 {
				ranges = append(ranges, e.Range)
			}
		}
		origins[i].Bytes = mutate.Merge(ranges, len(w.Input))
		// To add or drop a byte next to the operand's own changes it too.
		n := len(origins[i].Bytes)
		origins[i].Length = length>>i&1 != 0 && (n == 0 || origins[i].Bytes[n-1].End < len(w.Input))
	}
}
