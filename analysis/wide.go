package analysis

import "fgo/internal/summary"

// A callee is a node of the wide call graph: a FuncID or, above those, a hub.
type callee = int32

// noCallee is the target of a call that runs no instrumented code and cannot throw.
const noCallee callee = -1

// A hub stands for a set of callees that many calls share, or for outside code
// that may call them.
type hub struct {
	members []callee
	kind    hubKind
}

type hubKind uint8

const (
	repeats    hubKind = 1 << iota // outside code: it may call its members again and again
	concurrent                     // its members may run at any time after it is called
	throws                         // it may throw by itself
	terminal                       // the run ends in it
	forks                          // the code after it runs in two processes
)

// A site is a call in the wide graph.
type site struct {
	target  callee
	returns bool
	quiet   bool // it is known not to throw
}

// A wideGraph holds every way in which control may pass between functions.
type wideGraph struct {
	funcs     int
	hubs      []hub
	sites     []site
	firstSite []int32              // the sites of block b are firstSite[b] up to firstSite[b+1]
	flags     []summary.BlockFlags // by block

	startup callee // the constructors
	entry   callee // main
	exit    callee // the exit handlers and destructors
	jump    callee // a longjmp
	hidden  callee // functions that are called where no summary shows it

	reached []bool // by callee: some run may call it
	throws  []bool // by callee: an exception may leave it
}

func (w *wideGraph) newHub(kind hubKind, members ...callee) callee {
	w.hubs = append(w.hubs, hub{members, kind})
	return callee(w.funcs + len(w.hubs) - 1)
}

func (w *wideGraph) add(h callee, members ...callee) {
	hub := &w.hubs[int(h)-w.funcs]
	hub.members = append(hub.members, members...)
}

func callees(funcs []FuncID) []callee {
	return convert(funcs, func(f FuncID) callee { return callee(f) })
}

func (w *wideGraph) sitesOf(b BlockID) []site { return w.sites[w.firstSite[b]:w.firstSite[b+1]] }

// eachCall reports the edges of the wide call graph.
func (w *wideGraph) eachCall(p *Program, call func(from, to callee, quiet bool)) {
	for b := range p.Blocks {
		for _, s := range w.sitesOf(BlockID(b)) {
			if s.target != noCallee {
				call(callee(p.Blocks[b].Func), s.target, s.quiet)
			}
		}
	}
	for i, h := range w.hubs {
		for _, m := range h.members {
			call(callee(w.funcs+i), m, h.kind&terminal != 0)
		}
	}
}

// finish works out which callees may run and which may throw.
func (w *wideGraph) finish(p *Program) {
	n := w.funcs + len(w.hubs)
	w.reached = newDigraph(n, func(edge func(from, to int32)) {
		w.eachCall(p, func(from, to callee, _ bool) { edge(from, to) })
	}).reach([]callee{w.startup, w.entry, w.exit, w.hidden})

	var throwers []callee
	for b, flags := range w.flags {
		if flags&summary.Resumes != 0 {
			throwers = append(throwers, callee(p.Blocks[b].Func))
		}
	}
	for i, h := range w.hubs {
		if h.kind&throws != 0 {
			throwers = append(throwers, callee(w.funcs+i))
		}
	}
	w.throws = newDigraph(n, func(edge func(from, to int32)) {
		w.eachCall(p, func(from, to callee, quiet bool) {
			if !quiet {
				edge(to, from)
			}
		})
	}).reach(throwers)
}
