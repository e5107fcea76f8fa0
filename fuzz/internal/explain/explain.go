// Package explain works out why a campaign has not reached its goals, and
// gathers all that the reports need to know about the program into an Insight.
//
// The frontier of a goal is the block nearest to it that ever ran. A goal's
// route leads from the program's entry through blocks that ran to the frontier,
// and on to the goal. It is a path in the graph: no single run need have taken
// it, and where indirect calls are guessed, no run may be able to.
package explain

import (
	"cmp"
	"slices"
	"strings"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
)

// Each goal's own distances cost one pass over the graph. These limits keep a
// campaign that is aimed at a large patch from spending its time on them.
const (
	maxMeasuredGoals = 256
	maxAimsPerCall   = 8
)

// searchesPerCall is about how many goals Annotate looks for a nearer frontier
// for; with more, they take turns. On readelf 1,000 searches took up to 0.6 s.
const searchesPerCall = 64

// visitsPerCall bounds the blocks that those searches meet, and so their time.
const visitsPerCall = 2 << 20

// Goal is a resolved goal.
type Goal struct {
	Spec   string // as in status.Target
	Blocks []analysis.BlockID
	Calls  [][]analysis.BlockID // the blocks of each call that it must be reached through, outermost first
}

// Coverage tells what a campaign has run so far. A block that ran stays so.
type Coverage struct {
	Ran func(analysis.BlockID) bool
	// Input returns a saved input that runs a block, relative to the campaign's
	// folder, or "" if there is none. It may be nil.
	Input func(analysis.BlockID) string
}

// Explainer explains one campaign. It is not safe for concurrent use.
type Explainer struct {
	program     *analysis.Program
	distances   *analysis.Distances
	goals       map[string]*goal
	measured    int // goals that have their own distances
	annotations int // calls of Annotate
	search      *searcher
	sources     *sources
	lines       map[sourceLine][]analysis.BlockID // of the functions that lineRan has been asked about
}

type goal struct {
	blocks []analysis.BlockID
	calls  [][]analysis.BlockID
	// near lists blocks by distance to this goal alone, up to the first that ran.
	near     []nearBlock
	measured bool
	way      way // the last answer of wayTo
}

type nearBlock struct {
	block    analysis.BlockID
	distance float64
}

// New returns an Explainer for goals, from which distances were measured. An
// undirected campaign has neither.
func New(program *analysis.Program, distances *analysis.Distances, goals []Goal) *Explainer {
	e := &Explainer{
		program: program, distances: distances, goals: map[string]*goal{},
		search: &searcher{program: program}, sources: newSources(program), lines: map[sourceLine][]analysis.BlockID{},
	}
	for _, g := range goals {
		if len(g.Blocks) == 0 {
			continue
		}
		if e.goals[g.Spec] == nil {
			e.goals[g.Spec] = &goal{}
		}
		e.goals[g.Spec].blocks = append(e.goals[g.Spec].blocks, g.Blocks...)
		e.goals[g.Spec].calls = g.Calls
	}
	return e
}

// Annotate sets the Blocker and the ClosestDistance of each goal in targets.
// It is cheap enough to call every second.
func (e *Explainer) Annotate(targets []status.Target, run Coverage) {
	aims, turns := 0, 1+len(e.goals)/searchesPerCall
	e.annotations++
	e.search.visits = 0
	for i := range targets {
		t := &targets[i]
		g := e.goals[t.Spec]
		switch {
		case g == nil || !t.IsGoal():
			continue
		case t.Reached():
			t.Blocker, t.ClosestDistance = nil, new(0.0)
			continue
		}
		anew := (i+e.annotations)%turns == 0
		if e.search.visits > visitsPerCall {
			if anew = false; !g.way.holds(run) {
				t.Blocker = nil // a later call gets to it
				continue
			}
		}
		t.Blocker = e.blocker(e.wayTo(g, run, anew), run)
		if len(t.Callers) > 0 && slices.ContainsFunc(g.blocks, run.Ran) {
			if t.Blocker.Kind == status.Unconfirmed {
				t.Blocker.Kind, t.Blocker.Message = status.OtherPath, ""
			}
			t.Blocker.Message = strings.TrimSpace(otherCallers + " " + t.Blocker.Message)
		}
		if !g.measured && aims < maxAimsPerCall && e.measured < maxMeasuredGoals {
			e.measure(g)
			aims++
		}
		t.ClosestDistance = g.closest(run)
	}
}

// wayTo returns the way to g, or to the first of its calls that has not run. It searches
// anew if asked to, and whenever the last answer no longer holds.
func (e *Explainer) wayTo(g *goal, run Coverage, anew bool) way {
	if anew || !g.way.holds(run) {
		next := g.blocks
		if at := slices.IndexFunc(g.calls, func(call []analysis.BlockID) bool { return !slices.ContainsFunc(call, run.Ran) }); at >= 0 {
			next = g.calls[at]
		}
		g.way = e.search.wayTo(next, run.Ran)
	}
	return g.way
}

func (e *Explainer) measure(g *goal) {
	distances := e.distances
	if len(e.goals) > 1 || distances == nil {
		distances = e.program.Aim(g.blocks)
	}
	for b, d := range distances.Blocks {
		if d != analysis.NoDistance && e.program.Blocks[b].Func != analysis.NoFunc {
			g.near = append(g.near, nearBlock{analysis.BlockID(b), d})
		}
	}
	slices.SortFunc(g.near, func(a, b nearBlock) int { return cmp.Compare(a.distance, b.distance) })
	g.measured = true
	e.measured++
}

// closest returns the smallest distance to g of a block that ran.
func (g *goal) closest(run Coverage) *float64 {
	i := slices.IndexFunc(g.near, func(n nearBlock) bool { return run.Ran(n.block) })
	if i < 0 {
		return nil
	}
	if i+1 < len(g.near) {
		g.near = slices.Clone(g.near[:i+1]) // the farther ones can never matter again
	}
	return new(g.near[i].distance)
}
