package analysis

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"fgo/internal/summary"
)

// state says which branches test a value that was stored earlier, and where values are stored.
type state struct {
	tests  [][]summary.Test    // by FuncID
	stores [][]summary.Store   // by FuncID
	takers map[FuncID][]FuncID // the functions whose code takes one's address

	once   sync.Once
	byCell map[summary.Cell][]summary.Store // with BlockIDs for blocks
}

// Feeder is a block that stores a value which a branch tests.
type Feeder struct {
	Block BlockID
	// Sure says that it stores a constant which turns the branch the way that is wanted.
	Sure bool
}

// Feeders returns the blocks whose stores may send a block's branch to a successor for which
// wanted is true, the sure ones first. The value is in a global, a local variable, or a member of
// any struct of one type. For an indirect callee whose entry is wanted, they are the entries of the
// functions that take its address. Objects with a graph summary of version 1 have none.
func (p *Program) Feeders(b BlockID, wanted func(BlockID) bool) (feeders []Feeder) {
	f := p.Blocks[b].Func
	if f == NoFunc || int(f) >= len(p.state.tests) {
		return nil
	}
	p.state.once.Do(p.indexStores)
	entry := p.Funcs[f].Entry
	for i := range p.state.tests[f] {
		test := &p.state.tests[f][i]
		if entry+BlockID(test.Block) != b {
			continue
		}
		for _, store := range p.state.byCell[test.Cell] {
			if sure := store.Known && test.Targets != nil; !sure || wanted(entry+BlockID(outcome(test, store.Value))) {
				feeders = append(feeders, Feeder{BlockID(store.Block), sure})
			}
		}
	}
	for _, callee := range p.Blocks[b].Indirect {
		if wanted(p.Funcs[callee].Entry) {
			for _, taker := range p.state.takers[callee] {
				feeders = append(feeders, Feeder{p.Funcs[taker].Entry, true})
			}
		}
	}
	rank := map[bool]int{false: 1}
	slices.SortFunc(feeders, func(a, b Feeder) int { return cmp.Or(rank[a.Sure]-rank[b.Sure], cmp.Compare(a.Block, b.Block)) })
	return slices.Compact(feeders)
}

// Suppliers returns up to most blocks that store what some blocks read, or those shortly before
// them in their function. It leaves out values that are stored in many places.
func (p *Program) Suppliers(blocks []BlockID, most int) (stores []BlockID) {
	const farthest, mostPerCell = 3, 8
	p.state.once.Do(p.indexStores)
	for step := range p.Backward(p.startsAt(blocks), func(b BlockID) bool { return p.Funcs[p.Blocks[b].Func].Entry != b }) {
		f := p.Blocks[step.Block].Func
		if step.Cost > farthest || int(f) >= len(p.state.tests) {
			break
		}
		for _, test := range p.state.tests[f] {
			if all := p.state.byCell[test.Cell]; p.Funcs[f].Entry+BlockID(test.Block) == step.Block && len(all) <= mostPerCell {
				for _, store := range all {
					if b := BlockID(store.Block); len(stores) < most && !slices.Contains(stores, b) {
						stores = append(stores, b)
					}
				}
			}
		}
	}
	return stores
}

func (l *linker) listTakers() {
	l.p.state.takers = map[FuncID][]FuncID{}
	for taker, d := range l.defs {
		for _, taken := range l.resolveAll(d.unit, d.Taken) {
			l.p.state.takers[taken] = append(l.p.state.takers[taken], FuncID(taker))
		}
	}
}

func (p *Program) indexStores() {
	p.state.byCell = map[summary.Cell][]summary.Store{}
	for f, stores := range p.state.stores {
		for _, store := range stores {
			store.Block += uint32(p.Funcs[f].Entry)
			p.state.byCell[store.Cell] = append(p.state.byCell[store.Cell], store)
		}
	}
}

// outcome returns the target that a test takes when its cell holds a value.
func outcome(t *summary.Test, value uint64) uint32 {
	// With the tested bits at the top, signed and unsigned order are those of 64 bits.
	unseen := 64 - t.Bits
	value = value & t.Mask << unseen
	if t.Predicate == "" {
		if at := slices.IndexFunc(t.Values, func(c uint64) bool { return c<<unseen == value }); at >= 0 {
			return t.Targets[at]
		}
		return t.Targets[len(t.Values)]
	}
	order := cmp.Compare(value, t.Values[0]<<unseen)
	if t.Predicate[0] == 's' {
		order = cmp.Compare(int64(value), int64(t.Values[0]<<unseen))
	}
	holdsFor := [...]string{"ne ult ule slt sle", "eq ule uge sle sge", "ne ugt uge sgt sge"}
	if strings.Contains(holdsFor[order+1], t.Predicate) {
		return t.Targets[0]
	}
	return t.Targets[1]
}
