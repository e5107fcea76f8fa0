package explain

import (
	"slices"

	"fgo/analysis"
)

// way is a path of blocks that ends at a goal.
type way struct {
	blocks []analysis.BlockID
	// ran says that blocks[0] ran, and no other. If it is false none did, and
	// blocks[0] is the program's entry or the start of code that nothing calls.
	ran bool
}

// holds reports whether the way has been found, and no run has got further along it since.
func (w way) holds(run Coverage) bool {
	ahead := w.blocks
	if w.ran {
		ahead = ahead[1:]
	}
	return w.blocks != nil && !slices.ContainsFunc(ahead, run.Ran)
}

// searcher finds cheapest paths backwards, by the search that steering uses. So the
// frontier block that it reports is the one to which steering gives most time.
type searcher struct {
	program *analysis.Program
	visits  int // blocks met
}

// guessed reports whether b calls f, one of its callees, only through a pointer.
func guessed(b *analysis.Block, f analysis.FuncID) bool { return !slices.Contains(b.Direct, f) }

func anyBlock(analysis.BlockID) bool { return true }

// wayTo returns the way from the frontier of goals to one of them.
func (s *searcher) wayTo(goals []analysis.BlockID, ran func(analysis.BlockID) bool) way {
	blocks, found := s.back(goals, ran, anyBlock)
	return way{blocks, found}
}

// wayFromEntry returns a path of blocks that ran, from an entry to b. If the
// graph lacks a call on the way, the path starts after that call.
func (s *searcher) wayFromEntry(b analysis.BlockID, ran func(analysis.BlockID) bool) []analysis.BlockID {
	blocks, _ := s.back([]analysis.BlockID{b}, s.isEntry, func(other analysis.BlockID) bool { return other == b || ran(other) })
	return blocks
}

func (s *searcher) isEntry(b analysis.BlockID) bool {
	id := s.program.Blocks[b].Func
	f := &s.program.Funcs[id]
	return f.Entry == b && (f.Symbol == "main" || slices.Contains(s.program.Entries, id))
}

// back returns the cheapest path through usable blocks from a wanted one to one
// of ends. If there is none, the path starts at the entry, or failing that at
// the nearest block that has no usable predecessor.
func (s *searcher) back(ends []analysis.BlockID, wanted, usable func(analysis.BlockID) bool) (path []analysis.BlockID, found bool) {
	var starts []analysis.Step
	for _, b := range ends {
		starts = append(starts, analysis.Step{Block: b})
	}
	next := map[analysis.BlockID]analysis.BlockID{} // towards the end; 0 at the end
	var met []analysis.BlockID
	for step := range s.program.Backward(starts, usable) {
		if usable(step.Block) {
			next[step.Block], met = step.From, append(met, step.Block)
			if found = wanted(step.Block); found {
				break
			}
		}
	}
	s.visits += len(met)
	start := len(met) - 1
	if !found {
		leadsOn := map[analysis.BlockID]bool{} // something usable is known to precede these
		for _, b := range next {
			leadsOn[b] = true
		}
		if entry := slices.IndexFunc(met, s.isEntry); entry >= 0 {
			start = entry
		} else if top := slices.IndexFunc(met, func(b analysis.BlockID) bool { return !leadsOn[b] && s.before(b, usable) == 0 }); top >= 0 {
			start = top
		}
	}
	for b := met[start]; b != 0; b = next[b] {
		path = append(path, b)
	}
	return path, found
}

// before returns some other usable block that leads straight to b, or 0.
func (s *searcher) before(b analysis.BlockID, usable func(analysis.BlockID) bool) analysis.BlockID {
	for step := range s.program.Backward([]analysis.Step{{Block: b}}, func(at analysis.BlockID) bool { return at == b }) {
		if step.Block != b && usable(step.Block) {
			return step.Block
		}
	}
	return 0
}
