package passes

import (
	"cmp"
	"math"
	"slices"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/memloc"
)

// stateFinder lists where one function tests or uses a value which was stored
// earlier, and its stores. Such a value is in a struct's member, a global or a local variable.
type stateFinder struct {
	*function
	unit   *unit
	locals map[value.Value]bool // those that are tested
	used   map[usedCell]bool
}

type usedCell struct {
	block uint32
	cell  summary.Cell
}

// listState fills in the function's tests and stores.
func listState(u *unit, f *function) {
	s := &stateFinder{f, u, map[value.Value]bool{}, map[usedCell]bool{}}
	for _, b := range f.order {
		block := f.cfg[b].last
		if f.cfg[b].excluded || block == noBlock {
			continue
		}
		switch term := f.Blocks[b].Term.(type) {
		case *ir.TermCondBr:
			if targets := f.branchTargets(term); targets != nil {
				s.condition(term.Cond, summary.Test{Block: uint32(block), Targets: targets}, 0)
			}
		case *ir.TermSwitch:
			test := summary.Test{Block: uint32(block)}
			for _, c := range term.Cases {
				n, _ := numberOf(c.X)
				test.Values, test.Targets = append(test.Values, n), append(test.Targets, f.targetIn(block, c.Target))
			}
			test.Targets = append(test.Targets, f.targetIn(block, term.TargetDefault))
			s.operand(term.X, test)
		}
	}
	for _, test := range f.summary.Tests {
		s.used[usedCell{test.Block, test.Cell}] = true
	}
	for in := range f.inOrder {
		switch inst := in.IR.(type) {
		case *ir.InstLoad:
			if cell, ok := s.cellAt(inst.Src); ok && !isAlloca(inst.Src) {
				s.use(f.blockOf[in.Index], cell)
			}
		case *ir.InstStore:
			if cell, ok := s.cellAt(inst.Dst); ok && (!isAlloca(inst.Dst) || s.locals[inst.Dst]) {
				s.store(f.blockOf[in.Index], cell, inst.Src)
			}
		case *ir.InstPhi:
			for _, inc := range inst.Incs {
				if _, known := numberOf(inc.X); known && s.locals[inst] {
					s.store(f.cfg[f.Index(inc.Pred)].last, s.localCell(inst), inc.X)
				}
			}
		}
	}
}

// condition takes a branch's condition apart. A part that holds favours the test's first target.
func (s *stateFinder) condition(v value.Value, test summary.Test, depth int) {
	const deepest = 4
	if depth > deepest {
		return
	}
	var parts []value.Value
	switch v := v.(type) {
	case *ir.InstAnd:
		parts = []value.Value{v.X, v.Y}
	case *ir.InstOr:
		parts = []value.Value{v.X, v.Y}
	case *ir.InstSelect:
		parts = []value.Value{v.Cond, v.ValueTrue, v.ValueFalse}
	case *ir.InstXor:
		if _, negates := numberOf(v.Y); negates {
			parts, test.Targets = []value.Value{v.X}, []uint32{test.Targets[1], test.Targets[0]}
		}
	case *ir.InstICmp:
		if n, known := numberOf(v.Y); known {
			test.Predicate, test.Values = v.Pred.String(), []uint64{n}
		} else {
			test.Targets = nil
			s.operand(v.Y, test)
		}
		s.operand(v.X, test)
	default:
		test.Predicate, test.Values = "ne", []uint64{0}
		s.operand(v, test)
		parts = slices.DeleteFunc(slices.Clone(s.incoming(v)), func(part value.Value) bool { _, isPhi := part.(*ir.InstPhi); return isPhi })
	}
	for _, part := range parts {
		s.condition(part, test, depth+1)
	}
}

// operand lists the test if v comes from a cell, with its width changed or bits masked at most.
func (s *stateFinder) operand(v value.Value, test summary.Test) {
	const mostSteps = 6
	test.Mask = math.MaxUint64
	for range mostSteps {
		test.Bits = min(cmp.Or(test.Bits, 64), uint8(min(cmp.Or(bitsOf(v), 64), 64)))
		switch inst := v.(type) {
		case *ir.InstZExt:
			v = inst.From
		case *ir.InstSExt:
			v = inst.From
		case *ir.InstTrunc:
			v = inst.From
		case *ir.InstAnd:
			mask, known := numberOf(inst.Y)
			if !known {
				return
			}
			v, test.Mask = inst.X, test.Mask&mask
		case *ir.InstLoad:
			if cell, ok := s.cellAt(inst.Src); ok && !s.isLoopCounter(v) {
				test.Cell, s.locals[inst.Src] = cell, true
				s.summary.Tests = append(s.summary.Tests, test)
			}
			return
		case *ir.InstPhi:
			if !s.isLoopCounter(v) {
				s.merges(inst, test, map[*ir.InstPhi]bool{})
			}
			return
		default:
			return
		}
	}
}

// merges lists the test for a phi and those that flow into it, if a constant flows into them.
func (s *stateFinder) merges(phi *ir.InstPhi, test summary.Test, seen map[*ir.InstPhi]bool) {
	const most = 8
	if seen[phi] || len(seen) == most {
		return
	}
	seen[phi] = true
	if slices.ContainsFunc(phi.Incs, func(inc *ir.Incoming) bool { _, known := numberOf(inc.X); return known }) {
		test.Cell, s.locals[phi] = s.localCell(phi), true
		s.summary.Tests = append(s.summary.Tests, test)
	}
	for _, inc := range phi.Incs {
		if inner, ok := inc.X.(*ir.InstPhi); ok {
			s.merges(inner, test, seen)
		}
	}
}

// use lists a load that no test accounts for as a test of which nothing is known.
func (s *stateFinder) use(block int32, cell summary.Cell) {
	if at := (usedCell{uint32(block), cell}); block != noBlock && !s.used[at] {
		s.used[at], s.summary.Tests = true, append(s.summary.Tests, summary.Test{Block: at.block, Cell: cell, Bits: 64, Mask: math.MaxUint64})
	}
}

func (s *stateFinder) store(block int32, cell summary.Cell, v value.Value) {
	if or, ok := v.(*ir.InstOr); ok {
		v = or.Y // it sets a flag
	}
	n, known := numberOf(v)
	if !known && types.IsPointer(v.Type()) {
		n, known = 1, true // anything but null
	}
	store := summary.Store{Block: uint32(block), Cell: cell, Known: known, Value: n}
	const recent = 16
	if stores := s.summary.Stores; block != noBlock && !slices.Contains(stores[max(0, len(stores)-recent):], store) {
		s.summary.Stores = append(stores, store)
	}
}

func (s *stateFinder) localCell(v value.Value) summary.Cell {
	return s.unit.cellIn(s.Func.Func, mergeCell, int64(s.Index(v)), 0)
}

func (s *stateFinder) cellAt(address value.Value) (summary.Cell, bool) {
	if isAlloca(address) {
		return s.localCell(address), true
	}
	switch loc := s.unit.Location(address); loc.Kind {
	case memloc.Field:
		return cellOf(fieldCell, loc.Struct, loc.Offset), true
	case memloc.Variable:
		return s.unit.cellIn(loc.Variable.Global, variableCell, 0, 0), true
	}
	return 0, false
}
