package analysis

import "fgo/internal/summary"

// A proof finds the live blocks: those after which a goal can still run. Each of
// its nodes is a claim of that form, and an edge leads from a claim to one that
// follows from it. Whatever does not follow from the goals is dead.
//
// Entering a function and leaving it are separate claims. A helper that returns
// to live code is therefore live, without making its other callers so.
type proof struct {
	*wideGraph
	p *Program
	// when says that claim holds if reason does.
	when func(claim, reason int32)
}

// below claims that a goal can run from the start of block b on, before b's
// function returns or throws.
func (*proof) below(b BlockID) int32 { return int32(b) }

// point claims that a goal can run once block b has made its first n calls.
func (r *proof) point(b BlockID, n int) int32 {
	return int32(len(r.flags)) + r.firstSite[b] + int32(b) + int32(n)
}

// The claims about a callee.
const (
	entered  = iota // a goal can run inside a call of it
	returned        // a goal can run after it returns
	unwound         // a goal can run after an exception leaves it
	beside          // a goal can run in another thread while it runs, or when it is interrupted
	claimsPerCallee
)

func (r *proof) about(c callee, claim int32) int32 {
	return int32(2*len(r.flags)+len(r.sites)) + c*claimsPerCallee + claim
}

// anyTime claims that a goal can run at a time that no block decides.
func (r *proof) anyTime() int32 { return r.about(callee(len(r.reached)), 0) }

// liveness returns a test for whether a goal can run from the start of a block on.
func (w *wideGraph) liveness(p *Program, goals []BlockID) func(BlockID) bool {
	r := &proof{wideGraph: w, p: p}
	g := newDigraph(int(r.anyTime())+1, func(edge func(from, to int32)) {
		r.when = func(claim, reason int32) { edge(reason, claim) }
		r.rules()
	})
	given := []int32{r.about(w.hidden, returned)}
	for _, b := range goals {
		given = append(given, r.below(b), r.point(b, 0))
	}
	holds := g.reach(given)
	return func(b BlockID) bool { return holds[r.point(b, 0)] || holds[r.anyTime()] }
}

func (r *proof) rules() {
	for id, f := range r.p.Funcs {
		r.when(r.about(callee(id), entered), r.below(f.Entry))
		for b := f.Entry; b < f.Entry+BlockID(f.Size); b++ {
			r.blockRules(callee(id), b)
			r.callRules(callee(id), b)
		}
	}
	for i, h := range r.hubs {
		r.hubRules(callee(r.funcs+i), h)
	}
	r.when(r.about(r.startup, returned), r.about(r.entry, entered))
	r.when(r.about(r.startup, returned), r.about(r.exit, entered))
	r.when(r.about(r.entry, returned), r.about(r.exit, entered))
}

func (r *proof) blockRules(f callee, b BlockID) {
	succs, flags, calls := r.p.Blocks[b].Succs, r.flags[b], len(r.sitesOf(b))
	start, end := r.point(b, 0), r.point(b, calls)
	r.when(start, r.about(f, beside))
	for _, s := range succs {
		r.when(r.below(b), r.below(s))
		if r.flags[s]&summary.LandingPad != 0 {
			r.when(start, r.point(s, 0))
		} else {
			r.when(end, r.point(s, 0))
		}
	}
	if flags&summary.Returns != 0 {
		r.when(end, r.about(f, returned))
	}
	if flags&summary.Resumes != 0 {
		r.when(end, r.about(f, unwound))
	}
	if flags&summary.ReturnsTwice != 0 && r.reached[f] {
		r.when(r.about(r.jump, entered), start)
	}
	// Summaries omit intrinsics, so __builtin_longjmp looks like this.
	if len(succs) == 0 && flags&(summary.Returns|summary.Resumes) == 0 && (calls == 0 || r.sitesOf(b)[calls-1].returns) {
		r.when(r.below(b), r.about(r.jump, entered))
		r.when(end, r.about(r.jump, entered))
	}
}

func (r *proof) callRules(f callee, b BlockID) {
	for i, s := range r.sitesOf(b) {
		before, after := r.point(b, i), r.point(b, i+1)
		if s.returns {
			r.when(before, after)
		}
		if s.target == noCallee {
			continue
		}
		r.when(r.below(b), r.about(s.target, entered))
		r.when(before, r.about(s.target, entered))
		if r.reached[f] {
			r.when(r.about(s.target, beside), r.about(f, beside))
			if s.returns {
				r.when(r.about(s.target, returned), after)
			}
		}
		if s.quiet || !r.throws[s.target] {
			continue
		}
		// An exception passes a landing pad by if no clause matches.
		caught := func(at int32) {
			r.when(before, at)
			if r.reached[f] {
				r.when(r.about(s.target, unwound), at)
			}
		}
		caught(r.about(f, unwound))
		for _, pad := range r.p.Blocks[b].Succs {
			if r.flags[pad]&summary.LandingPad != 0 {
				caught(r.point(pad, 0))
			}
		}
	}
}

func (r *proof) hubRules(id callee, h hub) {
	for _, m := range h.members {
		r.when(r.about(id, entered), r.about(m, entered))
	}
	if !r.reached[id] {
		return
	}
	for _, m := range h.members {
		r.when(r.about(m, beside), r.about(id, beside))
		if h.kind&terminal == 0 {
			r.when(r.about(m, returned), r.about(id, returned))
			r.when(r.about(m, unwound), r.about(id, unwound))
		}
		if h.kind&repeats != 0 {
			r.when(r.about(m, returned), r.about(id, entered))
		}
	}
	if h.kind&repeats != 0 && h.kind&throws != 0 { // it may also catch, and go on
		r.when(r.about(id, unwound), r.about(id, entered))
		r.when(r.about(id, unwound), r.about(id, returned))
	}
	if h.kind&concurrent != 0 {
		r.when(r.about(id, beside), r.about(id, returned))
		r.when(r.anyTime(), r.about(id, entered))
	}
	if h.kind&forks != 0 {
		r.when(r.anyTime(), r.about(id, returned))
	}
}
