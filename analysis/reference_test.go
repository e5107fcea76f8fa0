package analysis

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"fgo/internal/summary"
)

// randomProgram has loops, recursion, exits and exceptions, and if asked, calls
// through a few tables.
func randomProgram(r *rand.Rand, count, maxBlocks int, tables bool) []summary.Func {
	name := func(i int) string { return map[bool]string{true: "main", false: fmt.Sprint("f", i)}[i == 0] }
	funcs := make([]summary.Func, count)
	for i := range funcs {
		blocks := make([]summary.Block, 1+r.IntN(maxBlocks))
		for j := range blocks {
			b := &blocks[j]
			for r.IntN(3) == 0 {
				call := summary.Call{Callee: global(name(r.IntN(count)))}
				if r.IntN(4) > 0 { // mostly downwards, so that there are dead tails
					call.Callee = global(name(min(i+1+r.IntN(count), count-1)))
				}
				if tables && r.IntN(4) == 0 {
					call = summary.Call{Via: summary.Cell(1 + r.IntN(3)), Sig: "v"}
				}
				b.Calls = append(b.Calls, call)
			}
			switch kind := r.IntN(20); {
			case kind == 0:
				b.Calls = append(b.Calls, summary.Call{Callee: global("abort"), NoReturn: true})
			case kind == 1 && j > 0:
				b.Flags = summary.Resumes
			case kind < 4 || j == len(blocks)-1:
				b.Flags = summary.Returns
			default:
				b.Succs = []uint32{uint32(j + 1)}
				if other := 1 + r.IntN(len(blocks)-1); other > j+1 || other <= j && r.IntN(4) == 0 {
					b.Succs = append(b.Succs, uint32(other))
				}
			}
		}
		if j := r.IntN(len(blocks)); len(blocks[j].Calls) > 0 && len(blocks[j].Succs) > 0 {
			blocks[j].Succs = append(blocks[j].Succs, uint32(len(blocks)))
			pad := calling(name(r.IntN(count)))
			pad.Flags |= summary.LandingPad
			blocks = append(blocks, pad)
		}
		funcs[i] = function(name(i), blocks...)
		if tables && r.IntN(4) == 0 {
			funcs[0].Taken = append(funcs[0].Taken, funcs[i].Symbol)
			funcs[0].Flows = append(funcs[0].Flows, summary.Flow{Func: funcs[i].Symbol, To: summary.Cell(1 + r.IntN(3))})
		}
	}
	return funcs
}

// hopsFrom is a plain breadth-first search.
func hopsFrom[T comparable](start T, next func(T) []T) map[T]int {
	hops := map[T]int{start: 0}
	for queue := []T{start}; len(queue) > 0; queue = queue[1:] {
		for _, n := range next(queue[0]) {
			if _, ok := hops[n]; !ok {
				hops[n] = hops[queue[0]] + 1
				queue = append(queue, n)
			}
		}
	}
	return hops
}

func plainMean(values []float64) float64 {
	if len(values) == 0 {
		return NoDistance
	}
	sum := 0.0
	for _, v := range values {
		sum += 1 / v
	}
	return float64(len(values)) / sum
}

// plainDistances follows the definitions word for word.
func plainDistances(p *Program, goals []BlockID) (funcs, blocks []float64) {
	for f := range p.Funcs {
		var values []float64
		for to, hops := range hopsFrom(FuncID(f), func(f FuncID) (callees []FuncID) {
			for _, b := range p.Blocks[p.Funcs[f].Entry:][:p.Funcs[f].Size] {
				callees = slices.AppendSeq(callees, b.Callees())
			}
			return callees
		}) {
			if slices.ContainsFunc(goals, func(g BlockID) bool { return p.Blocks[g].Func == to }) {
				values = append(values, float64(1+hops))
			}
		}
		funcs = append(funcs, plainMean(values))
	}
	anchors := slices.Repeat([]float64{NoDistance}, len(p.Blocks))
	for id, b := range p.Blocks {
		for f := range b.Callees() {
			if funcs[f] != NoDistance && (anchors[id] == NoDistance || 10*funcs[f] < anchors[id]) {
				anchors[id] = 10 * funcs[f]
			}
		}
	}
	for _, g := range goals {
		anchors[g] = 0
	}
	blocks = slices.Clone(anchors)
	for id, b := range p.Blocks {
		if anchors[id] != NoDistance || b.Func == NoFunc {
			continue
		}
		var values []float64
		for to, hops := range hopsFrom(BlockID(id), func(b BlockID) []BlockID { return p.Blocks[b].Succs }) {
			if anchors[to] != NoDistance {
				values = append(values, float64(hops)+anchors[to])
			}
		}
		blocks[id] = plainMean(values)
	}
	return funcs, blocks
}

// plainSteps relaxes every edge until nothing changes.
func plainSteps(p *Program, goals []BlockID) []int32 {
	steps := slices.Repeat([]int32{-1}, len(p.Blocks))
	for _, g := range goals {
		steps[g] = 0
	}
	for changed := true; changed; {
		changed = false
		for id := range p.Blocks {
			b := &p.Blocks[id]
			relax := func(to BlockID, cost int32) {
				if steps[to] >= 0 && (steps[id] < 0 || steps[to]+cost < steps[id]) {
					steps[id], changed = steps[to]+cost, true
				}
			}
			for _, s := range b.Succs {
				rival := slices.ContainsFunc(b.Succs, func(o BlockID) bool { return o != s && !p.Blocks[o].LandingPad })
				relax(s, map[bool]int32{true: 1}[rival || p.Blocks[s].LandingPad])
			}
			for _, f := range b.Direct {
				relax(p.Funcs[f].Entry, 0)
			}
			for _, f := range b.Indirect {
				relax(p.Funcs[f].Entry, 1)
			}
		}
	}
	return steps
}

func randomGoals(r *rand.Rand, p *Program, n int) (goals []BlockID) {
	for range n {
		f := p.Funcs[r.IntN(len(p.Funcs))]
		goals = append(goals, f.Entry+BlockID(r.Int32N(f.Size)))
	}
	return goals
}

func TestAgainstPlainDefinitions(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		funcs, blocks, goalCount := 2+r.IntN(25), 10, 1+r.IntN(4)
		switch seed % 50 { // more sources than one search takes
		case 0:
			funcs, goalCount = 150, 200
		case 1:
			funcs, blocks, goalCount = 2, 400, 200
		}
		p := sketch(t, randomProgram(r, funcs, blocks, true)...)
		goals := randomGoals(r, p, goalCount)
		d := p.Aim(goals)
		wantFuncs, wantBlocks := plainDistances(p, goals)
		if !slices.EqualFunc(d.Funcs, wantFuncs, near) || !slices.EqualFunc(d.Blocks, wantBlocks, near) {
			t.Fatalf("seed %d: the distances differ from the definition", seed)
		}
		if !slices.Equal(p.Steps(goals), plainSteps(p, goals)) {
			t.Fatalf("seed %d: the steps differ from the definition", seed)
		}
		if routed := p.Steps(goals[:1])[p.entryOf(t, "main")] >= 0; routed != p.Routed(goals[0]) {
			t.Fatalf("seed %d: Routed is not %v", seed, routed)
		}
	}
}

// A walker runs a random program, deciding every branch and callee by chance.
type walker struct {
	r     *rand.Rand
	p     *Program
	funcs []summary.Func
	trace []BlockID
}

// run returns how the function ended: by Returns, by Resumes, or with 0 for the end of the run.
func (w *walker) run(f int) summary.BlockFlags {
	const budget = 300
	blocks := w.funcs[f].Blocks
	for at := uint32(0); len(w.trace) < budget; {
		w.trace = append(w.trace, w.p.Funcs[f].Entry+BlockID(at))
		b, end := blocks[at], summary.Returns
		for _, c := range b.Calls {
			if end = w.call(c); end != summary.Returns {
				break
			}
		}
		next := slices.DeleteFunc(slices.Clone(b.Succs), func(s uint32) bool {
			return (blocks[s].Flags&summary.LandingPad != 0) != (end == summary.Resumes)
		})
		switch {
		case end == 0 || end == summary.Resumes && len(next) == 0:
			return end
		case len(next) == 0:
			return b.Flags &^ summary.LandingPad
		}
		at = next[w.r.IntN(len(next))]
	}
	return 0
}

func (w *walker) call(c summary.Call) summary.BlockFlags {
	if taken := w.funcs[0].Taken; c.Callee.Name == "" && len(taken) > 0 {
		c.Callee = taken[w.r.IntN(len(taken))] // even one that the flows do not predict
	}
	if f := slices.IndexFunc(w.funcs, func(f summary.Func) bool { return f.Symbol == c.Callee }); f >= 0 {
		return w.run(f)
	}
	return 0
}

func TestNoDeadBlockRunsBeforeAGoal(t *testing.T) {
	deadRun, reached := 0, 0
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 2))
		funcs := randomProgram(r, 2+r.IntN(12), 8, seed%2 == 0)
		p := sketch(t, funcs...)
		goal := randomGoals(r, p, 1)[0]
		classes := p.Aim([]BlockID{goal}).Classes
		for range 30 {
			w := walker{r: r, p: p, funcs: funcs}
			w.run(0)
			if slices.Contains(w.trace, goal) {
				reached++
			}
			if i := slices.IndexFunc(w.trace, func(b BlockID) bool { return classes[b] == Dead }); i >= 0 {
				if deadRun++; slices.Contains(w.trace[i:], goal) {
					t.Fatalf("seed %d: dead block %d runs before goal %d in %v", seed, w.trace[i], goal, w.trace)
				}
			}
		}
	}
	if deadRun < 1000 || reached < 1000 {
		t.Errorf("only %d runs met a dead block and %d the goal, which proves little", deadRun, reached)
	}
}

// The lists of indirect callees grow with the program, so a copy for each block would be quadratic.
func TestMemoryGrowsInStepWithTheProgram(t *testing.T) {
	allocated := func(count int) float64 {
		r := rand.New(rand.NewPCG(1, 3))
		funcs := largeProgram(r, count, 39)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		p := sketch(t, funcs...)
		p.Aim(randomGoals(r, p, 10))
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if ratio := allocated(10000) / allocated(1000); ratio > 11.5 {
		t.Errorf("ten times the functions take %.1f times the memory", ratio)
	}
}

// BenchmarkLinkAndAim measures how the cost grows with the program and the goals.
func BenchmarkLinkAndAim(b *testing.B) {
	const maxBlocks = 39
	for _, c := range []struct{ blocks, goals int }{{1e5, 1}, {1e5, 1000}, {1e6, 1}, {1e6, 1000}} {
		b.Run(fmt.Sprintf("blocks=%d/goals=%d", c.blocks, c.goals), func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 3))
			funcs := largeProgram(r, c.blocks/(maxBlocks/2+1), maxBlocks)
			for b.Loop() {
				p := sketch(b, funcs...)
				goals := slices.DeleteFunc(randomGoals(r, p, 50*c.goals), func(g BlockID) bool { return !p.Routed(g) })
				p.Aim(goals[:c.goals])
			}
		})
	}
}

// largeProgram is a random program in which every function can return, so that
// nearly all of it is routed.
func largeProgram(r *rand.Rand, count, maxBlocks int) []summary.Func {
	funcs := randomProgram(r, count, maxBlocks, true)
	for _, f := range funcs {
		exit := len(f.Blocks) - 1
		for i := range exit {
			f.Blocks[i].Flags, f.Blocks[i].Succs = 0, append(f.Blocks[i].Succs, uint32(i+1), uint32(exit))
			f.Blocks[i].Calls = slices.DeleteFunc(f.Blocks[i].Calls, func(c summary.Call) bool { return c.NoReturn })
		}
		f.Blocks[0].Calls, f.Blocks[exit] = nil, calling()
	}
	return funcs
}
