package passes

import (
	"strings"

	"github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/types"
	"github.com/llir/llvm/ir/value"

	"fgo/internal/summary"
	"fgo/passes/internal/project"
	"fgo/passes/internal/scan"
	"fgo/rt"
)

// site is a comparison that gets a probe.
type site struct {
	inst   int32
	number int // in its block
	// operands are pushed in this order: the length if any, the left and the right one.
	operands []scan.Value
	// object is set if the left operand is a std::string, whose first word points to its text.
	object bool
}

// listCompares finds the comparisons that steer the program: of integers, by
// switch, and of strings or memory.
func listCompares(u *unit, f *function) {
	if f.summary.NoProbes {
		return
	}
	deciding := f.decidingValues()
	for i := range f.inOrder {
		block := f.blockOf[i]
		if f.Kept[i] == nil || block == noBlock {
			continue
		}
		s := site{inst: i, number: len(f.summary.Blocks[block].Compares)}
		var found *summary.Compare
		switch in := f.Kept[i].(type) {
		case *ir.InstICmp:
			if deciding[in] {
				found = u.integerCompare(f, in, &s)
			}
		case *ir.TermSwitch:
			found = f.switchCompare(in, &s)
		case *ir.InstCall, *ir.TermInvoke:
			found = u.memoryCompare(f, &s)
		}
		if found != nil && s.number < rt.MaxSites {
			f.summary.Blocks[block].Compares = append(f.summary.Blocks[block].Compares, *found)
			f.sites = append(f.sites, s)
		}
	}
}

// decidingValues maps each truth value that goes into one of the program's own
// branches, a select or the function's result to true.
func (f *function) decidingValues() map[value.Value]bool {
	deciding := map[value.Value]bool{}
	var visit func(values ...value.Value)
	visit = func(values ...value.Value) {
		for _, v := range values {
			if _, isInst := v.(ir.Instruction); !isInst || deciding[v] {
				continue
			}
			deciding[v] = true
			switch v := v.(type) {
			case *ir.InstICmp:
				visit(v.X)
			case *ir.InstAnd:
				visit(v.X, v.Y)
			case *ir.InstOr:
				visit(v.X, v.Y)
			case *ir.InstXor:
				visit(v.X, v.Y)
			case *ir.InstZExt:
				visit(v.From)
			default:
				visit(f.choices(v)...)
			}
		}
	}
	for _, in := range f.Kept {
		switch in := in.(type) {
		case *ir.TermCondBr:
			if f.branchTargets(in) != nil {
				visit(in.Cond)
			}
		case *ir.InstSelect:
			visit(in.Cond)
		case *ir.TermRet:
			visit(in.X)
		}
	}
	return deciding
}

// branchTargets returns the true and the false block, or nil for a sanitizer's branch.
func (f *function) branchTargets(br *ir.TermCondBr) []uint32 {
	yes, no := f.blockAt(br.Succs()[0]), f.blockAt(br.Succs()[1])
	if yes == noBlock || no == noBlock {
		return nil
	}
	return []uint32{uint32(yes), uint32(no)}
}

// width is how many bits of an integer can differ, and how it was widened from there.
type width struct {
	bits   uint64
	signed bool
}

func widthOf(v value.Value) width {
	switch v := v.(type) {
	case *ir.InstZExt:
		return width{bitsOf(v.From), false}
	case *ir.InstSExt:
		return width{bitsOf(v.From), true}
	}
	return width{bitsOf(v), true}
}

func bitsOf(v value.Value) uint64 {
	if t, ok := v.Type().(*types.IntType); ok {
		return t.BitSize
	}
	return 0
}

func isRegisterWidth(bits uint64) bool { return bits == 8 || bits == 16 || bits == 32 || bits == 64 }

func (w width) holds(n int64) bool {
	if w.signed {
		return n<<(64-w.bits)>>(64-w.bits) == n
	}
	return uint64(n)>>w.bits == 0
}

func (w width) cut(n int64) uint64 { return uint64(n) << (64 - w.bits) >> (64 - w.bits) }

// commonWidth returns the narrowest width at which v can be compared with all
// the constants, or false if it is not worth logging or cannot be logged.
func commonWidth(v value.Value, constants []scan.Value) (width, bool) {
	narrow, full := widthOf(v), width{bitsOf(v), true}
	if narrow.bits == 1 || !isRegisterWidth(full.bits) {
		return full, false
	}
	if !isRegisterWidth(narrow.bits) {
		return full, true
	}
	for _, c := range constants {
		if !narrow.holds(c.Int()) {
			return full, true
		}
	}
	return narrow, true
}

func isVariable(v scan.Value) bool { return v.Kind == scan.InstValue || v.Kind == scan.ParamValue }

var mirror = strings.NewReplacer("g", "l", "l", "g")

func (u *unit) integerCompare(f *function, cmp *ir.InstICmp, s *site) *summary.Compare {
	origin := &f.Source.Insts[s.inst]
	x, y, left, right, predicate := cmp.X, cmp.Y, origin.Args[0], origin.Args[1], cmp.Pred.String()
	if left.Kind == scan.IntValue {
		x, y, left, right, predicate = y, x, right, left, mirror.Replace(predicate)
	}
	out := &summary.Compare{Kind: rt.CompareInt}
	var w width
	var ok bool
	if right.Kind == scan.IntValue {
		w, ok = commonWidth(x, []scan.Value{right})
		ok = ok && !f.isLoopCounter(x) && !u.isMemoryCompare(f.Source.Def(left))
		out.Kind, out.Values = rt.CompareConst, []uint64{w.cut(right.Int())}
	} else {
		w, ok = commonWidth(x, nil)
		if ok = ok && isVariable(right); w != widthOf(y) {
			w = width{bitsOf(x), true}
		}
	}
	if !ok || !isVariable(left) || u.isTypeID(f.Source.Def(left)) || u.isTypeID(f.Source.Def(right)) {
		return nil
	}
	if !w.signed && predicate[0] == 's' { // neither operand is negative
		predicate = "u" + predicate[1:]
	}
	out.Size, out.Predicate = uint8(w.bits/8), predicate
	if br := f.branchOn[cmp]; br != nil {
		out.Targets = f.branchTargets(br)
	}
	s.operands = []scan.Value{left, right}
	return out
}

// isTypeID reports whether in gives the number by which a catch clause is chosen.
func (u *unit) isTypeID(in *scan.Inst) bool {
	return in != nil && u.callee(in) != nil && strings.HasPrefix(u.callee(in).Name, "llvm.eh.typeid.")
}

// isLoopCounter reports whether v only ever starts at a constant and steps by
// a constant, so that no input can be made to match it.
func (f *function) isLoopCounter(v value.Value) bool {
	switch in := v.(type) {
	case *ir.InstZExt:
		v = in.From
	case *ir.InstSExt:
		v = in.From
	}
	if add, ok := v.(*ir.InstAdd); ok {
		v = add.X
	}
	counter := variableOf(v)
	steps := false
	for _, choice := range f.choices(v) {
		if add, ok := choice.(*ir.InstAdd); ok && variableOf(add.X) == counter {
			steps = true
		} else if _, ok := choice.(*constant.Int); !ok {
			return false
		}
	}
	return steps
}

func (f *function) switchCompare(sw *ir.TermSwitch, s *site) *summary.Compare {
	origin := &f.Source.Insts[s.inst]
	w, ok := commonWidth(sw.X, origin.Args[1:])
	if !ok || !isVariable(origin.Args[0]) || len(sw.Cases) == 0 {
		return nil
	}
	// A target that starts no block, such as an unreachable default, is given as
	// the switch's own block.
	target := func(to value.Value) uint32 {
		if block := f.basic[project.Index(to)].first; block != noBlock {
			return uint32(block)
		}
		return uint32(f.blockOf[s.inst])
	}
	out := &summary.Compare{Kind: rt.CompareSwitch, Size: uint8(w.bits / 8)}
	for i, c := range sw.Cases {
		out.Values = append(out.Values, w.cut(origin.Args[i+1].Int()))
		out.Targets = append(out.Targets, target(c.Target))
	}
	out.Targets = append(out.Targets, target(sw.TargetDefault))
	s.operands = []scan.Value{origin.Args[0], {Kind: scan.IntValue, Text: "0"}}
	return out
}
