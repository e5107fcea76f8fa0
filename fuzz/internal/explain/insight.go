package explain

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"

	"fgo/analysis"
	"fgo/fuzz/internal/status"
)

// File is the name of the file that holds an Insight, beside result.json.
const File = "insight.json"

// Format is the version of that file.
const Format = 1

// The bounds of an Insight. With the bounds on listings they keep it to a few MB.
const (
	maxRoutes   = 100
	maxHops     = 40
	maxHotspots = 50 // in each of the two lists
)

// Insight is what the reports need to know beyond result.json. It holds the
// source text that they show, so they need neither the program nor its files.
type Insight struct {
	Format   int       `json:"format"`
	BuildID  string    `json:"build_id"`
	Routes   []Route   `json:"routes"`
	Listings []Listing `json:"listings"`
	ByHits   []Hotspot `json:"hottest_by_hits"`
	ByTime   []Hotspot `json:"hottest_by_time"` // empty unless times were measured
}

// Route is the chain of calls that leads to a goal.
type Route struct {
	Spec string `json:"spec"`
	Hops []Hop  `json:"hops"` // from the entry to the goal
}

// HopKind says what a hop is.
type HopKind string

// The kinds of hop.
const (
	CallHop HopKind = "call" // a call on the way
	StopHop HopKind = "stop" // where runs stop
	GoalHop HopKind = "goal"
)

// Hop is a line on a route.
type Hop struct {
	status.Place
	Host    string  `json:"host"` // the emitted function; not Function if that was inlined
	Kind    HopKind `json:"kind"`
	Ran     bool    `json:"ran"`
	Guessed bool    `json:"guessed,omitempty"` // the call is indirect
	Omitted int     `json:"omitted,omitempty"` // calls left out before this hop
}

// Heat is what a campaign measured of one block.
type Heat struct {
	Block    analysis.BlockID
	MeanHits float64 // per run, over the seeds that run it
	MeanNS   float64 // per hit, or 0 if it was not timed
}

// Hotspot is a block that runs often or long.
type Hotspot struct {
	status.Place
	Edge     analysis.BlockID `json:"edge"`
	MeanHits float64          `json:"mean_hits"`
	MeanNS   float64          `json:"mean_ns,omitempty"`
}

// Load reads the Insight in dir. If there is none, the error is fs.ErrNotExist.
func Load(dir string) (*Insight, error) {
	var in Insight
	if err := status.ReadVersioned(filepath.Join(dir, File), Format, &in); err != nil {
		return nil, err
	}
	return &in, nil
}

// Insight gathers the routes to the goals among targets, the source around them
// and the hottest of the blocks in heat.
func (e *Explainer) Insight(targets []status.Target, run Coverage, heat []Heat) *Insight {
	in := &Insight{Format: Format, BuildID: e.program.BuildID, Routes: []Route{}}
	// When there are too many goals, those that need no explaining go without a route.
	for _, stage := range []status.Progress{status.TargetCrashed, status.TargetNotReached, status.TargetReached} {
		for _, t := range targets {
			g := e.goals[t.Spec]
			if g != nil && t.IsGoal() && cmp.Or(t.Status, status.TargetNotReached) == stage && len(in.Routes) < maxRoutes {
				in.Routes = append(in.Routes, e.route(t, g, run))
			}
		}
	}
	in.Listings = e.listings(in.Routes, run)
	in.ByHits = e.hottest(heat, func(h Heat) float64 { return h.MeanHits })
	in.ByTime = e.hottest(heat, func(h Heat) float64 { return h.MeanNS })
	return in
}

func (e *Explainer) route(t status.Target, g *goal, run Coverage) Route {
	w := e.wayTo(g, run, t.Blocker == nil) // agree with the blocker, if there is one
	var hops []Hop
	if w.ran {
		hops = e.calls(e.search.wayFromEntry(w.blocks[0], run.Ran), true)
	}
	// A goal that only a crashing input reached may be missing from the coverage.
	rest := e.calls(w.blocks, t.Reached())
	if w.ran && !t.Reached() && len(w.blocks) > 1 {
		stop := Hop{Place: *e.blocker(w, Coverage{Ran: run.Ran}).At, Host: e.funcName(w.blocks[0]), Kind: StopHop, Ran: true}
		if e.isCall(w.blocks[0], w.blocks[1]) {
			stop.Guessed, rest = rest[0].Guessed, rest[1:]
		}
		hops = append(hops, stop)
	}
	last := w.blocks[len(w.blocks)-1]
	end := e.lastPlace(last)
	if t.File != "" {
		end = e.sources.place(cmp.Or(t.Function, end.Function), t.File, t.Line)
	}
	hops = append(append(hops, rest...), Hop{Place: *end, Host: e.funcName(last), Kind: GoalHop, Ran: t.Reached()})
	return Route{Spec: t.Spec, Hops: shorten(hops)}
}

// calls returns a hop for each call along path.
func (e *Explainer) calls(path []analysis.BlockID, ran bool) []Hop {
	var hops []Hop
	for i := 1; i < len(path); i++ {
		from, to := path[i-1], path[i]
		if b := &e.program.Blocks[from]; e.isCall(from, to) {
			hops = append(hops, Hop{Place: *e.callPlace(from, to), Host: e.funcName(from), Kind: CallHop, Ran: ran,
				Guessed: guessed(b, e.program.Blocks[to].Func)})
		}
	}
	return hops
}

// shorten leaves out the middle calls of a very long route.
func shorten(hops []Hop) []Hop {
	var kept []Hop
	omitted := 0
	for i, h := range hops {
		if h.Kind == CallHop && i >= maxHops/2 && i < len(hops)-maxHops/2 {
			omitted++
			continue
		}
		h.Omitted, omitted = omitted, 0
		kept = append(kept, h)
	}
	return kept
}

func (e *Explainer) hottest(heat []Heat, by func(Heat) float64) []Hotspot {
	heat = slices.DeleteFunc(slices.Clone(heat), func(h Heat) bool {
		sum := h.MeanHits + h.MeanNS
		return by(h) <= 0 || math.IsNaN(sum) || math.IsInf(sum, 0) ||
			int(h.Block) >= len(e.program.Blocks) || e.program.Blocks[h.Block].Func == analysis.NoFunc
	})
	slices.SortFunc(heat, func(a, b Heat) int { return cmp.Or(cmp.Compare(by(b), by(a)), cmp.Compare(a.Block, b.Block)) })
	spots := []Hotspot{}
	for _, h := range heat[:min(len(heat), maxHotspots)] {
		spots = append(spots, Hotspot{Place: *e.tellingPlace(h.Block), Edge: h.Block, MeanHits: h.MeanHits, MeanNS: h.MeanNS})
	}
	return spots
}
