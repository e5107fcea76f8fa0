package solve

import (
	"bytes"
	"cmp"
	"slices"

	"fgo/fuzz/internal/mutate"
	"fgo/internal/sorted"
	"fgo/rt"
)

// Limits on what Unblock examines.
const (
	maxGoals     = 32 // executions; one bit of a goalSet each
	goalsPerSite = 3
	maxHotBytes  = 64 // beyond this a value is a checksum, and more bytes help no search
)

// goalSet has a bit for each of Unblock's goals, the executions that it works on.
type goalSet uint32

// chooseGoals returns, for each site, the executions that are nearest to a wish and
// the last one. It leaves out those whose operands vary from run to run.
func (w *work) chooseGoals() (goals []*execution) {
	if len(w.sites.list) == 0 {
		return nil
	}
	steady := map[*execution]bool{}
	w.sites.pair(w.log(w.Input), func(e *execution, c *rt.Comparison) { steady[e] = *c == e.seen })
	for _, s := range w.sites.list {
		var open []*execution
		distances := map[*execution]uint64{}
		for _, e := range s.execs {
			e.skip = !steady[e]
			if d := w.sites.newObjective(e); !e.skip && d != nil {
				open, distances[e] = append(open, e), d.distance(&e.seen)
			}
		}
		if len(open) > goalsPerSite {
			last := open[len(open)-1]
			open = open[:len(open)-1]
			slices.SortStableFunc(open, func(a, b *execution) int { return cmp.Compare(distances[a], distances[b]) })
			open = append(open[:goalsPerSite-1], last)
		}
		goals = append(goals, open...)
	}
	return goals[:min(len(goals), maxGoals)]
}

// effect is what changing a range of the input did.
type effect struct {
	mutate.Range
	changed goalSet // their operands were others
	missed  goalSet // they did not run
	lost    bool    // the first goal's site did not run at all
}

func (e effect) any() bool { return e.changed|e.missed != 0 }

// bisection finds the bytes that goals depend on.
type bisection struct {
	*work
	goals  []*execution
	colors []byte
	probe  []byte // equals the input between runs
}

// findDependencies sets the goals' hot bytes and the result's ranges, in at most budget
// runs. It returns the input colorized wherever that leaves the route alone.
func (w *work) findDependencies(goals []*execution, budget int) (colored []byte) {
	w.reserve = w.left() - budget
	b := bisection{w, goals, w.palette(w.Input), slices.Clone(w.Input)}
	effects := b.search()
	colored = slices.Clone(b.colors)
	var hot, frozen []mutate.Range
	for _, e := range effects {
		if e.missed != 0 {
			copy(colored[e.Start:e.End], w.Input[e.Start:])
		}
		if e.lost {
			frozen = append(frozen, e.Range)
		}
		if e.changed != 0 {
			hot = append(hot, e.Range)
		}
		for i, g := range goals {
			for at := e.Start; e.changed>>i&1 != 0 && at < e.End && len(g.hot) < maxVisits; at++ {
				g.hot = append(g.hot, at)
			}
		}
	}
	for _, g := range goals {
		g.hot = sorted.Set(g.hot)
	}
	w.result.Hot, w.result.Frozen = mutate.Merge(hot, len(w.Input)), mutate.Merge(frozen, len(w.Input))
	w.reserve = 0
	return b.settle(colored, effects)
}

// search halves every range that has an effect, and returns the smallest that it got
// to. Ranges that change an operand come first. Then come the longest of those that lose
// the route, since more such bytes may hide in them: those with small numbers, and at last the others.
//
// An input that is too long to be searched in full is searched in haste: first where an operand
// stands, and in a short range of small numbers by a small change to each byte.
func (b *bisection) search() (effects []effect) {
	const runsPerByte, shortRange = 3, 16
	hasty := runsPerByte*len(b.Input) > b.left()
	if hasty {
		effects = b.guess(b.left() / 8)
	}
	var changing, losing, dense []effect
	examine := func(r mutate.Range, whole effect) {
		e := whole // the best guess once the runs have ended
		if e.Range = r; b.left() > 0 {
			e = b.measure(r)
		}
		switch {
		case !e.any():
		case r.Len() == 1:
			effects = append(effects, e)
		case e.changed != 0 && len(effects) < maxHotBytes:
			changing = append(changing, e)
		case hasty && !hasSmallNumbers(b.Input[r.Start:r.End]):
			dense = append(dense, e)
		default:
			losing = append(losing, e)
		}
	}
	if len(b.Input) > 0 {
		examine(mutate.Range{End: len(b.Input)}, effect{})
	}
	var nudged []effect
	for len(changing)+len(losing)+len(dense) > 0 && b.left() > 0 {
		var whole effect
		switch last := len(changing) - 1; {
		case last >= 0:
			whole, changing = changing[last], changing[:last]
		case len(losing) > 0:
			whole, losing = losing[0], losing[1:]
		default:
			whole, dense = dense[0], dense[1:]
		}
		if hasty && whole.changed == 0 && whole.Len() <= min(shortRange, b.left()) && hasSmallNumbers(b.Input[whole.Start:whole.End]) {
			for at := whole.Start; at < whole.End; at++ {
				e := b.nudge(at)
				e.missed |= whole.missed
				nudged = append(nudged, e)
			}
			continue
		}
		left, right := whole.Halves()
		examine(left, whole)
		examine(right, whole)
	}
	// A byte that a bounds check guards shows its effect on an operand only under a small change.
	for i := range effects {
		if e := &effects[i]; e.missed != 0 && b.left() > 0 {
			e.changed |= b.nudge(e.Start).changed
		}
	}
	return slices.Concat(effects, nudged, changing, losing, dense)
}

// hasSmallNumbers tells binary fields from text and compressed data, by two zeros that are close together.
func hasSmallNumbers(data []byte) bool {
	const near = 4
	last := -near - 1
	for at, b := range data {
		if b == 0 {
			if at-last <= near {
				return true
			}
			last = at
		}
	}
	return false
}

func (b *bisection) nudge(at int) effect {
	return b.run(mutate.Range{Start: at, End: at + 1}, func(int) byte { return b.Input[at] ^ 1 })
}

// measure colorizes a range. If that does nothing it also inverts it, because a
// colour may leave the one bit that counts as it was.
func (b *bisection) measure(r mutate.Range) effect {
	e := b.run(r, func(at int) byte { return b.colors[at] })
	if !e.any() && b.left() > 0 {
		e = b.run(r, func(at int) byte { return ^b.Input[at] })
	}
	return e
}

func (b *bisection) run(r mutate.Range, other func(at int) byte) effect {
	for at := r.Start; at < r.End; at++ {
		b.probe[at] = other(at)
	}
	e := b.compare(b.log(b.probe))
	copy(b.probe[r.Start:r.End], b.Input[r.Start:])
	e.Range = r
	return e
}

func (b *bisection) compare(log []rt.Comparison) effect {
	e := effect{missed: 1<<len(b.goals) - 1}
	b.sites.pair(log, func(x *execution, c *rt.Comparison) {
		if i := slices.Index(b.goals, x); i >= 0 {
			if e.missed &^= 1 << i; *c != x.seen {
				e.changed |= 1 << i
			}
		}
	})
	e.lost = b.goals[0].cursor == 0
	return e
}

// settle returns colored if the goals still run with all its changes together, and
// otherwise the input with only the hot bytes colorized, or with none.
func (b *bisection) settle(colored []byte, effects []effect) []byte {
	if b.compare(b.log(colored)).missed == 0 {
		return colored
	}
	colored = slices.Clone(b.Input)
	for _, e := range effects {
		if e.missed == 0 {
			copy(colored[e.Start:e.End], b.colors[e.Start:])
		}
	}
	if bytes.Equal(colored, b.Input) || b.compare(b.log(colored)).missed&1 != 0 {
		return b.Input
	}
	return colored
}
